"""`gencuda import`."""

import os
import shlex
import sys
from argparse import Namespace

from gencuda.commands.import_cmake import import_cmake
from gencuda.errors import shown_path


def run(arguments: Namespace) -> int:
    imported = import_cmake(arguments.folder, arguments.program_arguments)
    print(f"wrote {shown_path(imported.manifest)}")
    print("{} of {} compiles and {} of {} links agree with CMake's".format(*imported.compiles, *imported.links))
    for title, items in (("Not as in CMake:", imported.differences), ("Not carried:", imported.left)):
        print(*([title] if items else []), *(f"  {item}" for item in items), sep="\n", end="\n" if items else "")
    if imported.unchecked:
        print(f"Carried, and not compared: {'; '.join(imported.unchecked)}")
    folder = os.path.dirname(imported.manifest)
    enter = f"cd {shlex.quote(os.path.relpath(folder))} && " if folder != os.getcwd() else ""
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in imported.environment.items())
    # CMake's own build is often in `build`.
    is_taken = os.path.exists(f"{folder}/build") or os.path.exists(f"{folder}/build.ninja")
    finish = (
        "mend the manifest's disabled targets; then " if any("is disabled" in item for item in imported.left) else ""
    )
    print(f"Next: {finish}{enter}{variables}gencuda configure {'-B out && ninja -C out' if is_taken else '&& ninja'}")
    sys.stdout.flush()
    return 1 if imported.differences or imported.left else 0
