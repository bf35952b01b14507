"""Lets nvcc do LTO links with a toolkit that keeps libnvvm elsewhere, as NVIDIA's wheels and Debian do.

nvlink loads `lib64/libnvvm.so` from beside the folder of libdevice, which only the file `nvcc.profile` beside nvcc can
name. So such links run a symlink to nvcc that has a profile of our own.
"""

import glob
import os

from gencuda.toolchain.toolkit import Toolkit

_LIBNVVM = "lib64/libnvvm.so"


def links_for_lto(toolkit: Toolkit, folder: str) -> dict[str, str]:
    """By path, the symlinks to make below the folder; none if the toolkit's own nvcc will do."""
    nvvm = os.path.dirname(toolkit.libdevice)
    if os.path.exists(f"{nvvm}/{_LIBNVVM}"):
        return {}
    places = (f"{nvvm}/lib64", *toolkit.tool_library_folders)
    found = [path for place in places for path in sorted(glob.glob(f"{glob.escape(place)}/libnvvm.so*"))]
    if not found:
        return {}
    return {
        f"{folder}/lto/bin/nvcc": f"{toolkit.nvcc_folder}/nvcc",
        f"{folder}/lto/bin/crt": f"{toolkit.nvcc_folder}/crt",
        f"{folder}/lto/nvvm/libdevice": toolkit.libdevice,
        f"{folder}/lto/nvvm/{_LIBNVVM}": found[0],
    }


def profile_for_lto(toolkit: Toolkit) -> str:
    """Library folders are left to the command line."""
    includes = " ".join(f'"-I{root}"' for root in toolkit.include_roots)
    return f"NVVMIR_LIBRARY_DIR = $(_HERE_)/../nvvm/libdevice\nPATH += {toolkit.programs}:\nINCLUDES += {includes}\n"
