"""How targets are tested and installed: decided at configure, kept in the build folder, and used later."""

from collections.abc import Mapping
from typing import NamedTuple

from gencuda.disk.layout import SCHEME

# Stand for folders on the user's machine. No real argument holds a NUL.
PREFIX = "\0prefix\0"
TOOLKIT = "\0toolkit\0"

STANDARD_TOOLKIT = "/usr/local/cuda"
"""Where a toolkit is expected by what cannot search for one: a run path, or a pkg-config file."""

RUNTIME_FOLDER = f"{SCHEME.libraries}/gencuda/cuda-"
"""With the version, holds a copy of the CUDA runtime, so that what is installed does not need this toolkit."""


ALL_GPUS = -1


class Test(NamedTuple):
    """Most fields are the manifest's keys of those names."""

    name: str
    """Empty for a target's only test."""
    command: tuple[str, ...]
    """Empty for the target's own program."""
    args: tuple[str, ...]
    env: Mapping[str, str]
    folder: str
    timeout: float
    labels: tuple[str, ...]
    gpu: bool
    gpus: int
    """How many it needs to itself, or ALL_GPUS."""
    may_use_a_gpu: bool
    """Also true of a test that has CUDA code and does not say."""
    alone: bool
    locks: tuple[str, ...]
    after: tuple[str, ...]
    needs: tuple[str, ...]
    cleans_up: bool
    is_disabled: bool
    is_googletest: bool
    fails: bool
    ignores_status: bool
    skip_status: int | None
    matches: tuple[str, ...]
    must_not_match: tuple[str, ...]
    skip_matches: tuple[str, ...]


class Interface(NamedTuple):
    """What a program outside this build needs to use an installed library. Any text may hold PREFIX or TOOLKIT."""

    language: str
    """`c` if it is written in nothing else, or `cxx`."""
    include_roots: tuple[str, ...]
    defines: tuple[str, ...]
    flags: Mapping[str, tuple[str, ...]]
    """By key of `flags`. `c` and `cxx` hold the host's too; `cuda` holds those, ptxas's and the defines."""
    libraries: tuple[str, ...]
    """In link order: a path, an argument, or the name of a pkg-config package."""
    whole_archives: tuple[str, ...]
    """Those of `libraries` whose every object must be linked."""
    cyclic_archives: tuple[str, ...]
    """Those that need each other, and so must be searched as a group."""
    std: str
    """The oldest C++ standard that its headers work with, as in 20; empty if any will do."""
    packages: Mapping[str, bool]
    """The pkg-config packages that it needs, and whether its users need their headers."""
    cuda_version: str
    """As in 13.0; empty if its users need nothing of CUDA."""
    cmake_name: str
    cmake_package: str
    """The imported target's name, and the path of the package's file. Each is empty for the default."""


class Installation(NamedTuple):
    """Destinations are relative to the prefix."""

    files: tuple[tuple[str, str], ...]
    symlinks: tuple[tuple[str, str], ...]
    header_roots: tuple[str, ...]
    interface: Interface | None
    project: str
    """The root manifest's folder."""
    screened: Mapping[str, str]
    """The files and header roots that `Shipping` must judge at the time of installing, each with its named path."""
