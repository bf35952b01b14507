"""Claims a build's folders: checks that they are gencuda's to write, and keeps other commands out meanwhile."""

import contextlib
import os
from collections.abc import Iterator

from gencuda.builddir.configuration import is_ours
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.locks import claiming
from gencuda.errors import Notice, Report, UsageError, shown_path
from gencuda.manifest.document import NAMES, has_manifest


@contextlib.contextmanager
def claimed(layout: Layout, report: Report) -> Iterator[None]:
    """A command holds this from start to end, so that what it configured is what it builds, tests and installs."""
    check_folders(layout)
    if layout.work == layout.build or os.path.isdir(layout.build):
        # Marked before any glob runs, so that none looks inside.
        os.makedirs(layout.state(""), exist_ok=True)
    waiting = Notice("note", f"waiting for another gencuda that is using the build in {layout.work}")
    with claiming(layout.work, lambda: report(waiting)):
        yield


def _is_a_source_folder(layout: Layout) -> bool:
    """Globs skip a build folder, so taking one of the project's own would drop its sources without a word."""
    if layout.work != layout.build or not is_within(layout.build, layout.source) or os.path.isdir(layout.state("")):
        return False
    names = (name for folder, _, names in os.walk(layout.build) if "CMakeFiles" not in folder for name in names)
    return any(name.endswith((".cu", ".c", ".cc", ".cpp", ".cxx")) for name in names)


def check_folders(layout: Layout) -> None:
    if not has_manifest(layout.source):
        raise UsageError(
            f"there is no {NAMES[0]} in {layout.source}",
            hint="run gencuda in the project's folder, or start one with `gencuda init`",
        )
    build = shown_path(layout.build)
    if has_manifest(layout.build) or _is_a_source_folder(layout) or layout.is_built(layout.source):
        raise UsageError(f"{build} holds sources, so it cannot be the build folder", hint="pass another with -B")
    if os.path.islink(layout.build) and not os.path.exists(layout.build):
        message = f"{build} is a link to {os.readlink(layout.build)}, which does not exist"
        raise UsageError(message, hint="make that folder again, or remove the link")
    if os.path.lexists(layout.build) and not os.path.isdir(layout.build):
        raise UsageError(f"{build} is a file, so it cannot be the build folder", hint="pass another with -B")
    if os.path.lexists(layout.ninja_file) and not is_ours(layout.work):
        hint = "move it away, or build elsewhere with -B"
        raise UsageError(f"{shown_path(layout.ninja_file)} was not written by gencuda, so it stays", hint=hint)
    # Two graphs over one folder would each take the other's outputs for their own.
    if layout.work != layout.build and os.path.exists(os.path.join(layout.build, "build.ninja")):
        hint = f"pass -B {build} to keep using it, or delete it" if is_ours(layout.build) else "build elsewhere with -B"
        raise UsageError(f"{build} already holds a build with its own build.ninja", hint=hint)
    parent, name = os.path.split(layout.build)
    if layout.work == layout.build and name == "build" and has_manifest(parent) and is_ours(parent):
        hint = "leave out -B, or delete that file and the folder"
        raise UsageError(f"{build} already belongs to {shown_path(f'{parent}/build.ninja')}", hint=hint)
