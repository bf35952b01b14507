"""Reads from CMake's trace the few commands that leave no other record."""

import itertools
import json
import os
import re
from collections.abc import Callable
from typing import NamedTuple

WATCHED = "_gencuda_watched"
"""properties.cmake sets this to each value of a watched variable, which puts the value into the trace."""
_COMMANDS = (
    '"cmd":"(?:configure_file|file|find_package|pkg_check_modules|pkg_search_module|add_library|fetchcontent_declare'
    "|install|write_basic_package_version_file"
    "|project|gtest_discover_tests|set_(?:target_|source_files_|directory_)properties|set_property"
    '|execute_process|try_run|cmake_host_system_information|site_name|processorcount)"'
    f'|"args":\\["(?:REPLACE"|TIMESTAMP"|RANDOM"|CMAKE_\\w+",".*"cmd":"set"|{WATCHED}")'
)


class Call(NamedTuple):
    command: str
    arguments: list[str]
    """With each list split into its items, and without empty ones."""
    as_written: list[str]
    folder: str
    """CMake's current source folder."""
    file: str

    def with_texts(self, change: Callable[[str], str]) -> "Call":
        arguments, as_written = (list(map(change, words)) for words in (self.arguments, self.as_written))
        return Call(self.command, arguments, as_written, change(self.folder), change(self.file))


def variables_worked_out(call: Call) -> list[str]:
    """Returns the variables in which the call puts something about this machine or this moment."""
    words = call.arguments
    if call.command == "string":
        return words[1:2] if words[0] == "TIMESTAMP" else words[-1:] if words[0] == "RANDOM" else []
    if call.command in ("site_name", "processorcount"):
        return words[:1]
    if call.command not in ("execute_process", "try_run", "cmake_host_system_information"):
        return []
    return [
        name for key, name in itertools.pairwise(words) if key in ("OUTPUT_VARIABLE", "RUN_OUTPUT_VARIABLE", "RESULT")
    ]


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
                calls.append(Call(line["cmd"].lower(), arguments, line["args"], folders[max(folders)], line["file"]))
    return calls
