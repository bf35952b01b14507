"""Takes each target through the stages of resolving, after its dependencies."""

import os
from dataclasses import replace

from gencuda.disk.layout import Layout
from gencuda.resolve.exporting.installations import installed_link, resolve_installation
from gencuda.resolve.exporting.wheels import resolve_wheel_files, wheel_link
from gencuda.resolve.linking.links import Linker
from gencuda.resolve.resolved import Target
from gencuda.resolve.targets.assembly import assemble_target, with_settings
from gencuda.resolve.targets.data import resolve_data
from gencuda.resolve.targets.generators import resolve_generator
from gencuda.resolve.targets.groups import check_source_count
from gencuda.resolve.targets.outlines import Outline
from gencuda.resolve.targets.testing import resolve_tests, with_full_titles


def resolve_targets(order: list[list[Outline]], layout: Layout, linker: Linker) -> dict[str, Target]:
    """The libraries of a cycle go through each stage together, since each needs the others' results of the last."""
    targets: dict[str, Target] = {}
    source_count = 0
    for members in order:
        _settle_settings(members, targets)
        pairs = [(outline, targets[outline.declaration.label]) for outline in members]
        for outline, target in pairs:
            _store(assemble_target(outline, target, targets, layout), targets)
            source_count += len(target.sources)
            check_source_count(source_count, target.position)
        for outline, target in pairs:
            link, relink = linker.resolve(outline, target), wheel_link if outline.scope.wheel else installed_link
            if link and (installed := relink(outline, target, link, layout)):
                path = f"{outline.object_folder}/__install/{os.path.basename(target.artifacts[0])}"
                link = link._replace(for_install=path, installed=installed)
            finished = replace(
                target,
                link=link,
                generator=resolve_generator(outline, target, targets, layout),
                data=resolve_data(outline, target, targets, layout),
                tests=resolve_tests(outline, replace(target, link=link), targets),
            )
            _store(finished, targets)
        for outline, target in pairs:
            resolve = resolve_wheel_files if outline.scope.wheel else resolve_installation
            if installation := resolve(outline, target, targets, layout):
                _store(replace(target, installation=installation), targets)
    for target in with_full_titles(targets):
        _store(target, targets)
    if order:
        linker.check_together(targets.values(), order[0][0].scope.report)
    return targets


def _settle_settings(members: list[Outline], targets: dict[str, Target]) -> None:
    """Around a cycle, public settings travel at least one step with each round."""
    cycle = tuple(outline.declaration.label for outline in members) if members[1:] else ()
    known = None
    while True:
        for outline in members:
            _store(with_settings(outline, targets, cycle), targets)
        before, known = known, [({*targets[label].visible}, targets[label].has_stubs) for label in cycle]
        if not cycle or known == before:
            return


def _store(target: Target, targets: dict[str, Target]) -> None:
    """In place, since the others of its cycle already refer to it. Once resolved, a target never changes."""
    vars(targets.setdefault(target.label, target)).update(vars(target))
