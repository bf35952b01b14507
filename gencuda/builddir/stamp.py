"""The stamp through which Ninja decides to regenerate, and the snapshot through which gencuda does.

Ninja compares times only, so it also calls when a watched folder merely saw an editor's temporary file.
The snapshot answers such calls without a configure.
"""

import json
import os
import sys
import time
from typing import NamedTuple

from gencuda.builddir.outdated import BuildObserver, withdraw_outdated_receipts
from gencuda.disk.files import PACKAGE_FOLDER, digest, write_if_changed
from gencuda.disk.layout import Layout, named
from gencuda.disk.watch import Snapshot
from gencuda.steps.depfile import format_depfile, is_readable, make_alias

_CLOCK_SLACK_NS = 50_000_000
_WRITER = f"{PACKAGE_FOLDER} in {sys.prefix}"
"""Extensions are built for the Python that runs gencuda, with the packages of its environment."""


class Saved(NamedTuple):
    layout: Layout
    snapshot: Snapshot
    target_names: list[str]
    searched: list[str]
    """Folders that steps will look in. Watching them from the start saves a call after the first build."""
    generated: list[str]


def save(saved: Saved) -> None:
    write_if_changed(saved.layout.state("snapshot.json"), json.dumps(named(saved) | {"writer": _WRITER}))


def current_snapshot(layout: Layout) -> Saved | None:
    """The last configure's snapshot, if this gencuda made it and nothing that it saw has changed or moved."""
    try:
        fields = layout.recall("snapshot.json")
        writer = fields.pop("writer")
        saved = Saved(**fields | {"layout": Layout(**fields["layout"]), "snapshot": Snapshot(**fields["snapshot"])})
    except (AttributeError, KeyError, TypeError):
        return None
    return saved if (saved.layout, writer) == (layout, _WRITER) and saved.snapshot.is_current() else None


def invalidate(layout: Layout) -> None:
    """Before any file is rewritten, so that a configure that is cut short runs again."""
    for name in ("stamp", "snapshot.json"):
        if os.path.exists(layout.state(name)):
            os.remove(layout.state(name))


def settle(saved: Saved) -> None:
    """Withdraws outdated receipts and dates the stamp, then checks that nothing changed before that moment."""
    layout = saved.layout
    stamp = layout.state("stamp")
    scanned = time.time_ns()
    observer = BuildObserver(layout, saved.generated)
    withdraw_outdated_receipts(layout, observer)
    for folder in (*saved.searched, *saved.snapshot.folders, *saved.snapshot.parents):
        observer.watch(folder)
    searched = observer.folders
    watched = [path for path in sorted({*saved.snapshot.paths_to_watch(), *searched}) if _may_be_watched(layout, path)]
    horizon = time.time_ns() + _CLOCK_SLACK_NS
    dated = [path for path in watched if _time_of(path) <= horizon]
    # Ninja can learn nothing from a time in the future, so gencuda is then asked on every run.
    ask_always = len(dated) < len(watched)
    changed = _write_depfile(saved, dated, ask_always)
    write_if_changed(layout.state("watched"), "\0".join(sorted(searched)))
    if changed or not ask_always or not os.path.exists(stamp):
        with open(stamp, "w"):
            os.utime(stamp)
    if not saved.snapshot.is_current() or any(scanned < _time_of(folder) <= horizon for folder in searched):
        _write_depfile(saved, dated, ask_always=True)


def _time_of(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _may_be_watched(layout: Layout, path: str) -> bool:
    """build.ninja depends on the stamp, and every build writes into the build folder."""
    return path not in (layout.ninja_file, "/") and not (layout.is_built(path) and os.path.isdir(path))


def _write_depfile(saved: Saved, paths: list[str], ask_always: bool) -> bool:
    layout = saved.layout
    taken = {*saved.target_names, "all"}
    # The project's folder is also listed by its full path, which goes missing when it is moved.
    source = layout.source
    names = [source if is_readable(source) else layout.from_work(make_alias(source, layout.state("aliases/source")))]
    inside = os.path.join(layout.work, "")
    for path in paths:
        name = "." if path == layout.work else path.removeprefix(inside)
        # If build.ninja names a missing file too, Ninja stops rather than call gencuda, which would write it again.
        is_written = layout.is_built(path) and not path.startswith(layout.state(""))
        if name in taken or is_written or not is_readable(name):
            name = layout.from_work(
                make_alias(os.path.join(layout.work, name), layout.state(f"aliases/{digest(name)}"))
            )
        names.append(name)
    if ask_always:
        names.append(layout.from_work(layout.state("never-exists")))
    return write_if_changed(layout.state("stamp.d"), format_depfile(layout.from_work(layout.state("stamp")), names))
