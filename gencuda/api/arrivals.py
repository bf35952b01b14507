"""Catches the changes to a build's inputs that times do not show.

A new header may hide one that a compile found later on its search path, or change the answer to `__has_include`.
A file moved into place may be older than what was built from the one it replaced. In each case the output is
removed, and Ninja builds it again.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from gencuda.api.ninja_deps import headers_read
from gencuda.api.ninja_log import object_of, read_log
from gencuda.api.search_path import SearchPath, Survey
from gencuda.extensions import HEADER_EXTENSIONS, LANGUAGE_BY_EXTENSION
from gencuda.layout import Layout
from gencuda.steps.files import read, remove, write_if_changed
from gencuda.steps.stage_commands import FOLDER_SUFFIX
from gencuda.watch import list_folder, nearest_existing

_RECORD = "arrivals.json"
_PROBE = re.compile(rb"""__has_include(?:_next)?\s*\(\s*["<](?:[^">\n]*/)?([^">\n]+)""")


def remove_outdated_outputs(layout: Layout, search: SearchPath) -> tuple[list[str], bool]:
    """Returns the folders to watch, so that Ninja calls when something arrives in one; and whether any output went."""
    now = search.survey()
    work, *before = layout.recall(_RECORD) or [None]
    outdated = list(_outdated(layout, search, Survey(*before), now)) if work == layout.work else []
    for output in outdated:
        _remove(os.path.join(layout.work, output))
    write_if_changed(layout.state(_RECORD), json.dumps([layout.work, *now]))
    return list(set(map(nearest_existing, now.folders))), bool(outdated)


def _outdated(layout: Layout, search: SearchPath, before: Survey, now: Survey) -> Iterator[str]:
    if before.files == now.files:
        return
    arrived = {path for path, seen in now.files.items() if before.files.get(path) != seen}
    swapped = {folder for folder, inode in before.folders.items() if now.folders.get(folder, inode) != inode}
    newcomers = _by_name(now.files.keys() - before.files.keys())
    probed = _probed(now.files, _by_name(now.files.keys() ^ before.files.keys()))
    dated = {run.output: run.dated_ns for run in read_log(layout.build)}
    compiles = headers_read(layout, set(map(os.path.basename, (*arrived, *probed))))
    for output, inputs in (compiles | search.declared).items():
        rivals = [other for path in inputs for other in newcomers[os.path.basename(path)] if other not in inputs]
        rivals += (other for path in inputs for other in probed.get(path, ()))
        with contextlib.suppress(FileNotFoundError):
            # An output that came out unchanged keeps its old time.
            built = max(os.stat(os.path.join(layout.work, output)).st_mtime_ns, dated.get(output, 0))
            if (output in compiles and any(_may_be_news(path, built) for path in rivals)) or any(
                _slipped_in(path, built, swapped) for path in inputs if path in arrived
            ):
                yield output


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    named = defaultdict(list)
    for path in paths:
        named[os.path.basename(path)].append(path)
    return named


def _probed(files: Iterable[str], came_or_went: dict[str, list[str]]) -> dict[str, list[str]]:
    """By source or header, those that it asks about with `__has_include`."""
    found: dict[str, list[str]] = {}
    if any(os.path.splitext(name)[1] in HEADER_EXTENSIONS for name in came_or_went):
        code = {*HEADER_EXTENSIONS, *LANGUAGE_BY_EXTENSION}
        for path in (path for path in files if os.path.splitext(path)[1] in code):
            with contextlib.suppress(OSError):
                names = map(os.fsdecode, _PROBE.findall(read(path)))
                if asked := [other for name in names for other in came_or_went.get(name, ())]:
                    found[path] = asked
    return found


def _may_be_news(path: str, built: int) -> bool:
    """A header that was there before the build has been seen by it; a missing one has gone, or is yet to be made."""
    return not os.path.exists(path) or max(os.stat(item).st_ctime_ns for item in (path, os.path.dirname(path))) >= built


def _slipped_in(path: str, built: int, swapped: set[str]) -> bool:
    """Moving a file or redirecting a link sets its change time; moving its folder does not."""
    status = os.stat(path)
    return status.st_mtime_ns <= built and (
        max(status.st_ctime_ns, os.lstat(path).st_ctime_ns) > built or os.path.dirname(path) in swapped
    )


def _remove(output: str) -> None:
    stages = f"{object_of(output)}{FOLDER_SUFFIX}"
    memos = [f"{stages}/{name}" for name in list_folder(stages).files if name.endswith(".text.memo")]
    for path in (*memos, output):
        remove(path)
