"""Reads from CMake's trace the few commands that leave no other record."""

import json
import os
import re
from typing import NamedTuple

_COMMANDS = (
    '"cmd":"(?:configure_file|file|find_package|pkg_check_modules|pkg_search_module|add_library|fetchcontent_declare)"'
)


class Call(NamedTuple):
    command: str
    arguments: list[str]
    folder: str
    """CMake's current source folder."""
    file: str


def read_trace(path: str, pattern: str = _COMMANDS) -> list[Call]:
    """Returns the calls whose line in the trace matches the pattern."""
    wanted = re.compile(rf'({pattern})|/CMakeLists\.txt","'.encode(), re.IGNORECASE)
    calls, folders = [], dict[int, str]()
    with open(path, "rb") as trace:
        for found in filter(None, map(wanted.search, trace)):
            line = json.loads(os.fsdecode(found.string), strict=False)
            depth = line["global_frame"]
            folders = {level: folder for level, folder in folders.items() if level <= depth}
            if line["file"].endswith("/CMakeLists.txt"):
                folders[depth] = os.path.dirname(line["file"])
            if found[1] and folders:
                arguments = [part for argument in line["args"] for part in argument.split(";") if part]
                calls.append(Call(line["cmd"].lower(), arguments, folders[max(folders)], line["file"]))
    return calls
