"""Runs CMake on a project that uses one package, and reads what the package added to its commands."""

import glob
import json
import os
import re
import shlex
import shutil
from typing import Any

from gencuda.actions.traces import digest
from gencuda.disk.files import read, write_if_changed
from gencuda.disk.layout import is_within
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.manifest.languages import LANGUAGE_BY_EXTENSION
from gencuda.packages.cmake.places import prefixes, variables_of
from gencuda.packages.cmake.properties import refused_among
from gencuda.packages.provider import Query
from gencuda.toolchain.cross import cpu_of, is_for_another_cpu
from gencuda.toolchain.ninja_program import find_ninja
from gencuda.toolchain.toolchain import Toolchain

PROJECT = os.path.join(TEMPLATE_FOLDER, "probe.cmake")
_LANGUAGES = {"C": "c", "CXX": "cxx", "CUDA": "cuda"}
_OWN_SOURCES = ("a.c", "a.cpp", "a.cu")
_MOST_LINES_SHOWN = 25


def compiler_settings(toolchain: Toolchain) -> dict[str, str]:
    """CMake's variables for the compilers that the build will use."""
    compilers, spec, toolkit = toolchain.compilers, toolchain.spec, toolchain.toolkit
    settings = {"CMAKE_CXX_COMPILER": compilers.cxx}
    if compilers.c != compilers.cxx:
        settings["CMAKE_C_COMPILER"] = compilers.c
    if toolchain.is_cross or not spec.runs_here:
        cpu = cpu_of(toolchain.triple) if is_for_another_cpu(toolchain.triple) else spec.cpu
        settings |= {"CMAKE_SYSTEM_NAME": spec.os.capitalize(), "CMAKE_SYSTEM_PROCESSOR": cpu}
    if toolkit:
        settings |= {
            "CMAKE_CUDA_COMPILER": toolkit.nvcc,
            "CMAKE_CUDA_HOST_COMPILER": toolkit.host.compiler,
            "CMAKE_CUDA_ARCHITECTURES": str(min(toolkit.arches).number),
            "CUDAToolkit_ROOT": os.path.dirname(toolkit.nvcc_folder),
            # nvcc from NVIDIA's wheels does not find its own libraries when CMake tries it out.
            "CMAKE_CUDA_FLAGS": shlex.join(f"-L{folder}" for folder in toolkit.library_folders),
        }
    return settings


def ask_cmake(cmake: str, toolchain: Toolchain, query: Query, *, with_cuda: bool) -> dict[str, Any]:
    """The answer's `state` is `found`, `absent`, `unclear` (which targets are meant), `refused` or `failed`.

    Its `files` are those that CMake read, other than its own.
    """
    machine, settings = toolchain.machine, compiler_settings(toolchain)
    # Shared by a toolchain's packages, since trying out the compilers takes most of CMake's time.
    source = f"{machine.scratch_folder()}/cmake-{digest(repr(settings))[:8]}"
    build, api = f"{source}/build", f"{source}/build/.cmake/api/v1"
    write_if_changed(f"{source}/CMakeLists.txt", read(PROJECT))
    shutil.rmtree(api, ignore_errors=True)
    for name in (f"{api}/query/codemodel-v2", f"{api}/query/cmakeFiles-v1", f"{build}/answer.txt"):
        write_if_changed(name, "")
    settings = {f"CMAKE_{part}_FLAGS": "" for part in (*_LANGUAGES, "EXE_LINKER")} | settings
    settings |= {
        "CMAKE_MAKE_PROGRAM": find_ninja(),
        "CMAKE_PREFIX_PATH": ";".join(prefixes(toolchain, query.name)),
        "CMAKE_BUILD_TYPE": "Debug" if query.is_debug else "Release",
        "GENCUDA_NAME": query.name,
        "GENCUDA_COMPONENTS": ";".join(query.components),
        "GENCUDA_TARGETS": ";".join(query.targets),
        "GENCUDA_REFUSED": ";".join(refused_among(machine.ask_once((cmake, "--help-property-list")).stdout)),
        "GENCUDA_WITH_CUDA": str(with_cuda),
    }
    argv = [cmake, "-S", source, "-B", build, "-G", "Ninja"]
    done = machine.run([*argv, *(f"-D{name}={value}" for name, value in settings.items())], variables_of(query.name))
    from_the_error = done.stderr[max(done.stderr.find("CMake Error"), 0) :]
    said = "\n".join(from_the_error.strip().splitlines()[:_MOST_LINES_SHOWN]).replace(f"{source}/", "")
    if not done.ok:
        shutil.rmtree(build, ignore_errors=True)  # It may hold a compiler that was half tried out.
        return {"state": "failed", "said": said, "files": []}
    state, version, targets, refused, *_ = os.fsdecode(read(f"{build}/answer.txt")).split("\n")
    answer = {"state": state, "version": version, "targets": targets.split(";") if targets else [], "said": said}
    answer["refused"] = refused.split(";") if refused else []
    if state == "found":
        answer |= _usage(build, f"{api}/reply")
        answer["state"] = "refused" if answer["refused"] else state
    inputs = _reply(f"{api}/reply", "cmakeFiles-v1")["inputs"]
    return answer | {"files": [item["path"] for item in inputs if item.get("isExternal") and not item.get("isCMake")]}


