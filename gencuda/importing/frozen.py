"""Finds the values in a draft that CMake worked out on this machine or on this day, and that would stay as they are."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from typing import Any

from gencuda.disk.files import read
from gencuda.fetch.git import run_git
from gencuda.importing.cmake.project import CMakeProject
from gencuda.importing.cmake.trace import WATCHED, variables_worked_out
from gencuda.importing.draft.manifest import Keys

_STAMPS = {"git rev-parse HEAD": "$(git.commit)", "git describe --always --tags": "$(git.describe)"}
_STAMPS["git describe --tags --always"] = "$(git.describe)"
_KEYS_WITH_VALUES = (
    "defines",
    "values",
    "replace",
    "text",
    "flags",
    "version",
    "library_version",
    "soversion",
    "args",
    "command",
)
_SHORTEST = 4
"""A shorter value may stand in a text by chance."""


def _worked_out(project: CMakeProject) -> Iterator[tuple[str, str]]:
    """Yields each such value, with what gave it."""
    awaited: dict[str, str] = {}
    for call in project.calls:
        if project.is_its_own(call) and (names := variables_worked_out(call)):
            words = call.arguments[call.arguments.index("COMMAND") + 1 :] if "COMMAND" in call.arguments else []
            command = re.split(r" [A-Z_]{7,}\b", " ".join([*map(os.path.basename, words[:1]), *words[1:]]))[0]
            is_elsewhere = "WORKING_DIRECTORY" in words[:-1] and not project.is_in_checkout(
                words[words.index("WORKING_DIRECTORY") + 1]
            )
            origin = (
                f"{call.command}({call.arguments[0]})"
                if not command
                else command + " (in another checkout)" * is_elsewhere
            )
            awaited |= dict.fromkeys(names, origin)
        elif call.arguments[:2] == [WATCHED, "MODIFIED_ACCESS"] and call.arguments[2] in awaited:
            yield call.as_written[3].strip(), awaited.pop(call.arguments[2])
    scripts = (
        path for path in {call.file for call in project.calls if project.is_its_own(call)} if os.path.isfile(path)
    )
    for name in {os.fsdecode(name) for path in scripts for name in re.findall(rb"\$ENV\{(\w+)\}", read(path))}:
        yield os.environ.get(name, ""), f"the variable {name}"
    # A script may read these without running anything.
    yield ((git := shutil.which("git")) and run_git(git, project.source, "rev-parse", "HEAD")[0]) or "", "this commit"
    yield os.uname().release, "this machine's kernel"
    yield from ((compiler.get("version", ""), "this machine's compiler") for compiler in project.compilers.values())


def _changed(value: Any, change: Callable[[str], str], *, is_a_value: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            key: _changed(item, change, is_a_value=is_a_value or key in _KEYS_WITH_VALUES)
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        return type(value)(_changed(item, change, is_a_value=is_a_value) for item in value)
    return change(value) if is_a_value and isinstance(value, str) else value


def with_stamps(project: CMakeProject, keys: Keys) -> tuple[Keys, list[str]]:
    """Puts a stamp where gencuda has one for the same question. Also returns a line for each other such value."""
    values = {value: origin for value, origin in reversed(list(_worked_out(project))) if value not in ("", "0", "1")}
    frozen: dict[str, None] = {}

    def change(text: str) -> str:
        for value, origin in values.items():
            text = text.replace(value, _STAMPS[origin]) if origin in _STAMPS and len(value) >= _SHORTEST else text
        parts = [part for part in re.findall(r"\b[0-9][\w.:-]{4,}|\b[0-9a-f]{7,}", text) if not part.isalpha()]
        for value, origin in values.items():
            is_there = value in text if len(value) >= _SHORTEST else text.rpartition("=")[2].strip('"') == value
            if is_there or (len(value) < 200 and any(part in value for part in parts)):
                frozen[f"a value from {origin}, which the manifest holds as it is today"] = None
        return text

    return _changed(keys, change), list(frozen)


def answers_kept(project: CMakeProject, text: str) -> list[str]:
    """Returns the names of CMake's own checks of this machine that the manifest's text mentions."""
    return sorted(set(re.findall(r"\w+", re.sub(r"-D(?=\w)", "", text))) & project.checks)
