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
    """A toolchain comes before the flags, and those before CUDACXX. At each level, `nvcc` alone means nvcc."""
    own, variable = f"toolchain '{spec.name}'", machine.getenv("CUDACXX")
    levels = [
        (own, spec.cuda_compiler, own, spec.nvcc.value if spec.nvcc else None),
        ("--cuda-compiler", Text(request.cuda_compiler or ""), "--nvcc", request.nvcc),
        ("CUDACXX", Text(variable or ""), "", None),
    ]
    clang, is_decided, for_nvcc = None, False, list[tuple[str, str | None]]()
    for source, compiler, nvccs_source, nvcc in levels:
        name = compiler.value if compiler else ""
        if compiler and name and _is_clang(machine, name):
            clang = clang if is_decided else Named(source, compiler)
        elif name != "nvcc" or source == "CUDACXX":
            for_nvcc.append((source, name))
        for_nvcc.append((nvccs_source, nvcc))
        is_decided = is_decided or bool(name or nvcc)
    return CudaChoice(clang, for_nvcc)


def _is_clang(machine: Machine, name: str) -> bool:
    """By its name, or else by what it says, since it may be a wrapper."""
    file = os.path.basename(name)
    if "clang" in file or "nvcc" in file:
        return "nvcc" not in file
    return bool((path := machine.which(name)) and "clang version" in machine.ask_once((path, "--version")).stdout)
