"""Resolves the files that are copied beside a target's artifact."""

from __future__ import annotations

import os
from collections.abc import Mapping

from gencuda.errors import ManifestError
from gencuda.manifest.records import LINKED_TYPES
from gencuda.resolve.built_paths import scope_with_built_paths
from gencuda.resolve.outlines import Need
from gencuda.resolve.records import Copy
from gencuda.resolve.units import Closure, Unit


def resolve_data(unit: Unit, units: Mapping[str, Unit]) -> tuple[Copy, ...]:
    if not any(block.data for block in unit.outline.blocks):
        return ()
    scope = scope_with_built_paths(unit, units)
    globs = scope.context.globs
    copies = []
    built = {f"$(target.{need.label.value})": units[need.declaration.label].artifacts for need in unit.outline.needs}
    for written in (written for block in unit.outline.blocks for written in block.data):
        entry = written if built.get(written.value) else scope.text(written)
        path = globs.path(scope.folder, entry.value)
        if not entry.value:
            continue
        if entry.value in built or scope.context.layout.is_built(entry.value):
            names = {file: os.path.basename(file) for file in built.get(entry.value, [path])}
        elif os.path.isdir(path):
            names = {file: os.path.relpath(file, os.path.dirname(path)) for file in globs.files_below(path)}
        else:
            names = {file: os.path.basename(file) for file in globs.files(scope.folder, entry, "data file")}
        beside = os.path.dirname(unit.artifacts[0])
        copies += [Copy(file, f"{beside}/{name}", entry.position) for file, name in names.items()]
    for need in (need for need in unit.outline.needs if need.kind == "file"):
        _check_may_be_copied(units[need.declaration.label], need, unit)
    return tuple(copies)


def _check_may_be_copied(copied: Unit, need: Need, owner: Unit) -> None:
    """A run path is relative to its file. `../lib` holds wherever one manifest's artifacts go; nothing else does."""
    shared = Closure.of(copied.deps).shared_libraries if copied.type in LINKED_TYPES else []
    if shared and copied.outline.scope.folder != owner.outline.scope.folder:
        message = f"a copy of '{copied.label}' here would not find the shared library '{shared[0].label}'"
        raise ManifestError(
            message, need.label.position, "link that library statically, or use the file where it is built"
        )
