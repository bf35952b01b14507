"""`gencuda init`."""

import os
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
    if not template and os.path.isfile(os.path.join(arguments.folder, "CMakeLists.txt")):
        print(
            "This manifest is a guess from the sources. For one that matches CMakeLists.txt, delete it and run: "
            f"{enter}gencuda import cmake"
        )
    return 0
