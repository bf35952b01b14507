"""`gencuda report`."""

from __future__ import annotations

import os
from argparse import Namespace

from gencuda.api.refresh import resolve_recorded
from gencuda.api.report import gather
from gencuda.cli.configure import open_build
from gencuda.emit.report import report_text
from gencuda.errors import shown_path
from gencuda.steps.files import write_if_changed


def report(arguments: Namespace) -> int:
    layout = open_build(arguments)
    path = os.path.abspath(arguments.output or os.path.join(layout.build, "report.html"))
    write_if_changed(path, report_text(gather(resolve_recorded(layout), layout)))
    print(f"wrote {shown_path(path)}")
    return 0
