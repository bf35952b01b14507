"""Threads and OpenMP, which come with the compiler."""

import os
import re

from gencuda.packages.provider import Missing, Package, from_arguments
from gencuda.toolchain.toolchain import Toolchain


def threads(toolchain: Toolchain, _: str) -> Package:
    return from_arguments(toolchain, "", ["-pthread"], ["-pthread"])


def openmp(toolchain: Toolchain, _: str) -> Package | Missing:
    cxx = toolchain.compilers.cxx
    answer = toolchain.machine.run([cxx, "-fopenmp", "-include", "omp.h", "-E", "-dM", "-x", "c++", os.devnull])
    found = re.search(r"#define _OPENMP (\d+)", answer.stdout)
    if not answer.ok or not found:
        return Missing(f"{cxx} has no OpenMP; install its libgomp or libomp")
    return from_arguments(toolchain, found[1], ["-fopenmp"], ["-fopenmp"])
