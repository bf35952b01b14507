"""The snapshot is the trace of a configure. While it holds, nothing needs to be configured again."""

import json
import os
import sys

from gencuda.actions.traces import Files, FileState, Trace
from gencuda.disk.files import PACKAGE_FOLDER, write_if_changed
from gencuda.disk.layout import Layout
from gencuda.engine.receipts import Receipts
from gencuda.engine.settings import SNAPSHOT_FILE
from gencuda.execute.processes import Processes
from gencuda.inputs.compilers import Compilers
from gencuda.steps.check import current_snapshot, read_settings


def writer(layout: Layout) -> str:
    """Names this gencuda and its project. Extensions are built for the Python that runs it, with its packages."""
    return f"{PACKAGE_FOLDER} in {sys.prefix} for {layout.source}"


def save(layout: Layout, snapshot: Trace) -> None:
    snapshot.folder = layout.work
    write_if_changed(layout.state(SNAPSHOT_FILE), json.dumps(snapshot.as_json()))
    touch_stamp(layout)


def touch_stamp(layout: Layout) -> None:
    """Makes a Ninja that is waiting for the check read build.ninja and its logs again."""
    with open(layout.state("stamp"), "w") as stamp:
        os.utime(stamp.fileno())


def is_current(layout: Layout) -> bool:
    settings = read_settings(layout.state(""))
    if not settings or settings.writer != writer(layout):
        return False
    return bool(current_snapshot(layout.work, layout.state(""), Compilers(Processes(os.environ), settings.variables)))


def trace_of_build(layout: Layout) -> Trace:
    """Returns one trace for the configure and all that has just been built. It asks no compiler and no variable."""
    known: dict[str, FileState] = {}
    files, settings = Files(layout.work, known), read_settings(layout.state(""))
    variables = settings.traced_variables if settings else {}
    trace = Receipts(layout.state("")).withdraw_outdated(lambda receipt: files.changes(receipt, variables), known)
    if snapshot := current_snapshot(layout.work, layout.state("")):
        trace.add(snapshot)
    else:
        trace.doubts.append("the project changed while it was built")
    trace.variables = {}
    return trace
