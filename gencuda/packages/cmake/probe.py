"""Runs CMake on a project that uses one package, and reads what the package added to its commands."""

import glob
import json
import os
import re
import shlex
import shutil
from typing import Any, NamedTuple

from gencuda.disk.files import digest, read, write_if_changed
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.packages.cmake.places import prefixes, variables_of
from gencuda.packages.provider import Query
from gencuda.toolchain.ninja_program import find_ninja
from gencuda.toolchain.toolchain import Toolchain

PROJECT = os.path.join(TEMPLATE_FOLDER, "probe.cmake")
_LANGUAGES = {"C": "c", "CXX": "cxx", "CUDA": "cuda"}
_MOST_LINES_SHOWN = 25


class Outcome(NamedTuple):
    answer: dict[str, Any]
    """Its `state` is `found`, `absent`, `unclear` (which targets are meant) or `failed`."""
    files: list[str]
    """Those that CMake read, other than its own."""


def compiler_settings(toolchain: Toolchain) -> dict[str, str]:
    """CMake's variables for the compilers that the build will use."""
    compilers, spec, toolkit = toolchain.compilers, toolchain.spec, toolchain.toolkit
    settings = {"CMAKE_CXX_COMPILER": compilers.cxx.path}
    if compilers.c != compilers.cxx:
        settings["CMAKE_C_COMPILER"] = compilers.c.path
    if not spec.runs_here:
        settings |= {"CMAKE_SYSTEM_NAME": spec.os.capitalize(), "CMAKE_SYSTEM_PROCESSOR": spec.cpu}
    if toolkit:
        settings |= {
            "CMAKE_CUDA_COMPILER": toolkit.nvcc.path,
            "CMAKE_CUDA_HOST_COMPILER": toolkit.host.compiler,
            "CMAKE_CUDA_ARCHITECTURES": str(min(toolkit.arches).number),
            "CUDAToolkit_ROOT": os.path.dirname(toolkit.nvcc_folder),
            # nvcc from NVIDIA's wheels does not find its own libraries when CMake tries it out.
            "CMAKE_CUDA_FLAGS": shlex.join(f"-L{folder}" for folder in toolkit.library_folders),
        }
    return settings


def ask_cmake(cmake: str, toolchain: Toolchain, query: Query, *, with_cuda: bool) -> Outcome:
    machine, settings = toolchain.machine, compiler_settings(toolchain)
    # Shared by a toolchain's packages, since trying out the compilers takes most of CMake's time.
    source = f"{machine.scratch_folder()}/cmake-{digest(repr(settings))[:8]}"
    build, api = f"{source}/build", f"{source}/build/.cmake/api/v1"
    write_if_changed(f"{source}/CMakeLists.txt", read(PROJECT))
    shutil.rmtree(api, ignore_errors=True)
    for name in (f"{api}/query/codemodel-v2", f"{api}/query/cmakeFiles-v1", f"{build}/answer.txt"):
        write_if_changed(name, "")
    defaults = {f"CMAKE_{part}_FLAGS": "" for part in (*_LANGUAGES, "EXE_LINKER")}
    settings = (
        defaults
        | settings
        | {
            "CMAKE_MAKE_PROGRAM": find_ninja(),
            "CMAKE_PREFIX_PATH": ";".join(prefixes(toolchain, query.name)),
            "GENCUDA_NAME": query.name,
            "GENCUDA_COMPONENTS": ";".join(query.components),
            "GENCUDA_TARGETS": ";".join(query.targets),
            "GENCUDA_WITH_CUDA": str(with_cuda),
        }
    )
    argv = [cmake, "-S", source, "-B", build, "-G", "Ninja"]
    done = machine.run([*argv, *(f"-D{name}={value}" for name, value in settings.items())], variables_of(query.name))
    from_the_error = done.stderr[max(done.stderr.find("CMake Error"), 0) :]
    said = "\n".join(from_the_error.strip().splitlines()[:_MOST_LINES_SHOWN]).replace(f"{source}/", "")
    if not done.ok:
        shutil.rmtree(build, ignore_errors=True)  # It may hold a compiler that was half tried out.
        return Outcome({"state": "failed", "said": said}, [])
    state, version, targets, *_ = os.fsdecode(read(f"{build}/answer.txt")).split("\n")
    answer = {"state": state, "version": version, "targets": targets.split(";") if targets else [], "said": said}
    if state == "found":
        answer |= _usage(build, f"{api}/reply")
    inputs = _reply(f"{api}/reply", "cmakeFiles-v1")["inputs"]
    return Outcome(answer, [item["path"] for item in inputs if item.get("isExternal") and not item.get("isCMake")])


def _reply(folder: str, kind: str) -> Any:
    (path,) = glob.glob(f"{glob.escape(folder)}/{kind}-*.json")
    return json.loads(read(path))


def _usage(build: str, replies: str) -> dict[str, Any]:
    """The probe has each program twice: with the package, and without."""
    used, plain = (
        {part: _reply(replies, f"target-{kind}_{part}") for part in ("compile", "link")} for kind in ("used", "plain")
    )
    plain_groups = {group["language"]: _compile(group) for group in plain["compile"]["compileGroups"]}
    languages = {
        _LANGUAGES[group["language"]]: {
            key: _without(words, plain_groups[group["language"]][key]) for key, words in _compile(group).items()
        }
        for group in used["compile"]["compileGroups"]
        if group["language"] in plain_groups
    }
    ninja = os.fsdecode(read(f"{build}/build.ninja"))
    return {
        "languages": languages,
        "link": _without(*(_words(program["link"]["link"].get("commandFragments", [])) for program in (used, plain))),
        "device_link": _without(_device_link_flags(ninja, "used"), _device_link_flags(ninja, "plain")),
    }


def _compile(group: Any) -> dict[str, list[str]]:
    return {
        "include_roots": [item["path"] for item in group.get("includes", [])],
        "defines": [item["define"] for item in group.get("defines", [])],
        "flags": [word for word in _words(group.get("compileCommandFragments", [])) if not word.startswith("-std=")],
        "std": [group["languageStandard"]["standard"]] if "languageStandard" in group else [],
    }


def _words(fragments: Any) -> list[str]:
    return [word for fragment in fragments for word in shlex.split(fragment["fragment"])]


def _device_link_flags(ninja: str, kind: str) -> list[str]:
    """The File API does not have them."""
    edge = re.search(
        rf"^build CMakeFiles/{kind}_compile\.dir/(?:\./)?cmake_device_link\.o:.*\n((?:  .*\n)*)", ninja, re.MULTILINE
    )
    found = edge and re.search(r"^  LINK_FLAGS = (.*)", edge[1], re.MULTILINE)
    return shlex.split(found[1].replace("$$", "$")) if found else []


def _without(words: list[str], baseline: list[str]) -> list[str]:
    remaining = list(words)
    for word in baseline:
        if word in remaining:
            remaining.remove(word)
    return remaining
