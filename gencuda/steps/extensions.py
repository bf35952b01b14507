"""Links a Python extension, unless its entry point has the wrong name or would be left in an archive.

Either would go unnoticed, since gencuda's own entry point would take its place and give an empty module.
"""

import os
import re
import shlex
import sys

from gencuda.disk.files import read, remove

ENTRY_OBJECT = "__python/entry.c.o"


def link(arguments: list[str]) -> int:
    from gencuda.steps import tool  # Configure imports this file too, for the name above.

    output, _, *command = arguments
    if f"@{output}.rsp" in command:
        command += shlex.split(os.fsdecode(read(f"{output}.rsp")))
    wanted = "PyInit_" + os.path.basename(output).partition(".")[0]
    inputs = (word for word in command if word.endswith((".o", ".a")) and not word.startswith(("/", "-")))
    found = [
        (name.decode(), path)
        for path in inputs
        if not path.endswith(ENTRY_OBJECT) and os.path.isfile(path)
        for name in re.findall(rb"(PyInit_\w+)\0", read(path))
    ]
    if found and not any(name == wanted and path.endswith(".o") for name, path in found):
        remove(output)
        name, path = found[0]
        hint = "give that library whole_archive: true" if name == wanted else "make the code and `module` agree"
        print(f"gencuda: error: Python will call {wanted}, but {path} has {name}\nhint: {hint}", file=sys.stderr)
        return 1
    return tool.link(arguments)
