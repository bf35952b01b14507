"""Finds a CMake package, asking CMake only if no earlier answer still holds."""

import os
import re
import sys
from typing import Any

from gencuda.actions.traces import digest
from gencuda.disk.files import read
from gencuda.errors import Notice, suggest
from gencuda.packages.cmake.places import could_hold, prefixes, variables_of
from gencuda.packages.cmake.probe import PROJECT, ask_cmake, compiler_settings
from gencuda.packages.cmake.usage import as_package
from gencuda.packages.provider import Missing, Package, Query
from gencuda.toolchain.toolchain import Toolchain


def find(toolchain: Toolchain, query: Query) -> Package | Missing:
    machine, name = toolchain.machine, query.name
    if not re.fullmatch(r"\w[\w.+-]*", name):
        package, colons, _ = name.partition("::")
        return Missing(
            f"for a CMake target, write {{name: {package}, targets: [{name}]}}" if colons else "check its name"
        )
    if not (cmake := machine.which("cmake", [os.path.join(os.path.dirname(sys.executable), "cmake")])):
        return Missing("to look for it as a CMake package, install CMake 3.21 or later, as with `pip install cmake`")
    settings, toolkit = compiler_settings(toolchain), toolchain.toolkit
    tools = [cmake, toolchain.compilers.cxx, *(toolkit.files if toolkit else ())]
    variables = [*map(machine.getenv, variables_of(name)), machine.identify(toolchain.compilers.cxx)]
    question = [digest(read(PROJECT)), query, settings, tools, prefixes(toolchain, name), variables]
    if not (answer := machine.answers.recall(question)):
        answer = _ask(cmake, toolchain, query)
        files = answer.pop("files")
        # What a failure rests on is not known, so it is tried again at each configure.
        if answer["state"] != "failed":
            places = could_hold(toolchain, name, is_missing=answer["state"] == "absent")
            libraries = (
                word for key in ("link", "object_files") for word in answer.get(key, ()) if os.path.isabs(word)
            )
            folders = {*map(os.path.dirname, files), *prefixes(toolchain, name)}
            machine.answers.keep(question, answer, {*files, *places, *libraries, *tools}, folders)
    if answer["state"] != "found":
        return _missing(query, answer)
    if answer.get("without_cuda"):
        message = f"CMake could not use '{name}' with CUDA, so CUDA sources get its settings for C++"
        toolchain.report(Notice("warning", message, hint=f"CMake says:\n{answer['without_cuda']}"))
    return as_package(toolchain, answer)


def _ask(cmake: str, toolchain: Toolchain, query: Query) -> dict[str, Any]:
    """First without CUDA, since CMake takes seconds to try that out, and the package may not be there at all."""
    first = ask_cmake(cmake, toolchain, query, with_cuda=False)
    if first["state"] in ("absent", "refused") or not toolchain.toolkit:
        return first
    second = ask_cmake(cmake, toolchain, query, with_cuda=True)
    if second["state"] == "failed" and first["state"] == "found":
        return first | {"without_cuda": second["said"]}
    return second


def _missing(query: Query, answer: Any) -> Missing:
    name, targets = query.name, answer.get("targets", [])
    if answer["state"] == "absent":
        return Missing(f"for a CMake package, add the prefix of {name}Config.cmake to CMAKE_PREFIX_PATH")
    if answer["state"] == "failed":
        return Missing("mend what CMake names", f"cannot be used. CMake says:\n{answer['said']}")
    if answer["state"] == "refused":
        hint = "choose other `targets` of it, or name its files under `sources` and `libs`"
        return Missing(hint, f"asks for what gencuda cannot carry: {'; '.join(dict.fromkeys(answer['refused']))}")
    if unknown := [target for target in query.targets if target not in targets]:
        return Missing(suggest(unknown[0], targets) or "it has no targets", f"has no target '{unknown[0]}'")
    hint = f"name those to use under `targets`: {', '.join(targets)}" if targets else "name its files under `libs`"
    return Missing(hint, "was found by CMake, but has no target of its own name")
