"""What configure tells the steps. It stays out of their commands, so that a new cache or pool rebuilds nothing."""

import enum
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gencuda.actions.traces import FOCUS_VARIABLE

SETTINGS_FILE, SNAPSHOT_FILE = "settings.json", "snapshot-2.json"
"""Both lie in the build's state folder. The snapshot is the trace of the last configure."""

ENTRY_OBJECT = "__python/entry.c.o"
"""This object of gencuda's gives a Python extension an entry point, if it has none of its own."""

SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH", "NASMENV")
"""Compilers read these by themselves, so a build sets them as configure found them."""
NVCC_VARIABLES = (
    *("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"),
    *("INCLUDES", "SYSTEM_INCLUDES", "LIBRARIES", "CUDAFE_FLAGS", "PTXAS_FLAGS"),
)
"""nvcc reads these by itself, so a build unsets them. The first three become arguments."""


class Kind(enum.Enum):
    """The kinds of step. A command in build.ninja names one by its value."""

    TOOL = "tool"
    LINK = "link"
    LINK_EXTENSION = "link-extension"
    GENERATE = "generate"
    PRECOMPILE = "precompile"
    GCC = "compile"
    NASM = "compile-nasm"
    CLANG = "compile-clang"
    NVCC = "compile-nvcc"
    NVCC_IN_STAGES = "compile-staged"
    NVCC_TOOL = "tool-nvcc"
    CHECK_FOCUS = "check-focus"

    @property
    def is_compile(self) -> bool:
        return self in (Kind.GCC, Kind.CLANG, Kind.NVCC, Kind.NVCC_IN_STAGES)

    @property
    def makes_device_code(self) -> bool:
        return self in (Kind.CLANG, Kind.NVCC, Kind.NVCC_IN_STAGES, Kind.NVCC_TOOL)

    @property
    def keeps_an_equal_output(self) -> bool:
        """Whether the step leaves its output alone if the bytes would not change, so that Ninja stops there."""
        return self in (Kind.GENERATE, Kind.NVCC_IN_STAGES)


class BuildSettings(NamedTuple):
    variables: Mapping[str, str | None]
    """Compilers read these unseen by Ninja, so they get them as configure found them. None is unset."""
    writer: str = ""
    """Says which gencuda configured which project."""
    cache: str = ""
    """`off`, a folder or a URL. It is empty for the default."""
    cache_is_fixed: bool = False
    """Otherwise the variable overrides it, as Ninja's shell has it."""
    remote_flags: Mapping[str, str] = {}
    remote_variables: Mapping[str, str] = {}
    """Both are by the variable's name. Ninja's shell overrides the second."""
    memory: int = 0
    pools: Mapping[str, int] = {}
    pool_of: Mapping[str, str] = {}
    """For each output that is built in a pool, the pool's name."""
    focus: Sequence[str] = ()
    focused_files: Sequence[str] = ()
    """Under a focus, these are the outputs of all CUDA compiles."""
    questions: Sequence[str] = ()
    """What nearly every build will ask its compilers. The check asks at once, while it looks at the files."""

    @property
    def traced_variables(self) -> dict[str, str | None]:
        return {**self.variables, FOCUS_VARIABLE: "\n".join(self.focus)}
