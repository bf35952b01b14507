"""MPI, as its compiler wrapper describes it."""

import os
import re

from gencuda.packages.arguments import joined
from gencuda.packages.provider import Missing, Package, from_arguments, split_arguments
from gencuda.toolchain.cross import is_for_another_cpu, triple_of
from gencuda.toolchain.toolchain import Toolchain


def find(toolchain: Toolchain, _: str) -> Package | Missing:
    machine = toolchain.machine
    home = machine.getenv("MPI_HOME")
    wrapper = machine.which(f"{home}/bin/mpicxx" if home else "mpicxx")
    if not wrapper or not (answer := machine.run([wrapper, "-show"])).ok:
        return Missing("install an MPI, and put its mpicxx on PATH or set MPI_HOME")
    machine.watcher.file(wrapper)
    if toolchain.is_cross and not is_for_another_cpu(triple_of(machine, wrapper)):
        return Missing(f"{wrapper} is for this machine; set MPI_HOME to an MPI for {toolchain.platform}")
    arguments = joined(split_arguments(answer.stdout)[1:], ("-I", "-isystem", "-D"))
    link = [word for word in arguments if not word.startswith(("-I", "-isystem", "-D"))]
    compile_flags = [word for word in arguments if word.startswith(("-I", "-isystem", "-D", "-pthread"))]
    macros = machine.run([wrapper, "-include", "mpi.h", "-E", "-dM", "-x", "c", os.devnull]).stdout
    version = ".".join(found[1] for part in ("", "SUB") if (found := re.search(rf" MPI_{part}VERSION (\d+)", macros)))
    return from_arguments(toolchain, version, compile_flags, link)
