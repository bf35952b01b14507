"""`gencuda export`."""

from __future__ import annotations

import os
from argparse import Namespace

from gencuda.api.cargo import export_cargo
from gencuda.cli.configure import request_from
from gencuda.cli.output import report
from gencuda.layout import Layout


def export(arguments: Namespace) -> int:
    # A build script may write nowhere but in OUT_DIR.
    out_dir = os.environ.get("OUT_DIR")
    layout = Layout.of(".", arguments.build_dir or (out_dir and os.path.join(out_dir, "gencuda")) or None)
    print(export_cargo(layout, request_from(arguments), report), end="")
    return 0
