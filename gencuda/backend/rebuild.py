"""Brings an editable install's build up to date, for `finder.py`, which gives it the install on standard input."""

import json
import os
import sys

from gencuda.api.load_build import build_quietly
from gencuda.backend.reporting import reporting
from gencuda.builddir.claim import claimed
from gencuda.builddir.configuration import read_record
from gencuda.builddir.snapshot import trace_of_build
from gencuda.builddir.summary import Summary, read_summary
from gencuda.cli.output import report
from gencuda.commands.configure import configure_claimed
from gencuda.commands.refresh import bring_up_to_date
from gencuda.disk.files import write_if_changed
from gencuda.disk.layout import Layout
from gencuda.engine.settings import FOCUS_VARIABLE
from gencuda.errors import UsageError
from gencuda.manifest.request import Request


def goals_of(summary: Summary) -> list[str]:
    """What a wheel would hold."""
    return [
        target.label for target in summary.targets if target.module or (target.installation and target.kind.is_linked)
    ]


@reporting()
def main() -> None:
    try:
        install = json.load(sys.stdin.buffer)
    except ValueError:
        raise UsageError("another release of gencuda made this install", hint="run `pip install -e .` again") from None
    layout = Layout.of(install["source"], install["build"])
    with claimed(layout, report):
        if record := read_record(layout.work):
            # Some may have been in an isolated build's environment.
            tools = {name: path for name, path in record.observations.tools.items() if os.path.exists(path)}
            variables = record.observations.environment | {FOCUS_VARIABLE: os.environ.get(FOCUS_VARIABLE) or None}
            observations = record.observations._replace(tools=tools, environment=variables)
            bring_up_to_date(record._replace(observations=observations), report)
        else:
            configure_claimed(layout, Request(**install["request"]), None, report)
        summary = read_summary(layout)
        focus_note = build_quietly(layout, goals_of(summary), summary.jobs(install["jobs"]))
        extensions = {target.module: target.artifacts[0] for target in summary.targets if target.module}
        trace = trace_of_build(layout)
        trace.variables[FOCUS_VARIABLE] = os.environ.get(FOCUS_VARIABLE, "")
        write_if_changed(install["record"], json.dumps([sys.prefix, extensions, trace.as_json(), focus_note]))
