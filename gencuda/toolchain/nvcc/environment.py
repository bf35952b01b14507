"""Turns the variables that nvcc would read behind Ninja's back into arguments."""

from typing import NamedTuple

from gencuda.errors import Text
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.options import NVCC, arguments_of


class NvccEnvironment(NamedTuple):
    prepend: tuple[str, ...]
    append: tuple[str, ...]
    host_compiler: tuple[str, str] | None
    """The variable that names one, and the name."""


def read_nvcc_environment(machine: Machine) -> NvccEnvironment:
    named = machine.getenv("NVCC_CCBIN")
    host_compiler = ("NVCC_CCBIN", named) if named else None
    kept: dict[str, tuple[str, ...]] = {}
    # Of CUDAFLAGS only the host compiler is taken here: the rest is merged with a manifest's flags.
    for variable in ("NVCC_PREPEND_FLAGS", "CUDAFLAGS", "NVCC_APPEND_FLAGS"):
        options = list(NVCC.read(map(Text, machine.words(variable))))
        for option in options:
            if option.name == "-ccbin":
                host_compiler = (variable, option.value or "")
        kept[variable] = tuple(arguments_of(option for option in options if option.name != "-ccbin"))
    return NvccEnvironment(kept["NVCC_PREPEND_FLAGS"], kept["NVCC_APPEND_FLAGS"], host_compiler)
