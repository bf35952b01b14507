"""Builds one library for a Cargo build script."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable

from gencuda.api.configure import configure_project
from gencuda.api.ninja import building, ninja_command
from gencuda.api.ninja_deps import headers_read
from gencuda.api.record import read_record
from gencuda.emit.cargo import cargo_directives
from gencuda.errors import BuildError, Notice
from gencuda.layout import Layout
from gencuda.request import Request


def export_cargo(layout: Layout, request: Request, report: Callable[[Notice], None]) -> str:
    """Returns the directives. Everything else goes to stderr, which Cargo shows on failure."""
    warnings = []

    def also_tell_cargo(notice: Notice) -> None:
        report(notice)
        if notice.level == "warning":
            warnings.append(notice.message)

    project = configure_project(layout, request, also_tell_cargo)
    jobs = os.environ.get("NUM_JOBS", "")
    command = ninja_command(layout, [], jobs=int(jobs) if jobs.isdecimal() else None)
    with building(layout):
        if subprocess.call(command, stdout=sys.stderr):
            raise BuildError("the build failed")
        paths = {*project.inputs, *(header for headers in headers_read(layout).values() for header in headers)}
    for target in project.targets:
        paths.update(source.path for source in target.sources)
        paths.update(copy.source for copy in target.data)
        paths.update(target.generator.inputs if target.generator else ())
    record = read_record(layout.work)
    return cargo_directives(
        project.export,
        (path for path in paths if not layout.is_built(path)),
        record.observations.environment if record else (),
        warnings,
        project.has_stubs,
    )
