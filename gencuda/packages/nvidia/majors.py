"""Tells which major version of CUDA a library from outside the toolkit was made for."""

import os
import re
from collections.abc import Iterator

from gencuda.device import elf
from gencuda.packages.libraries import files_of
from gencuda.packages.nvidia import catalogue
from gencuda.packages.nvidia.places import Place
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.toolchain import Toolchain

_DPKG_FIELDS = "${Package} ${Version} ${source:Package} ${source:Version}"
_NUMBERED_AS_CUDA = (
    r"lib(?:cudart|cublas|cublasLt|nvblas|nvrtc|nvrtc-builtins|nvJitLink|nvfatbin|nvjpeg|npp\w+|cupti)\.so\.(\d\d)\b"
)
_NUMBERED_OTHERWISE = {
    ("cufft", "10"): {11},
    ("cufft", "11"): {12},
    ("cufft", "12"): {13},
    ("cusolver", "11"): {11, 12},
    ("cusolver", "12"): {13},
    ("cusparse", "11"): {11},
}


def other_major(toolchain: Toolchain, place: Place, path: str) -> str:
    """Returns the CUDA version that the library is for, if that is not the toolkit's."""
    if not (place.is_wheel or place.is_system) or os.path.basename(path).startswith("libnvidia-ml."):
        return ""
    major = toolchain.require_toolkit().major
    evidence = _of_wheel if place.is_wheel else _of_system
    for majors in evidence(toolchain.machine, place, path):
        if majors and major not in majors:
            return " or ".join(map(str, sorted(majors)))
        if majors == {major}:
            break
    return ""


def needed_libraries_of(path: str) -> list[str]:
    """Returns nothing for a file that is not ELF, such as an archive or a stub that is yet to be built."""
    try:
        return [os.fsdecode(name) for name in elf.needed_libraries(elf.mapped(path))]
    except (OSError, ValueError, elf.DamagedError):
        return []


# Each of the following gives the versions that one sign allows, the surest sign first. An empty set says nothing.


def _of_wheel(machine: Machine, place: Place, path: str) -> Iterator[set[int]]:
    site, _, wheel, _ = place.libraries.rsplit("/", 3)
    if found := re.fullmatch(r"cu(\d+)", wheel):
        yield {int(found[1])}
    yield from _of_names(path)
    # nvidia-cudnn-cu12 and nvidia-cudnn-cu13 fill the same folder, so the later one has replaced the earlier's files.
    pattern = rf"nvidia_{re.escape(wheel)}_cu(\d\d)-.*\.dist-info"
    records = [found for name in machine.watcher.listing(site).folders if (found := re.fullmatch(pattern, name))]
    if records:
        yield {int(max(records, key=lambda found: os.path.getmtime(f"{site}/{found[0]}"))[1])}
    if catalogue.is_in_toolkit(_name(path)):
        yield {11, 12}  # Since then, the toolkit's wheels share one folder.


def _of_system(machine: Machine, place: Place, path: str) -> Iterator[set[int]]:
    yield from _of_names(path)
    if catalogue.is_in_toolkit(_name(path)):
        for runtime in files_of(machine.watcher, "cudart", place.libraries):
            if runtime.endswith(".so"):  # It marks the toolkit that the system's other libraries belong to.
                yield from _of_names(runtime)
    package = _system_package(machine, os.path.realpath(path))
    yield {int(number) for number in re.findall(r"cuda(?:-|-toolkit )?(\d\d)\b", package)}


def _of_names(path: str) -> Iterator[set[int]]:
    """The library's own file names, then those of the libraries that it loads."""
    linked = os.readlink(path) if os.path.islink(path) else path
    for name in map(os.path.basename, (path, linked, os.path.realpath(path), *needed_libraries_of(path))):
        if found := re.match(_NUMBERED_AS_CUDA, name):
            yield {int(found[1])}
        elif found := re.match(r"lib(\w+)\.so\.(\d+)", name):
            yield _NUMBERED_OTHERWISE.get((found[1].replace("cufftw", "cufft"), found[2]), set())


def _name(path: str) -> str:
    return os.path.basename(path).removeprefix("lib").partition(".")[0]


def _system_package(machine: Machine, path: str) -> str:
    """Returns the name and version of the package that owns a file, such as `nccl 2.21.5-1+cuda12.4`."""
    if dpkg := machine.which("dpkg-query"):
        owner = machine.run([dpkg, "--search", path]).stdout.partition(": ")[0]
        return machine.run([dpkg, "--show", f"--showformat={_DPKG_FIELDS}", owner]).stdout if owner else ""
    rpm = machine.which("rpm")
    answer = machine.run([rpm, "--query", "--file", path]) if rpm else None
    return answer.stdout if answer and answer.ok else ""
