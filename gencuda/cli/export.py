"""`gencuda export`."""

import os
from argparse import Namespace

from gencuda.cli.configure import request_from
from gencuda.cli.output import report
from gencuda.commands.export import export_cargo
from gencuda.disk.layout import Layout
from gencuda.errors import UsageError


def export(arguments: Namespace) -> int:
    # A build script may write nowhere but in OUT_DIR, and an export must not replace the project's own build.
    out_dir = os.environ.get("OUT_DIR")
    if not arguments.build_dir and not out_dir:
        raise UsageError("an export needs a build folder of its own", hint="pass -B, or run it from a build script")
    layout = Layout.of(".", arguments.build_dir or f"{out_dir}/gencuda")
    request = request_from(arguments)._replace(export="\n".join(arguments.libraries))
    print(export_cargo(layout, request, report), end="")
    return 0
