"""What must be known of a target before its dependencies are resolved: its type, and what it depends on."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gencuda.errors import ManifestError, Text, note
from gencuda.manifest import values
from gencuda.manifest.blocks import Block, InstallRequest
from gencuda.manifest.kinds import DEFAULT_KIND, KINDS, RESTRICTED_KEYS, Kind, Makes
from gencuda.resolve.evaluate.arches import ArchRequest
from gencuda.resolve.evaluate.conditions import Active, active_blocks
from gencuda.resolve.evaluate.scope import REFERENCE, Scope
from gencuda.resolve.settings.layers import evaluate, layers_of
from gencuda.resolve.settings.merge import Layer, last
from gencuda.resolve.settings.toolchains import choose_toolchain
from gencuda.resolve.targets.cycles import strongly_connected
from gencuda.resolve.targets.declarations import Declaration, Declarations, arches_of
from gencuda.resolve.targets.groups import target_among_sources


class Need(NamedTuple):
    declaration: Declaration
    label: Text
    how: str
    """`public`, `private`, `embed`, `file` for `$(target.LABEL)` in data or a command, or `named` for one elsewhere."""


class Outline(NamedTuple):
    declaration: Declaration
    kind: Kind
    scope: Scope
    arches: ArchRequest
    inherited: list[Layer]
    profile: list[Layer]
    active: list[Active]
    needs: list[Need]
    is_stubbed: bool
    build_folder: str
    """Its manifest's own part of the build folder."""

    @property
    def object_folder(self) -> str:
        return f"{self.build_folder}/obj/{self.declaration.name}"

    @property
    def generated_folder(self) -> str:
        return f"{self.build_folder}/gen/{self.declaration.name}"

    @property
    def blocks(self) -> list[Block]:
        return [active.block for active in self.active]

    @property
    def install(self) -> InstallRequest | None:
        request = last(block.install for block in self.blocks)
        return request if request and self.scope.boolean(request.enabled) else None

    def own_layers(self) -> tuple[list[Layer], list[Layer]]:
        """Everything that the target sets for itself, and the part of it that is public."""
        own, public = [], []
        for active in self.active:
            if active.block.public:
                layers = evaluate(self.scope, active.block.public, active.languages)
                shared = [layer._replace(std=None, least_std=layer.std or layer.least_std) for layer in layers]
                public += shared
                own += shared
            own += evaluate(self.scope, *active)
        return own, public


