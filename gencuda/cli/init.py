"""`gencuda init`."""

from __future__ import annotations

import shlex
from argparse import Namespace

from gencuda.api.init import initialise
from gencuda.errors import shown_path


def init(arguments: Namespace) -> int:
    for path in initialise(arguments.folder):
        print(f"wrote {shown_path(path)}")
    print(
        "Next: " + f"cd {shlex.quote(arguments.folder)} && " * (arguments.folder != ".") + "gencuda configure && ninja"
    )
    return 0
