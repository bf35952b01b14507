"""Brings a configured build up to date, doing as little as it can."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from gencuda.api import stamp
from gencuda.api.folders import claimed
from gencuda.api.record import Record, is_ours, read_record
from gencuda.errors import Notice, UsageError
from gencuda.layout import Layout
from gencuda.request import Request
from gencuda.toolchain.machine import Machine
from gencuda.watch import Watcher

if TYPE_CHECKING:
    from gencuda.resolve.records import Project


def regenerate(work: str, report: Callable[[Notice], None]) -> None:
    """What Ninja calls: replays the record, whatever the environment is now."""
    _replay(_record_in(work), report)


def _record_in(work: str) -> Record:
    record = read_record(work)
    if not record:
        raise UsageError("there is no configured build here", hint="run `gencuda configure`")
    return record


def _replay(record: Record, report: Callable[[Notice], None]) -> None:
    with claimed(record.layout):
        if saved := stamp.current_snapshot(record.layout):
            stamp.settle(saved)
            return
    _configure(record.layout, record.request, record, report)


def _configure(layout: Layout, request: Request, record: Record | None, report: Callable[[Notice], None]) -> Project:
    from gencuda.api.configure import configure_project  # Most of gencuda's start-up time.

    return configure_project(layout, request, record.observations if record else None, report)


def open_layout(
    folder: str, build_dir: str | None, request: Request, report: Callable[[Notice], None]
) -> tuple[Layout, Project | None]:
    """The recorded build with new flags and variables merged in, or a new one; and the project, if configured."""
    default = os.path.join(folder, "build")
    record = read_record(build_dir or (default if not is_ours(folder) and is_ours(default) else folder))
    if not record:
        layout = Layout.of(folder, build_dir)
        return layout, _configure(layout, request, None, report)
    recorded = record.observations.environment
    changed = {name: now for name in recorded if name != "PATH" and (now := os.environ.get(name))}
    merged = record._replace(
        request=record.request.updated(request),
        observations=record.observations._replace(environment=recorded | changed),
    )
    if merged != record:
        return record.layout, _configure(record.layout, merged.request, merged, report)
    _replay(record, report)
    return record.layout, None


def resolve_recorded(layout: Layout) -> Project:
    """The project of a build that is up to date; its warnings were given when it was configured."""
    from gencuda.resolve.project import resolve_project

    record = _record_in(layout.work)
    return resolve_project(layout, record.request, Machine(Watcher(), record.observations), lambda _: None)
