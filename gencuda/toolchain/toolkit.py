"""What is known of a CUDA toolkit once it has been probed."""

import os
import sys
from typing import NamedTuple

from gencuda.device.arch import Arch
from gencuda.manifest.versions import numbers

SHIM_HEADERS = ("curand_mtgp32_kernel.h", "texture_fetch_functions.h")
"""clang's CUDA wrapper includes these, and a toolkit may lack them."""


class Host(NamedTuple):
    compiler: str
    header: str = ""
    """The toolkit's header that refuses a compiler which it does not support."""
    objection: str = ""
    """What that header says against this one, if anything."""


class Toolkit(NamedTuple):
    nvcc: str
    files: tuple[str, ...]
    """The programs that a compile runs, as far as a configure can tell."""
    version: str
    root: str
    nvcc_folder: str
    """Of nvcc itself, behind any wrapper script."""
    programs: str
    """The folder of fatbinary, ptxas and nvlink."""
    libdevice: str
    clang_root: str
    include_roots: tuple[str, ...]
    library_folders: tuple[str, ...]
    """In a cross build, these leave out the folders that hold this machine's runtime."""
    arches: frozenset[Arch]
    has_random_seed: bool
    has_split_compile: bool
    has_fast_compile: bool
    host: Host
    is_cross: bool = False
    tool_library_folders: tuple[str, ...] = ()
    """Where the libraries that its own programs load may lie."""

    @property
    def major(self) -> int:
        return numbers(self.version)[0]

    @property
    def conda_environment(self) -> str:
        """Returns the conda environment that the toolkit is installed in, if any."""
        top = os.path.dirname(self.nvcc_folder)
        return top if os.path.isdir(f"{top}/conda-meta") else ""

    @property
    def wheel_folder(self) -> str:
        """The `nvidia` folder that it lies in, if it came from wheels."""
        folder = os.path.dirname(self.root)
        return folder if folder.endswith("-packages/nvidia") else ""

    def clang_flags(self, shim_folder: str) -> tuple[str, ...]:
        """Returns the flags with which clangd parses CUDA. Any arch will do, since only the host side is parsed."""
        return (
            *("-xcuda", f"--cuda-path={self.clang_root}", "--cuda-gpu-arch=sm_80", "--cuda-host-only", "-nocudalib"),
            *("--no-cuda-version-check", "-Wno-unknown-cuda-version", "-Qunused-arguments"),
            *(word for root in self.include_roots for word in ("-isystem", root)),
            *("-idirafter", shim_folder),
        )


def holds_stubs(folder: str) -> bool:
    return folder.endswith("/stubs")


def wheel_folders() -> list[str]:
    """The `nvidia` folders into which NVIDIA's wheels install, for this Python."""
    return [folder for entry in sys.path if entry and os.path.isdir(folder := os.path.abspath(f"{entry}/nvidia"))]
