"""Resolves a build that holds only some libraries, for a linker that is not gencuda's."""

from dataclasses import replace

from gencuda.disk.layout import Layout
from gencuda.errors import Text, UsageError
from gencuda.manifest.kinds import STATIC_LIBRARY
from gencuda.packages.libraries import Library
from gencuda.resolve.exporting.exports import libraries_to_link
from gencuda.resolve.linking.links import Linker
from gencuda.resolve.resolved import Target
from gencuda.resolve.stages import resolve_targets
from gencuda.resolve.targets.assembly import with_settings
from gencuda.resolve.targets.outlines import Need, Outline


def resolve_export(
    labels: list[str], order: list[list[Outline]], layout: Layout
) -> tuple[dict[str, Target], tuple[Library, ...]]:
    """The targets, of which the exported one is the last, and what a program must link.

    Several libraries, or some that need each other, are merged into one archive. It holds the one device link that
    their code may have, and no order among them can be wrong.
    """
    outlines = {outline.declaration.label: outline for members in order for outline in members}
    for label in labels:
        if not (kind := outlines[label].kind).is_library:
            raise UsageError(f"'{label}' is of type {kind.name}; only a static or shared library can be exported")
    first = outlines[labels[0]]
    is_merged = len(labels) > 1 or len(outlines) > len(order)
    linker = Linker("" if is_merged else labels[0])
    targets = resolve_targets(order, layout, linker)
    target = targets[labels[0]]
    if is_merged:
        outline = _merged([outlines[label] for label in labels], targets)
        archive = f"{outline.build_folder}/{STATIC_LIBRARY.folder}/{STATIC_LIBRARY.file_name}"
        target = replace(with_settings(outline, targets), artifacts=(archive.replace("{}", outline.declaration.name),))
        target = targets[target.label] = replace(target, link=linker.merge(outline, target))
    return targets, libraries_to_link(target, first.scope.toolchain, is_merged=is_merged)


def _merged(libraries: list[Outline], targets: dict[str, Target]) -> Outline:
    """A static library with no sources, beside the first, and with its toolchain and arches."""
    first, names = libraries[0], {target.name for target in targets.values()}
    name = f"{first.declaration.name}_merged"
    while name in names:
        name += "_"
    label = first.declaration.label.removesuffix(first.declaration.name) + name
    needs = [Need(library.declaration, Text(library.declaration.label), "public") for library in libraries]
    declaration = first.declaration._replace(label=label, name=name)
    return first._replace(declaration=declaration, kind=STATIC_LIBRARY, active=[], needs=needs, is_stubbed=False)
