"""Decides whether nvcc or clang compiles CUDA, and who names the nvcc that stands for the toolkit."""

import os
from typing import NamedTuple

from gencuda.errors import Text
from gencuda.manifest.request import Request
from gencuda.toolchain.compilers import Named
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec

CUDA_COMPILERS = ("nvcc", "clang")


class _Written(NamedTuple):
    source: str
    text: Text | None
    role: str
    """What it may name: only an `nvcc`; a `program` of either kind; or a `kind or program`, where `nvcc` means any."""


class CudaChoice(NamedTuple):
    clang: Named | None
    nvcc: list[tuple[str, str | None]]
    """Each who may have named one, and the name; the first that has decides."""


def choose_cuda_compiler(machine: Machine, request: Request, spec: Spec) -> CudaChoice:
    """The first to name anything decides. If that is clang, the first nvcc that anyone names gives the toolkit."""
    toolchain = f"toolchain '{spec.name}'"
    written = [
        _Written(toolchain, spec.cuda_compiler, "kind or program"),
        _Written(toolchain, spec.nvcc, "nvcc"),
        _Written("--cuda-compiler", Text(request.cuda_compiler or ""), "kind or program"),
        _Written("--nvcc", Text(request.nvcc or ""), "nvcc"),
        _Written("CUDACXX", Text(machine.getenv("CUDACXX") or ""), "program"),
    ]
    clang, nvccs = None, list[tuple[str, str | None]]()
    for rank, (source, text, role) in enumerate(entry for entry in written if entry.text and entry.text.value):
        assert text
        if role != "nvcc" and _is_clang(machine, text.value):
            clang = Named(source, text) if rank == 0 else clang
        elif (role, text.value) != ("kind or program", "nvcc"):
            nvccs.append((source, text.value))
    return CudaChoice(clang, nvccs)


def _is_clang(machine: Machine, name: str) -> bool:
    """By its name, or else by what it says, since it may be a wrapper."""
    file = os.path.basename(name)
    if "clang" in file or "nvcc" in file:
        return "nvcc" not in file
    return bool((path := machine.which(name)) and "clang version" in machine.ask_once((path, "--version")).stdout)
