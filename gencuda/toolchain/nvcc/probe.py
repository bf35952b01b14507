"""Asks nvcc where its toolkit is and what it supports."""

import contextlib
import glob
import os
import re
import shutil
from collections.abc import Callable, Iterator

from gencuda.device.arch import Arch
from gencuda.errors import ToolError
from gencuda.manifest.versions import numbers
from gencuda.toolchain.compilers import Compilers
from gencuda.toolchain.cross import is_for_this_machine
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.nvcc.find import HOW_TO_GET_NVCC, is_sccache
from gencuda.toolchain.nvcc.host_flags import UNKNOWN_TO_THE_FRONT_END, cxx_standard, standard_arguments
from gencuda.toolchain.nvcc.hosts import choose_host
from gencuda.toolchain.options import Option
from gencuda.toolchain.toolkit import Toolkit, holds_stubs, wheel_folders

_SYSTEM_INCLUDE = "/usr/include"
_IN_EVERY_NVCC = ("-std=c++03", "-std=c++11", "-std=c++14", "-std=c++17", "-std=c++20")


def _version(banner: str) -> str:
    found = re.search(r"release [0-9.]+, V([0-9.]+)", banner)
    return found[1] if found else ""


def probe_toolkit(machine: Machine, nvcc: str, compilers: Compilers, *, is_cross: bool = False) -> Toolkit:
    compiler = compilers.for_nvcc
    probes = [
        machine.start([nvcc, *arguments])
        for arguments in (["--version"], ["--help"], ["--list-gpu-code"], _dry_run_arguments(compiler))
    ]
    if compilers.for_nvcc == compilers.cxx:
        with contextlib.suppress(ToolError):  # Asked while nvcc answers. Whoever needs it reports a failure.
            _ = compilers.description
    banner, manual, codes, dry_run = (probe.answer() for probe in probes)
    version = _version(banner.stdout)
    if not version:
        raise ToolError(f"{nvcc} is not nvcc: `--version` names no CUDA release", hint=HOW_TO_GET_NVCC)
    if numbers(version) < (12, 0):
        raise ToolError(f"{nvcc} is CUDA {version}, and gencuda needs 12.0 or later", hint=HOW_TO_GET_NVCC)
    variables = dict(re.findall(r"^#\$ (\w+)=(.*)$", dry_run.stderr, re.MULTILINE))
    if not dry_run.ok or "_HERE_" not in variables:
        complaint = "\n".join(line for line in dry_run.stderr.splitlines() if not line.startswith("#$"))
        raise ToolError(f"{nvcc} does not work with the host compiler {compiler}\n{complaint}".rstrip())

    here = os.path.realpath(variables["_HERE_"])
    root = os.path.realpath(variables.get("TOP") or f"{here}/..")
    programs = _folder_of("fatbinary", here, variables.get("PATH", ""))
    cicc_folder = _folder_of("cicc", variables.get("CICC_PATH", f"{root}/nvvm/bin"), variables.get("PATH", ""))
    # For another processor nvcc names folders that may not be installed, and the headers are the same for all.
    headers = (f"{root}/include", f"{root}/include/cccl")
    includes = _folders(variables.get("INCLUDES", "") + variables.get("SYSTEM_INCLUDES", ""), *headers)
    listed = {int(number) for number in re.findall(r"sm_([0-9]+)", codes.stdout)}
    # --list-gpu-code omits the suffixed forms.
    suffixed = {Arch(int(number), suffix) for number, suffix in re.findall(r"'sm_([0-9]+)([af])'", manual.stdout)}
    host = choose_host(machine, compilers, (*includes, _SYSTEM_INCLUDE), here)
    parts = [nvcc, f"{here}/nvcc", f"{programs}/ptxas", f"{cicc_folder}/cicc", host.compiler]
    # NVIDIA's wheels ship `lib`, though their nvcc searches `lib64`.
    libraries = _folders(variables.get("LIBRARIES", ""), f"{root}/lib64", f"{root}/lib")
    libraries = tuple(folder for folder in libraries if not holds_stubs(folder))
    native = tuple(folder for folder in libraries if not is_cross or _holds_this_machines_runtime(folder))
    return Toolkit(
        nvcc=nvcc,
        files=machine.watcher.files(parts),
        version=version,
        root=root,
        nvcc_folder=here,
        programs=programs,
        libdevice=os.path.realpath(variables.get("NVVMIR_LIBRARY_DIR", f"{root}/nvvm/libdevice")),
        clang_root=_clang_root(root),
        include_roots=tuple(folder for folder in includes if folder != _SYSTEM_INCLUDE),
        library_folders=tuple(folder for folder in libraries if not (is_cross and folder in native)),
        arches=frozenset({Arch(number) for number in listed} | {arch for arch in suffixed if arch.number in listed}),
        has_random_seed="--frandom-seed" in manual.stdout,
        has_split_compile="--split-compile" in manual.stdout,
        has_fast_compile="--Ofast-compile" in manual.stdout,
        host=host,
        is_cross=is_cross,
        tool_library_folders=native,
    )


