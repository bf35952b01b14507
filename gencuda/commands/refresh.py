"""Finds the build that a command means, and brings its configuration up to date, doing as little as it can."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gencuda.builddir import snapshot
from gencuda.builddir.claim import claimed
from gencuda.builddir.configuration import Record, is_ours, read_record
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.watch import Watcher
from gencuda.errors import Error, Notice, Report, UsageError, shown_path
from gencuda.manifest.document import has_manifest, is_checkout
from gencuda.manifest.request import Request
from gencuda.toolchain.hidden import recorded_like
from gencuda.toolchain.machine import FLAG_VARIABLES, Machine

if TYPE_CHECKING:
    from gencuda.resolve.resolved import Project


def find_layout(folder: str, build_dir: str | None) -> Layout:
    """Returns the layout of the recorded build, or of a new one."""
    default = os.path.join(folder, "build")
    record = read_record(build_dir or (default if not is_ours(folder) and is_ours(default) else folder))
    if not record:
        return Layout.of(folder, build_dir)
    source, build = shown_path(record.layout.source), shlex.quote(build_dir or "")
    if build_dir and not has_manifest(record.layout.source):
        message = f"{build} was configured for {source}, which holds no manifest; one of the two may have been moved"
        raise UsageError(message, hint=f"run `gencuda configure -B {build}` in the project's folder")
    if build_dir and (other := _other_project(os.path.realpath(folder), record.layout)):
        raise UsageError(
            f"{build} is the build folder of {source}, not of {other}",
            hint=f"use another folder with -B, or take this one over with `gencuda configure -B {build}`",
        )
    return record.layout


def _other_project(here: str, layout: Layout) -> str:
    """Returns the project that a user in this folder means, if the build was configured for another."""
    if is_within(here, layout.work):
        return ""
    while not has_manifest(here):
        if here == "/":
            return ""
        here = os.path.dirname(here)
    # A subproject and its root are one project, unless the inner one is a checkout of its own.
    outer, inner = sorted((here, layout.source), key=len)
    while inner != outer and is_within(inner, outer):
        if is_checkout(inner):
            break
        inner = os.path.dirname(inner)
    return "" if inner == outer else here


def regenerate(work: str, report: Report) -> None:
    """What Ninja calls: replays the record, whatever the environment is now."""
    record = read_record(work)
    if not record:
        raise UsageError("there is no configured build here", hint="run `gencuda configure`")
    with claimed(record.layout, report):
        # Read again under the claim, or this could undo a configure that it waited for.
        bring_up_to_date(read_record(work) or record, report)
        snapshot.touch_stamp(record.layout)


def update(layout: Layout, request: Request, report: Report) -> Project | None:
    """Merges new flags and variables into the record. Returns the project if it was configured in a new way."""
    if record := read_record(layout.work):
        if record.layout != layout:
            raise UsageError(f"{shown_path(layout.work)} has meanwhile been configured for {record.layout.source}")
        return bring_up_to_date(merged(record, request), report)
    from gencuda.commands.configure import configure_claimed

    return configure_claimed(layout, request, None, report)


def merged(record: Record, request: Request) -> Record:
    recorded = record.observations.environment
    names = (name for name in (*recorded, *FLAG_VARIABLES) if name != "PATH" and os.environ.get(name))
    changed = {name: recorded_like(os.environ[name], recorded.get(name)) for name in names}
    return record._replace(
        request=record.request.updated(request),
        observations=record.observations._replace(environment=recorded | changed),
    )


def bring_up_to_date(wanted: Record, report: Report) -> Project | None:
    """The caller holds the claim on the folder."""
    record = read_record(wanted.layout.work)
    if wanted == record and snapshot.is_current(wanted.layout):
        return None
    from gencuda.commands.configure import configure_claimed  # Most of gencuda's start-up time.

    with _saying_what_is_recorded(record):
        project = configure_claimed(wanted.layout, wanted.request, wanted.observations, report)
    return project if wanted != record else None


def resolve_only(layout: Layout, request: Request, report: Report) -> tuple[Project, Machine]:
    """Resolves the project as `gencuda build` would with these flags, and writes nothing."""
    from gencuda.resolve.project import resolve_project

    record = read_record(layout.work)
    wanted = record and merged(record, request)
    if record and wanted == record:
        report = lambda _: None  # noqa: E731 (configure has given the warnings)
    machine = Machine(Watcher(), wanted and wanted.observations)
    with _saying_what_is_recorded(record):
        return resolve_project(layout, wanted.request if wanted else request, machine, report), machine


@contextlib.contextmanager
def _saying_what_is_recorded(record: Record | None) -> Iterator[None]:
    """An error that points at no line of a manifest may come from a flag that was given long ago."""
    try:
        yield
    except Error as error:
        if record and not error.notices[0].position and (flags := _as_flags(record.request)):
            message = f"this build has these flags recorded: {flags}"
            error.notices += (Notice("note", message, hint="`gencuda configure` starts afresh without them"),)
        raise


def _as_flags(request: Request) -> str:
    words = [word for name, value in request.options.items() for word in ("-D", f"{name}={value}")]
    words += (word for name, folder in request.override.items() for word in ("--override", f"{name}={folder}"))
    for name, value in request._asdict().items():
        if value and name not in ("options", "override", "export", "for_python", "wheel", "editable"):
            words += ["--" + name.replace("_", "-"), *([] if value is True else [value])]
    return shlex.join(words)
