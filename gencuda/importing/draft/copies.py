"""Carries the files that are copied beside a program."""

import os
import re

from gencuda.importing.cmake.ninja_file import simple_commands
from gencuda.importing.cmake.project import CMakeTarget
from gencuda.importing.draft.manifest import Draft, add, add_once

_DISCOVERING_TESTS = re.compile(
    r"GoogleTestAddTests|CatchAddTests|doctestAddTests|GoogleTest/LaunchTest|_discovery\.cmake"
)


def carry_commands_around_the_link(draft: Draft, target: CMakeTarget) -> None:
    assert target.link
    beside = os.path.dirname(target.link.outputs[0])
    for words in (
        words for key in ("PRE_LINK", "POST_BUILD") for words in simple_commands(target.link.variables.get(key, ""))
    ):
        if words[0] == "cd" or _DISCOVERING_TESTS.search(" ".join(words)):
            continue
        *paths, destination = map(os.path.normpath, words[3:] or [""])
        is_copy = words[1:2] == ["-E"] and words[2].startswith("copy") and paths
        if is_copy and words[2].startswith("copy_directory") and destination == beside:
            paths = [f"{path}/*" for path in paths]
        if (
            is_copy
            and destination in (beside, f"{beside}/{os.path.basename(paths[0])}")
            and all(_is_data(draft, path) for path in paths)
        ):
            add(draft.targets[target.name], "data", map(draft.path, paths))
        else:
            draft.leave(
                f"{target.name}: a command around its link: {' '.join((os.path.basename(words[0]), *words[1:]))}"
            )


def _is_data(draft: Draft, path: str) -> bool:
    return os.path.isabs(path) and not draft.wanted.is_generated(path) and os.path.exists(path.removesuffix("/*"))


def carry_copy(draft: Draft, path: str, destination: str) -> bool:
    """Carries what CMake copies as it configures, and returns whether a program lies there to take it."""
    programs = (target for target in draft.wanted.targets.values() if target.type == "EXECUTABLE" and target.link)
    beside = [target for target in programs if target.link and os.path.dirname(target.link.outputs[0]) == destination]
    for target in beside if _is_data(draft, path) else ():
        add_once(draft.targets[target.name], "data", draft.path(path))
    return bool(beside) and _is_data(draft, path)
