"""`gencuda install`."""

import os
from argparse import Namespace

from gencuda.builddir.summary import read_summary
from gencuda.cli.build import make
from gencuda.cli.configure import open_build
from gencuda.cli.output import report
from gencuda.commands import install as api
from gencuda.errors import UsageError


def install(arguments: Namespace) -> int:
    with open_build(arguments) as layout:
        summary = read_summary(layout)
        targets = [target for target in summary.targets if target.installation]
        if not targets:
            raise UsageError("there is nothing to install", hint="give a target `install: true`")
        files = (path for target in targets if target.installation for path, _ in target.installation.files)
        built = [layout.from_work(path) for path in files if layout.is_built(path)]
        make(layout, [*(target.label for target in targets), *built], arguments)
        prefix = os.path.abspath(os.path.expanduser(arguments.prefix))
        for path in api.install(summary, targets, os.path.abspath(os.environ.get("DESTDIR", "") + prefix), report):
            print(f"installed {path}")
        return 0
