"""Resolves the files that are copied beside a target's artifact."""

import os
from collections.abc import Mapping

from gencuda.disk.layout import Layout
from gencuda.errors import ManifestError, Text
from gencuda.resolve.exporting.shipping import named_paths
from gencuda.resolve.resolved import Copy, Target
from gencuda.resolve.targets.artifacts import wheel_mark
from gencuda.resolve.targets.built_paths import scope_with_built_paths
from gencuda.resolve.targets.dependencies import Closure
from gencuda.resolve.targets.outlines import Need, Outline


def resolve_data(outline: Outline, target: Target, targets: Mapping[str, Target], layout: Layout) -> tuple[Copy, ...]:
    if not any(block.data for block in outline.blocks):
        return ()
    scope = scope_with_built_paths(outline, target, targets)
    globs = scope.globs
    copies = []
    found: list[tuple[Text, str]] = []
    built = {f"$(target.{need.label.value})": targets[need.declaration.label].artifacts for need in outline.needs}
    for written in (written for block in outline.blocks for written in block.data):
        entry = written if built.get(written.value) else scope.text(written)
        path = globs.path(scope.folder, entry.value)
        if not entry.value:
            continue
        if entry.value in built or layout.is_built(entry.value):
            mark = wheel_mark(scope.wheel)  # A copy is opened by its path, under the name that the manifest gave it.
            names = {file: os.path.basename(file).replace(mark, "") for file in built.get(entry.value, [path])}
        elif os.path.isdir(path):
            files = globs.files_below(path, with_foreign=True)
            names = {file: os.path.relpath(file, os.path.dirname(path)) for file in files}
        else:
            names = {file: os.path.basename(file) for file in globs.files(scope.folder, entry, "data file")}
        found += ((entry, file) for file in names if not layout.is_built(file))
        beside = os.path.dirname(target.artifacts[0])
        copies += [Copy(file, f"{beside}/{name}", entry.position) for file, name in names.items()]
    for need in (need for need in outline.needs if need.how == "file"):
        _check_may_be_copied(targets[need.declaration.label], need, target)
    named = named_paths(scope, found)
    return tuple(copy._replace(named=named.get(copy.source, "")) for copy in copies)


def _check_may_be_copied(copied: Target, need: Need, owner: Target) -> None:
    """A run path is relative to its file. `../lib` holds wherever one manifest's artifacts go; nothing else does."""
    shared = Closure.of(copied.deps).shared_libraries if copied.kind.is_linked else []
    if shared and (copied.folder != owner.folder or owner.extension):
        message = f"a copy of '{copied.label}' here would not find the shared library '{shared[0].label}'"
        raise ManifestError(
            message, need.label.position, "link that library statically, or use the file where it is built"
        )
