"""Writes the CMake package files of installed libraries."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gencuda.disk.templates import render
from gencuda.resolve.delivery import PREFIX, RUNTIME_FOLDER, TOOLKIT, Interface
from gencuda.resolve.targets.install_places import PACKAGE_FILE

_LANGUAGES = {"c": "C", "cxx": "CXX", "cuda": "CUDA", "asm": "ASM", "nasm": "ASM_NASM"}
_PLAIN_DEFINE = re.compile(r"\w+(=[\w.+-]*)?")
"""CMake drops or corrupts some of the others, above all for nvcc, so they go as options."""


class Step(NamedTuple):
    """A call of one of the template's macros."""

    macro: str
    arguments: str


def _quoted(text: str) -> str:
    """Returns the text as one argument of a CMake command."""
    escaped = re.sub(r'([\\"$])', r"\\\1", text).replace("\\$<", "$<")
    return '"' + escaped.replace(PREFIX, "${prefix}").replace(TOOLKIT, "${cuda_root}") + '"'


def _group(condition: str, words: Sequence[str]) -> str:
    """Options that CMake keeps whole and in order; it would drop a word that it has seen before."""
    if not words:
        return ""
    line = " ".join(word if re.fullmatch(r"[\w=,./+-]+", word) else _shell_quoted(word) for word in words)
    line = line.replace(">", "$<ANGLE-R>").replace(",", "$<COMMA>").replace(";", "\\;")
    return f"$<{condition}:SHELL:{line}>"


def _shell_quoted(word: str) -> str:
    # The backslash before `<` keeps a `$<` in the word from starting an expression.
    return '"' + re.sub(r'([\\"<])', r"\\\1", word) + '"'


def _properties(interface: Interface) -> dict[str, str]:
    flags = interface.flags
    awkward = [define for define in interface.defines if not _PLAIN_DEFINE.fullmatch(define)]
    options = []
    for language, name in _LANGUAGES.items():
        defines = [] if language == "cuda" else [f"-D{define}" for define in awkward]
        options.append(_group(f"$<COMPILE_LANGUAGE:{name}>", [*defines, *flags[language]]))
    whole = [
        _group("HOST_LINK", ["-Wl,--push-state,--whole-archive", path, "-Wl,--pop-state"])
        for path in interface.whole_archives
    ]
    link_options = _group("HOST_LINK", flags["link"]) + _group("DEVICE_LINK", flags["device_link"])
    # At most one group of each property applies, so they need no separator, which an open bracket would hide.
    properties = {
        "COMPILE_DEFINITIONS": ";".join(define for define in interface.defines if define not in awkward),
        "COMPILE_OPTIONS": "".join(options),
        # CMake keeps one of each, so an archive that two libraries share is linked whole only once.
        "LINK_OPTIONS": ";".join(filter(None, (*whole, link_options))),
    }
    return {name: _quoted(value) for name, value in properties.items() if value}


def _steps(interface: Interface) -> list[Step]:
    steps = []
    for root in interface.include_roots:
        steps.append(Step("cuda_headers", "") if root.startswith(TOOLKIT) else Step("headers", _quoted(root)))
    steps = list(dict.fromkeys(steps))
    steps += (Step("package_headers", _quoted(name)) for name, is_public in interface.packages.items() if is_public)
    if interface.std:
        steps.append(Step("standard", interface.std))
    if interface.cyclic_archives:
        steps.append(Step("group", " ".join(map(_quoted, interface.cyclic_archives))))
    # The flags stand before the objects, where a library that they name may be too early.
    for item in (*interface.libraries, *(word for word in interface.flags["link"] if word.startswith("-l"))):
        name = item.rpartition("/")[2]
        if item in interface.packages:
            steps.append(Step("package", _quoted(item)))
        elif item.startswith(TOOLKIT):
            steps.append(Step("cuda_library", _quoted(name)))
        elif item.startswith(f"{PREFIX}/{RUNTIME_FOLDER}") and "/stubs/" not in item:
            steps.append(Step("cuda_runtime", f"{_quoted(name)} {_quoted(item)}"))
        else:
            # CMake pastes an item that starts with a dash into the command.
            is_pasted = item.startswith("-") and not re.fullmatch(r"[\w=,.:/+-]+", item)
            steps.append(Step("link", _quoted(f"-{shlex.quote(item[1:])}" if is_pasted else item)))
    return steps


def cmake_texts(path: str, version: str, interfaces: Mapping[str, Interface]) -> dict[str, str]:
    """Returns the package's file, whose path below the prefix is given, and its version file."""
    found = PACKAGE_FILE.fullmatch(path)
    assert found
    package, targets = found[1], {}
    for name, interface in interfaces.items():
        title = interface.cmake_name or f"{package}::{name}"
        about = {"title": title, "cuda": interface.cuda_version, "steps": _steps(interface)}
        targets[title.rpartition("::")[2]] = about | {"properties": _properties(interface)}
    uses = {
        "cuda": any(interface.cuda_version for interface in interfaces.values()),
        "packages": any(interface.packages for interface in interfaces.values()),
    }
    to_prefix = os.path.relpath(".", os.path.dirname(path) or ".")
    of_version = path.removesuffix(".cmake") + ("Version.cmake" if found[2] == "Config" else "-version.cmake")
    return {
        path: render("Config.cmake.j2", package=package, targets=targets, uses=uses, to_prefix=to_prefix),
        of_version: render("ConfigVersion.cmake.j2", version=_quoted(version)),
    }
