"""Decides whether nvcc or clang compiles CUDA, and who names the nvcc that stands for the toolkit."""

import os
from typing import NamedTuple

from gencuda.errors import Text
from gencuda.manifest.request import Request
from gencuda.toolchain.compilers import Named
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec

CUDA_COMPILERS = ("nvcc", "clang")


class CudaChoice(NamedTuple):
    clang: Named | None
    nvcc: list[tuple[str, str | None]]
    """Each who may have named one, and the name; the first that has decides."""


def choose_cuda_compiler(machine: Machine, request: Request, spec: Spec) -> CudaChoice:
    """The first to name anything decides. If that is clang, the first nvcc that anyone names gives the toolkit."""
    toolchain = f"toolchain '{spec.name}'"
    written = [
        (toolchain, "cuda_compiler", spec.cuda_compiler),
        (toolchain, "nvcc", spec.nvcc),
        ("--cuda-compiler", "cuda_compiler", Text(request.cuda_compiler or "")),
        ("--nvcc", "nvcc", Text(request.nvcc or "")),
        ("CUDACXX", "", Text(machine.getenv("CUDACXX") or "")),
    ]
    given = [(source, key, text) for source, key, text in written if text and text.value]
    clang, nvccs = None, list[tuple[str, str | None]]()
    for rank, (source, key, text) in enumerate(given):
        if key != "nvcc" and _is_clang(machine, text.value):
            clang = Named(source, text) if rank == 0 else clang
        elif (key, text.value) != ("cuda_compiler", "nvcc"):  # That names a kind of compiler, and no program.
            nvccs.append((source, text.value))
    return CudaChoice(clang, nvccs)


def _is_clang(machine: Machine, name: str) -> bool:
    """Decides by the name, or else by what the program says, since it may be a wrapper."""
    file = os.path.basename(name)
    if "clang" in file or "nvcc" in file:
        return "nvcc" not in file
    return bool((path := machine.which(name)) and "clang version" in machine.ask_once((path, "--version")).stdout)
