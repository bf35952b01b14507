"""Configures a private copy of the project, in a folder of our own."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gencuda.disk.files import write_if_changed
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.errors import ToolError, UsageError
from gencuda.importing.cmake.private_copy import PrivateCopy
from gencuda.importing.cmake.trace import read_trace, variables_worked_out
from gencuda.manifest.versions import numbers
from gencuda.toolchain.machine import FLAG_VARIABLES
from gencuda.toolchain.ninja_program import find_ninja
from gencuda.toolchain.toolkit import Toolkit

TRACE = "CMakeFiles/gencuda-trace.json"
_OLDEST = (3, 24)
_INCLUDES = "CMAKE_PROJECT_TOP_LEVEL_INCLUDES"
_TOOL_VARIABLES = ("CC", "CXX", "CUDACXX", "CUDAHOSTCXX")
"""These are not redirected into the copy, since a compiler needs the files around it."""


def find_cmake() -> str:
    hint = "install CMake 3.24 or later, as with `pip install cmake`"
    found = [shutil.which("cmake"), shutil.which("cmake", path=os.path.dirname(sys.executable))]
    for cmake in filter(None, found):
        banner = subprocess.run([cmake, "--version"], capture_output=True, text=True, check=False).stdout
        if numbers("".join(banner.split()[2:3])) >= _OLDEST:
            return cmake
    raise ToolError("the CMake here is too old" if any(found) else "cannot find cmake", hint=hint)


def variables_in(arguments: Sequence[str]) -> dict[str, str]:
    """Returns the variables that CMake's arguments set."""
    joined = (
        before + word if before == "-D" else word for before, word in zip(["", *arguments], arguments, strict=False)
    )
    return {found[1]: found[2] for word in joined if (found := re.fullmatch(r"-D([^:=]+)(?::\w+)?=(.*)", word))}


class Run(NamedTuple):
    """What the runs of CMake for one import share. Each learns from those before it."""

    source: str
    arguments: list[str]
    toolkit: Toolkit | None
    time: int
    """All runs take this for the time, so that they do not differ in it."""
    named: set[str]
    """The further paths that the copy must hold."""
    watched: set[str]
    """The variables whose values must show in the trace."""


def configure_with_cmake(run: Run, build: str, build_type: str) -> PrivateCopy:
    """The copy is made beside `build`. If CMake looks for something that it lacks, both are made again with that."""
    source, arguments, named = run.source, run.arguments, run.named
    refused = ("-B", "-S", "-G", "--trace", "-P")
    if taken := next((word for word in arguments if word.startswith(refused)), None):
        raise UsageError(f"CMake cannot be given {taken}: import chooses its folders and its generator itself")
    cmake, scratch = find_cmake(), os.path.dirname(build)
    arguments = [part for word in arguments for part in (("-C", word[2:]) if re.match("-C.", word) else (word,))]
    while True:
        try:
            copy = PrivateCopy(f"{scratch}/copy", source, named)
        except OSError as error:
            hint = "CMake works on a copy of the project; TMPDIR chooses its place"
            raise ToolError(f"cannot copy the project for CMake: {error.strerror}", hint=hint) from None
        here, redirected = copy.root + os.getcwd(), list(map(copy.to_copy, arguments))
        os.makedirs(here, exist_ok=True)
        done = _run(
            cmake, copy, here, ["-S", copy.root + source, *redirected, f"-DCMAKE_BUILD_TYPE={build_type}"], build, run
        )
        calls = read_trace(f"{build}/{TRACE}", os.path.basename(scratch))
        words = {(call.folder, word) for call in calls for word in call.arguments}
        words.update((here, word) for word in redirected)
        words.update(("/", copy.to_copy(value)) for value in os.environ.values())
        if not (lacking := copy.lacks(set(_paths_in(words)))):
            break
        named |= lacking
        for folder in (copy.root, build):
            shutil.rmtree(folder)
    if done.returncode or not os.path.exists(f"{build}/build.ninja"):
        said = copy.to_original(os.fsdecode(done.stderr.strip() or done.stdout.strip())).replace(build, "<build>")
        hint = "arguments for CMake go after --, as in: gencuda import cmake -- -DWITH_CUDA=ON"
        errors = [message for message in re.split(r"(?m)^(?=CMake )", said) if message.startswith("CMake Error")]
        raise ToolError(f"CMake failed, and says:\n{''.join(errors).strip() or said}", hint=hint)
    own = (call for call in read_trace(f"{build}/{TRACE}") if call.file.startswith(scratch))
    run.watched.update(name for call in own for name in variables_worked_out(call))
    return copy


def _paths_in(words: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each word comes with the folder that it starts from. It may be a path, or a script or flag that holds some."""
    for folder, word in words:
        pieces = (piece for piece in re.split(r"""[\s<>:;=,"']""", word) if "/" in piece)
        names = (word, word.partition("=")[2], *pieces)
        yield from (os.path.join(folder, name) for name in names if re.fullmatch(r"[^\0\n]{1,1024}", name))


def _run(
    cmake: str, copy: PrivateCopy, folder: str, arguments: list[str], build: str, run: Run
) -> subprocess.CompletedProcess[bytes]:
    for name in ("codemodel-v2", "toolchains-v1", "cache-v2"):
        write_if_changed(f"{build}/.cmake/api/v1/query/{name}", "")
    write_if_changed(f"{build}/{TRACE}", "")
    # gencuda reads the flags in the environment itself, whenever it configures.
    environment = {name: copy.to_copy(value) for name, value in os.environ.items() if name not in FLAG_VARIABLES}
    environment |= {name: os.environ[name] for name in _TOOL_VARIABLES if name in os.environ}
    environment.setdefault("SOURCE_DATE_EPOCH", str(run.time))
    environment["GENCUDA_WATCHED"] = ";".join(sorted(run.watched))
    if toolkit := run.toolkit:
        environment.setdefault("CUDACXX", toolkit.nvcc)
    if toolkit and toolkit.wheel_folder:  # That nvcc does not find its own libraries.
        environment["LIBRARY_PATH"] = os.pathsep.join(toolkit.library_folders)
    includes = filter(None, (variables_in(arguments).get(_INCLUDES), f"{TEMPLATE_FOLDER}/properties.cmake"))
    command = [cmake, f"-DCMAKE_MAKE_PROGRAM={find_ninja()}", "-DCMAKE_CXX_SCAN_FOR_MODULES=OFF", *arguments]
    command += ["-B", build, "-GNinja", f"-D{_INCLUDES}={';'.join(includes)}"]
    command += ["--trace-expand", "--trace-format=json-v1", f"--trace-redirect={build}/{TRACE}"]
    return copy.run(command, folder, environment)
