"""Finds the clang that compiles CUDA, and points it at the host compiler's libraries."""

import os
import re
from typing import NamedTuple

from gencuda.errors import ToolError
from gencuda.manifest.versions import numbers
from gencuda.toolchain.compilers import Compilers, Named, installed_compilers, require_tool
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.toolkit import Toolkit

_OLDEST = 22
_HOW_TO_GET = f"install clang {_OLDEST} or later, such as Debian's clang-22 or conda-forge's clangxx; or use nvcc"


class Installation(NamedTuple):
    path: str
    files: tuple[str, ...]
    """These take in the toolkit and the host compiler too."""
    version: str
    arguments: tuple[str, ...]
    """Those that every command starts with."""


def _version(machine: Machine, program: str) -> str:
    found = re.search(r"clang version ([0-9.]+)", machine.ask_once((program, "--version")).stdout)
    return found[1] if found else ""


def find_clang(machine: Machine, named: Named) -> tuple[str, str]:
    """Returns clang's path and version. Plain `clang` means any on PATH that is new enough."""
    name, position = named.program.value, named.program.position
    if name == "clang":
        names = ("clang++", "clang", *map(os.path.basename, installed_compilers(machine)))
        paths = list(filter(None, (machine.which(other) for other in names if "clang" in other)))
        name = next((path for path in paths if numbers(_version(machine, path)) >= (_OLDEST,)), [*paths, name][0])
    path = require_tool(machine, name, f"the CUDA compiler named by {named.source}", _HOW_TO_GET, position)
    if not (version := _version(machine, path)):
        raise ToolError(f"{path} is neither nvcc nor clang, going by its `--version`", position, _HOW_TO_GET)
    if numbers(version) < (_OLDEST,):
        raise ToolError(f"{path} is clang {version}, and CUDA sources need {_OLDEST} or later", position, _HOW_TO_GET)
    return path, version


def probe_clang(machine: Machine, named: Named, toolkit: Toolkit, compilers: Compilers) -> Installation:
    """clang takes the target and C++ library of the host compiler that was chosen for CUDA, as nvcc would."""
    path, version = find_clang(machine, named)
    host = compilers.for_nvcc
    probes = [machine.start([host, flag]) for flag in ("-dumpmachine", "-print-file-name=crtbegin.o", "-print-sysroot")]
    target, start_file, sysroot = (probe.answer().stdout.strip() for probe in probes)
    arguments = ["--no-default-config", f"--target={target}", f"--cuda-path={toolkit.clang_root}"]
    arguments += [f"--gcc-install-dir={os.path.realpath(os.path.dirname(start_file))}"] if "/" in start_file else []
    arguments += [f"--sysroot={sysroot}"] if sysroot.strip("/") else []
    files = (*machine.watcher.files([path, host]), *toolkit.files)
    return Installation(path, files, version, (*arguments, "-Wno-unknown-cuda-version"))