def _holds_this_machines_runtime(folder: str) -> bool:
    return any(map(is_for_this_machine, glob.glob(f"{glob.escape(folder)}/libcudart*")))


def other_toolkits(machine: Machine, chosen: Toolkit | None) -> Iterator[tuple[str, str]]:
    """Yields the version and the nvcc of each toolkit on this machine but the chosen one."""
    folders = [*os.get_exec_path(), *(f"{folder}/cu13/bin" for folder in wheel_folders())]
    folders += sorted(glob.glob("/usr/local/cuda*/bin") + glob.glob("/opt/cuda*/bin"))
    folders += sorted(glob.glob("/opt/nvidia/hpc_sdk/*/*/cuda/*/bin"))
    seen = {os.path.realpath(path) for path in (chosen.nvcc, f"{chosen.nvcc_folder}/nvcc")} if chosen else set()
    for nvcc in filter(None, (shutil.which("nvcc", path=folder) for folder in folders)):
        if os.path.realpath(nvcc) not in seen and not is_sccache(machine, nvcc):
            seen.add(os.path.realpath(nvcc))
            if version := _version(machine.run([nvcc, "--version"]).stdout):
                yield version, nvcc


def arches_meant_by(machine: Machine, toolkit: Toolkit, keyword: str) -> list[int]:
    command = [toolkit.nvcc, *([f"-arch={keyword}"] if keyword else []), *_dry_run_arguments(toolkit.host.compiler)]
    return [int(number) for number in re.findall(r"ptxas .*-arch=sm_([0-9]+)", machine.run(command).stderr)]


def takes_host_flag(machine: Machine, toolkit: Toolkit, option: Option, warn: Callable[[str], None]) -> bool:
    if UNKNOWN_TO_THE_FRONT_END.fullmatch(option.name):
        warn("is unknown to nvcc, so CUDA and C++ sources may disagree on types and constants")
    standard = cxx_standard(option)
    if not standard or (flag := standard_arguments(standard)[0]) in _IN_EVERY_NVCC:
        return True
    if not (is_known := machine.ask_once((toolkit.nvcc, flag, *_dry_run_arguments(toolkit.host.compiler))).ok):
        warn(f"is left out for CUDA sources: CUDA {toolkit.version} does not know that standard")
    return is_known


def _dry_run_arguments(host_compiler: str) -> list[str]:
    return ["--dryrun", "-ccbin", host_compiler, "-c", "probe.cu"]


def _folder_of(program: str, usual: str, nvcc_path: str) -> str:
    """nvcc finds its helpers on a PATH of its own, and Debian keeps some in /usr/bin."""
    found = shutil.which(program, path=os.pathsep.join((usual, nvcc_path)))
    return os.path.realpath(os.path.dirname(found) if found else usual)


def _clang_root(root: str) -> str:
    """clang knows a toolkit by its `include` folder. Debian's has none, and comes with a stand-in beside it."""
    stand_in = f"{os.path.dirname(root)}/cuda"
    return stand_in if not os.path.isdir(f"{root}/include") and os.path.isdir(f"{stand_in}/include") else root


def _folders(options: str, *extra: str) -> tuple[str, ...]:
    named = re.findall(r'"(?:-[IL])?(/[^"]*)"', options) or re.findall(r"-[IL](/\S*)", options)
    return tuple(dict.fromkeys(os.path.realpath(folder) for folder in (*named, *extra) if os.path.isdir(folder)))
