"""Configures the project in a folder of our own."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence

from gencuda.disk.files import write_if_changed
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.errors import ToolError, UsageError
from gencuda.manifest.versions import numbers
from gencuda.toolchain.machine import FLAG_VARIABLES
from gencuda.toolchain.ninja_program import find_ninja
from gencuda.toolchain.toolkit import Toolkit

TRACE = "CMakeFiles/gencuda-trace.json"
_OLDEST = (3, 24)
_INCLUDES = "CMAKE_PROJECT_TOP_LEVEL_INCLUDES"


def find_cmake() -> str:
    hint = "install CMake 3.24 or later, as with `pip install cmake`"
    found = [shutil.which("cmake"), shutil.which("cmake", path=os.path.dirname(sys.executable))]
    for cmake in filter(None, found):
        banner = subprocess.run([cmake, "--version"], capture_output=True, text=True, check=False).stdout
        if numbers("".join(banner.split()[2:3])) >= _OLDEST:
            return cmake
    raise ToolError("the CMake here is too old" if any(found) else "cannot find cmake", hint=hint)


def variables_in(arguments: Sequence[str]) -> dict[str, str]:
    """Those that CMake's arguments set."""
    joined = (
        before + word if before == "-D" else word for before, word in zip(["", *arguments], arguments, strict=False)
    )
    return {found[1]: found[2] for word in joined if (found := re.fullmatch(r"-D([^:=]+)(?::\w+)?=(.*)", word))}


def configure_with_cmake(
    cmake: str, source: str, build: str, arguments: Sequence[str], toolkit: Toolkit | None
) -> None:
    if taken := next((word for word in arguments if word.startswith(("-B", "-S", "-G", "--trace", "-P"))), None):
        raise UsageError(f"CMake cannot be given {taken}: import chooses its folders and its generator itself")
    for name in ("codemodel-v2", "toolchains-v1", "cache-v2"):
        write_if_changed(f"{build}/.cmake/api/v1/query/{name}", "")
    write_if_changed(f"{build}/{TRACE}", "")
    # gencuda reads the flags in the environment itself, whenever it configures.
    environment = {name: value for name, value in os.environ.items() if name not in FLAG_VARIABLES}
    environment.setdefault("CMAKE_BUILD_TYPE", "Release")
    if toolkit:
        environment.setdefault("CUDACXX", toolkit.nvcc.path)
    if toolkit and toolkit.wheel_folder:  # That nvcc does not find its own libraries.
        environment["LIBRARY_PATH"] = os.pathsep.join(toolkit.library_folders)
    includes = filter(None, (variables_in(arguments).get(_INCLUDES), f"{TEMPLATE_FOLDER}/properties.cmake"))
    command = [cmake, f"-DCMAKE_MAKE_PROGRAM={find_ninja()}", "-DCMAKE_CXX_SCAN_FOR_MODULES=OFF", *arguments]
    command += ["-S", source, "-B", build, "-GNinja", f"-D{_INCLUDES}={';'.join(includes)}"]
    command += ["--trace-expand", "--trace-format=json-v1", f"--trace-redirect={build}/{TRACE}"]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode or not os.path.exists(f"{build}/build.ninja"):
        said = os.fsdecode(done.stderr.strip() or done.stdout.strip())
        hint = "arguments for CMake go after --, as in: gencuda import cmake -- -DWITH_CUDA=ON"
        errors = [message for message in re.split(r"(?m)^(?=CMake )", said) if message.startswith("CMake Error")]
        raise ToolError(f"CMake failed, and says:\n{''.join(errors).strip() or said}", hint=hint)