class Outliner:
    def __init__(self, declarations: Declarations, build: str) -> None:
        self._declarations = declarations
        self._build = build

    def in_dependency_order(self, wanted: Iterable[Declaration]) -> list[list[Outline]]:
        """The wanted targets and all that they need, each after its dependencies.

        Each is alone in its list, but for static libraries that need each other.
        """
        outlines: dict[str, Outline] = {}
        starts = {declaration.label: declaration for declaration in wanted}

        def needed_by(label: str) -> list[str]:
            outlines[label] = self._outline(starts.get(label) or self._declarations.by_label[label])
            return [need.declaration.label for need in outlines[label].needs]

        order = [[outlines[label] for label in labels] for labels in strongly_connected(starts, needed_by)]
        for members in order:
            _check_cycle(members)
        return order

    def _outline(self, declaration: Declaration) -> Outline:
        block, subproject, scope = declaration.block, declaration.subproject, declaration.scope
        whole = declaration.is_whole_manifest
        scope, inherited = choose_toolchain(scope, subproject, self._declarations.profile, block)
        arches = arches_of(self._declarations.arches, scope, declaration)
        assert arches
        scope = arches.applied_to(scope)
        for above in subproject.parents if whole else (*subproject.parents, subproject):
            inherited += layers_of(scope._replace(folder=above.folder), above.manifest)
        profile = [
            layer for part in self._declarations.profile for layer in layers_of(scope._replace(folder=scope.root), part)
        ]
        active = active_blocks(scope, block)
        written_type = last(part.block.type for part in active)
        kind = KINDS[values.choice(scope.text(written_type), KINDS, "type")] if written_type else DEFAULT_KIND
        for part in active:
            _check_keys_fit(part.block, kind)
        is_stubbed = any(part.block.stubs for part in active) and not scope.toolchain.toolkit
        blocks = [part.block._replace(embed=()) if is_stubbed else part.block for part in active]
        needs = [need for part in blocks for need in self._needs(scope, part, kind)]
        needs = [need for need in needs if need.how != "named" or need.declaration is not declaration]
        build = os.path.join(self._build, subproject.build_subfolder).rstrip("/")
        return Outline(declaration, kind, scope, arches, inherited, profile, active, needs, is_stubbed, build)

    def _needs(self, scope: Scope, block: Block, kind: Kind) -> Iterator[Need]:
        # A target without code of its own has no private use for a dependency.
        labels = [(label, "public" if kind.makes is Makes.NOTHING else "private") for label in scope.texts(block.deps)]
        labels += [(label, "public") for label in scope.texts(block.public.deps if block.public else ())]
        # A library with nothing to build for these arches takes its public defines with it, so its users can tell.
        labels = [(label, how) for label, how in labels if not self._lacks_arches(scope, label)]
        embedded = scope.texts(block.embed)
        labels += [(label, "embed") for label in embedded if not self._is_file_to_embed(scope, label)]
        labels += [(label, "private") for entry in block.sources if (label := target_among_sources(entry))]
        in_tests = ((*test.command.items, *test.args.items, *test.env.values()) for test in block.test or ())
        elsewhere = (
            text for texts in (*in_tests, *(block.install.files.values() if block.install else ())) for text in texts
        )
        for how, texts in (
            ("file", (*block.data, *block.inputs, *(block.command.items if block.command else ()))),
            ("named", elsewhere),
        ):
            for text in texts:
                names = [found[1] or "" for found in REFERENCE.finditer(text.value)]
                labels += [(Text(name[7:], text.position), how) for name in names if name.startswith("target.")]
        for label, how in labels:
            yield Need(self._declarations.find(scope.folder, label), label, how)

    def _lacks_arches(self, scope: Scope, label: Text) -> bool:
        declaration = self._declarations.look_up(scope.folder, label)
        return bool(declaration and declaration.lacks_arches)

    def _is_file_to_embed(self, scope: Scope, entry: Text) -> bool:
        """A target comes before a file of its name. Of neither, the error speaks of what the entry looks like."""
        if self._declarations.look_up(scope.folder, entry):
            return False
        looks_like_file = ":" not in entry.value and not {".", "*"}.isdisjoint(os.path.basename(entry.value))
        return looks_like_file or scope.globs.is_file(scope.globs.path(scope.folder, entry.value))


def _check_keys_fit(block: Block, kind: Kind) -> None:
    for key, position in block.keys.items():
        if key in RESTRICTED_KEYS and key not in kind.keys:
            hint = "it applies to: " + ", ".join(other.name for other in KINDS.values() if key in other.keys)
            raise ManifestError(f"'{key}' does not apply to a target of type {kind.name}", position, hint)


def _check_cycle(members: list[Outline]) -> None:
    """Archives may need each other, since none must be built before another."""
    by_label = {outline.declaration.label: outline for outline in members}
    for outline in members:
        for need in (need for need in outline.needs if need.declaration.label in by_label):
            is_link = outline.kind.makes is Makes.ARCHIVE and need.how in ("public", "private")
            if not is_link or need.declaration is outline.declaration:
                raise _cycle(_way_back(need, outline.declaration.label, by_label))


def _way_back(first: Need, start: str, members: dict[str, Outline]) -> list[Need]:
    reached_by = {first.declaration.label: [first]}
    for label in (pending := list(reached_by)):  # It grows meanwhile.
        for need in members[label].needs:
            if need.declaration.label in members and need.declaration.label not in reached_by:
                reached_by[need.declaration.label] = [*reached_by[label], need]
                pending.append(need.declaration.label)
    return reached_by[start]


def _cycle(needs: list[Need]) -> ManifestError:
    labels = [need.declaration.label for need in (needs[-1], *needs)]
    steps = [
        note(f"'{label}' needs '{need.declaration.label}' here", need.label.position)
        for label, need in zip(labels, needs[:-1], strict=False)
    ]
    hint = "only static libraries may need each other"
    return ManifestError("dependency cycle: " + " -> ".join(labels), needs[-1].label.position, hint, steps[:10])
