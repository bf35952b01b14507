"""Chooses the compiler to which nvcc hands the host side of a source."""

import os
import re
from collections.abc import Sequence

from gencuda.toolchain.compilers import Compilers, installed_compilers
from gencuda.toolchain.machine import Answer, Machine
from gencuda.toolchain.toolkit import Host


def choose_host(machine: Machine, compilers: Compilers, include_roots: Sequence[str], nvcc_folder: str) -> Host:
    """A compiler that someone named stays. The default gives way to one that the toolkit supports."""
    compiler = compilers.for_nvcc
    header = next(filter(os.path.exists, (f"{root}/crt/host_config.h" for root in include_roots)), "")
    if not header:
        return Host(compiler)
    complaint = _preprocess(machine, compiler, header).stderr
    found = re.search(r"error:.*?-- (unsupported.*?)\s*(?:The nvcc flag|$)", complaint, re.MULTILINE)
    if found and not compilers.is_named and (other := supported_compiler(machine, header, nvcc_folder)):
        return Host(other, header)
    return Host(compiler, header, found[1] if found else "")


def supported_compiler(machine: Machine, header: str, nvcc_folder: str) -> str | None:
    """conda installs one beside nvcc."""
    installed = installed_compilers(machine, [nvcc_folder])
    return next((compiler for compiler in installed if _preprocess(machine, compiler, header).ok), None)


def _preprocess(machine: Machine, compiler: str, header: str) -> Answer:
    root = os.path.dirname(os.path.dirname(header))
    return machine.run([compiler, "-E", "-x", "c++", "-D__CUDACC__", "-D__NVCC__", "-I", root, header])
