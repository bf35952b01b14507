"""`gencuda init`."""

import shlex
from argparse import Namespace

from gencuda.commands.init import initialise
from gencuda.commands.init_package import start_package
from gencuda.errors import shown_path

_FOR_A_PACKAGE = "pip install -e . pytest && pytest"


def init(arguments: Namespace) -> int:
    template = arguments.template
    for path in start_package(arguments.folder, template) if template else initialise(arguments.folder):
        print(f"wrote {shown_path(path)}")
    enter = f"cd {shlex.quote(arguments.folder)} && " if arguments.folder != "." else ""
    print(f"Next: {enter}{_FOR_A_PACKAGE if template else 'gencuda configure && ninja'}")
    return 0
