"""`gencuda install`."""

from __future__ import annotations

import os
from argparse import Namespace

from gencuda.api import install as api
from gencuda.api.summary import read_summary
from gencuda.cli.build import make
from gencuda.cli.configure import open_build
from gencuda.errors import UsageError


def install(arguments: Namespace) -> int:
    layout = open_build(arguments)
    summary = read_summary(layout)
    targets = [target for target in summary.targets if target.installation]
    if not targets:
        raise UsageError("there is nothing to install", hint="give a target `install: true`")
    make(layout, targets, arguments)
    prefix = os.path.abspath(os.path.expanduser(arguments.prefix))
    for path in api.install(summary, targets, os.path.abspath(os.environ.get("DESTDIR", "") + prefix)):
        print(f"installed {path}")
    return 0
