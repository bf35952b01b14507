"""Catches the changes to sources and headers that times do not show.

A new header may hide one that a compile found later on its search path, and a file moved into place may be
older than the object built from the one it replaced. In both cases the object is removed, and Ninja builds it again.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.api.ninja_deps import headers_read
from gencuda.api.ninja_log import object_of
from gencuda.layout import Layout
from gencuda.steps.files import remove, signature, write_if_changed
from gencuda.watch import list_folder, nearest_existing


class SearchPath(NamedTuple):
    """Where a project's compiles look for files."""

    trees: list[str]
    folders: list[str]
    generated: list[str]


def _folders(search: SearchPath) -> Iterator[tuple[str, tuple[str, ...]]]:
    seen: set[str] = set()
    pending = [(folder, False) for folder in search.folders] + [(tree, True) for tree in search.trees]
    while pending:
        folder, descend = pending.pop()
        if (real := os.path.realpath(folder) if descend else folder) not in seen:
            seen.add(real)
            listing = list_folder(folder)
            pending += ((f"{folder}/{name}", True) for name in listing.folders if descend)
            yield folder, listing.files


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def remove_outdated_objects(layout: Layout, search: SearchPath) -> tuple[list[str], bool]:
    """Returns the folders to watch, so that Ninja calls when something arrives in one; and whether any object went."""
    files = dict.fromkeys(search.generated, "")
    folders = {}
    outdated: list[str] = []
    for folder, names in _folders(search):
        folders[folder] = _inode(folder)
        files.update((path, signature(path)) for name in names if (path := f"{folder}/{name}"))
    record = layout.state("arrivals.json")
    with contextlib.suppress(FileNotFoundError, ValueError), open(record) as file:
        work, known_files, known_folders = json.load(file)
        if work == layout.work:
            new = {path for path in files if path not in known_files}
            changed = {path for path, seen in known_files.items() if files.get(path, seen) != seen}
            swapped = {folder for folder, inode in known_folders.items() if folders.get(folder, inode) != inode}
            outdated = list(_outdated(layout, new, changed, swapped)) if new or changed else []
    for output in outdated:
        _remove(os.path.join(layout.work, output))
    write_if_changed(record, json.dumps([layout.work, files, folders]))
    return list(set(map(nearest_existing, folders))), bool(outdated)


def _outdated(layout: Layout, new: set[str], changed: set[str], swapped: set[str]) -> Iterator[str]:
    arrived = new | changed
    newcomers = defaultdict(list)
    for path in new:
        newcomers[os.path.basename(path)].append(path)
    for output, read in headers_read(layout, set(map(os.path.basename, arrived))).items():
        rivals = [other for path in read for other in newcomers[os.path.basename(path)] if other not in read]
        with contextlib.suppress(FileNotFoundError):
            built = os.stat(os.path.join(layout.work, output)).st_mtime_ns
            if any(_may_hide(path, built) for path in rivals) or any(
                _slipped_in(path, built, swapped) for path in read if path in arrived
            ):
                yield output


def _may_hide(path: str, built: int) -> bool:
    """A generated header has yet to appear; one that was there before the build has been seen by it."""
    return not os.path.exists(path) or max(os.stat(item).st_ctime_ns for item in (path, os.path.dirname(path))) >= built


def _slipped_in(path: str, built: int, swapped: set[str]) -> bool:
    """Moving a file or redirecting a link sets its change time; moving its folder does not."""
    status = os.stat(path)
    return status.st_mtime_ns <= built and (
        max(status.st_ctime_ns, os.lstat(path).st_ctime_ns) > built or os.path.dirname(path) in swapped
    )


def _remove(output: str) -> None:
    stages = f"{object_of(output)}.stages"
    memos = [f"{stages}/{name}" for name in list_folder(stages).files if name.endswith(".text.memo")]
    for path in (*memos, output):
        remove(path)
