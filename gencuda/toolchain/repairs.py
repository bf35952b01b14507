"""Supplies, inside the build folder, what a toolkit laid out from NVIDIA's wheels lacks."""

from __future__ import annotations

import os
import re

from gencuda.toolchain.toolkit import Toolkit
from gencuda.watch import Watcher


def driver_stub_source(watcher: Watcher, toolkit: Toolkit) -> str:
    """C for a library to link against in place of the driver's: every function that its headers declare."""
    names: set[str] = set()
    for root in toolkit.include_roots:
        for header in watcher.listing(root).files:
            if re.fullmatch(r"cuda([A-Z]\w*)?\.h", header) and "Typedefs" not in header:
                with open(f"{root}/{header}", errors="replace") as file:
                    text = file.read()
                names.update(re.findall(r"CUDAAPI\s+(cu[A-Z]\w*)\s*\(", text))
                for stream, name in re.findall(r"#\s*define\s+cu[A-Z]\w*\s+(?:__CUDA_API_(\w+)\()?(cu[A-Z]\w*)", text):
                    names.update([name, f"{name}_{stream.lower()}"] if stream else [name])
    # 34 is CUDA_ERROR_STUB_LIBRARY, which is what NVIDIA's stub returns.
    return "".join(f"int {name}(void) {{ return 34; }}\n" for name in sorted(names))


def links_for_lto(toolkit: Toolkit) -> dict[str, str]:
    """A tree of links whose `bin/nvcc` finds libnvvm where nvlink expects it; empty if the toolkit's does."""
    root = toolkit.root
    if os.path.exists(f"{root}/nvvm/lib64/libnvvm.so"):
        return {}
    found = [
        f"{folder}/{name}"
        for folder in toolkit.library_folders
        for name in sorted(os.listdir(folder))
        if name.startswith("libnvvm.so")
    ]
    if not found:
        return {}
    # `bin` must be a real folder, or `bin/..` would lead back to the toolkit.
    names = [name for name in os.listdir(root) if name not in ("bin", "nvvm")]
    names += [f"{folder}/{name}" for folder in ("bin", "nvvm") for name in os.listdir(f"{root}/{folder}")]
    return {name: f"{root}/{name}" for name in sorted(names) if name != "nvvm/lib64"} | {
        "nvvm/lib64/libnvvm.so": found[0]
    }
