"""The folders that may hold NVIDIA's libraries."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.packages.libraries import SYSTEM_FOLDERS
from gencuda.toolchain.toolchain import Toolchain
from gencuda.toolchain.toolkit import Toolkit, wheel_folders


class Place(NamedTuple):
    libraries: str
    headers: str = ""
    """Empty where the compiler finds them anyway."""
    is_wheel: bool = False
    is_system: bool = False


def places(toolchain: Toolchain) -> Iterator[Place]:
    """Yields the places in the order of search, one at a time, since most searches end at the first."""
    toolkit = toolchain.require_toolkit()
    yield from (Place(folder, is_system=folder in SYSTEM_FOLDERS) for folder in toolkit.library_folders)
    for prefix in _prefixes(toolkit):
        yield from (Place(f"{prefix}/{name}", f"{prefix}/include") for name in ("lib64", "lib"))
    # Wheels for another processor lie in no environment. The recorded variable finds them when Ninja configures again.
    entries = (toolchain.machine.getenv("PYTHONPATH") or "").split(os.pathsep) if toolchain.is_cross else []
    foreign = (os.path.abspath(f"{entry}/nvidia") for entry in entries if entry)
    # nvcc may come from the wheels of another Python.
    for folder in dict.fromkeys(filter(None, (toolkit.wheel_folder, *foreign, *wheel_folders()))):
        for wheel in toolchain.machine.watcher.listing(folder).folders:
            yield Place(f"{folder}/{wheel}/lib", f"{folder}/{wheel}/include", is_wheel=True)
    system = toolchain.compilers.library_folders if toolchain.is_cross else SYSTEM_FOLDERS
    yield from (Place(folder, is_system=True) for folder in system)


def _prefixes(toolkit: Toolkit) -> Iterator[str]:
    """Parts of the installation of which nvcc says nothing."""
    top = os.path.dirname(toolkit.nvcc_folder)
    yield f"{top}/extras/CUPTI"
    if toolkit.conda_environment:
        yield top
    # The HPC SDK has cuda/13.0, math_libs/13.0 and comm_libs/13.0.
    sdk, kind, release = top.rsplit("/", 2) if top.count("/") > 1 else ("", "", "")
    if kind == "cuda":
        yield f"{sdk}/math_libs/{release}"
        yield from (f"{sdk}/comm_libs/{release}/{name}" for name in ("nccl", "nvshmem"))