def _reply(folder: str, kind: str) -> Any:
    (path,) = glob.glob(f"{glob.escape(folder)}/{kind}-*.json")
    return json.loads(read(path))


def _usage(build: str, replies: str) -> dict[str, Any]:
    """The probe has each program twice: with the package, and without."""
    used, plain = (
        {part: _reply(replies, f"target-{kind}_{part}") for part in ("compile", "link")} for kind in ("used", "plain")
    )
    plain_groups, groups = _groups_of_the_probe(plain["compile"]), _groups_of_the_probe(used["compile"])
    languages = {}
    for language, group in groups.items():
        baseline = _compile(plain_groups[language])
        usage = {key: _without(words, baseline[key]) for key, words in _compile(group).items()}
        # A precompiled header means that it is included first. CMake gives none to CUDA sources.
        for header in _evaluated(build, "PRECOMPILE_HEADERS", language) if language != "CUDA" else ():
            usage["flags"] += ("-include", header.strip('<>"'))
        languages[_LANGUAGES[language]] = usage
    ninja = os.fsdecode(read(f"{build}/build.ninja"))
    return {
        "languages": languages,
        "link": _without(*(_words(program["link"]["link"].get("commandFragments", [])) for program in (used, plain))),
        "link_depends": _evaluated(build, "LINK_DEPENDS", "CXX"),
        "device_link": _without(_device_link_flags(ninja, "used"), _device_link_flags(ninja, "plain")),
        **_files(used["compile"], groups, os.path.dirname(build)),
    }


def _groups_of_the_probe(program: Any) -> dict[str, Any]:
    """Returns the settings of the probe's own source in each language."""
    indexes = (source["compileGroupIndex"] for source in program["sources"] if source["path"] in _OWN_SOURCES)
    return {group["language"]: group for group in (program["compileGroups"][index] for index in indexes)}


def _files(program: Any, groups: dict[str, Any], probe_folder: str) -> dict[str, list[str]]:
    """Sorts the files that the package adds to a program into `sources`, `object_files` and `refused`."""
    files: dict[str, list[str]] = {"sources": [], "object_files": [], "refused": []}
    for source in (source for source in program["sources"] if source["path"] not in _OWN_SOURCES):
        path = os.path.normpath(os.path.join(probe_folder, source["path"]))
        name, language = os.path.basename(path), LANGUAGE_BY_EXTENSION.get(os.path.splitext(path)[1])
        group = program["compileGroups"][source["compileGroupIndex"]] if "compileGroupIndex" in source else None
        if is_within(path, probe_folder) or not os.path.exists(path):
            if not name.endswith(".rule"):
                files["refused"].append(f"INTERFACE_SOURCES with {name}, which CMake would have to generate")
        elif name.endswith((".o", ".obj")):
            files["object_files"].append(path)
        elif group and (group not in groups.values() or _LANGUAGES.get(group["language"]) != language):
            files["refused"].append(f"INTERFACE_SOURCES with {name}, which has a language or settings of its own")
        elif group or (language and language.upper() not in groups):
            files["sources"].append(path)  # Without a group, the probe merely lacks its language.
    return files


def _evaluated(build: str, name: str, language: str) -> list[str]:
    """Returns the entries of a property that the File API lacks, as the probe wrote them down."""
    return [entry for entry in os.fsdecode(read(f"{build}/{name}-{language}.txt")).split(";") if entry]


def _compile(group: Any) -> dict[str, list[str]]:
    includes, fragments = group.get("includes", []), group.get("compileCommandFragments", [])
    # A fragment without a backtrace is CMake's own. Its -fPIE would spoil a shared library, and -fPIC serves both.
    by_cmake = (word.replace("-fPIE", "-fPIC") for word in _words(f for f in fragments if "backtrace" not in f))
    return {
        "include_roots": [item["path"] for item in includes if item.get("isSystem")],
        "defines": [item["define"] for item in group.get("defines", [])],
        "flags": [
            *(f"-I{item['path']}" for item in includes if not item.get("isSystem")),
            *(word for word in by_cmake if not word.startswith("-std=")),
            *_words(fragment for fragment in fragments if "backtrace" in fragment),
        ],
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
