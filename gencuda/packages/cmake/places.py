"""Where CMake looks for a package, and so which files decide whether it finds one."""

import os
import sys
from collections.abc import Iterator

from gencuda.packages.python.environment import published_folders, site_folders
from gencuda.toolchain.machine import PKG_CONFIG_VARIABLES, Machine
from gencuda.toolchain.toolchain import Toolchain

_SYSTEM_PREFIXES = ("/usr/local", "/usr", "/opt")


def variables_of(name: str) -> tuple[str, ...]:
    """The environment variables that steer the search for a package, its own first."""
    return (*_prefix_variables(name), "CMAKE_TOOLCHAIN_FILE", *PKG_CONFIG_VARIABLES)


def _prefix_variables(name: str) -> list[str]:
    return list(dict.fromkeys((f"{name}_ROOT", f"{name.upper()}_ROOT", f"{name}_DIR", "CMAKE_PREFIX_PATH")))


def prefixes(toolchain: Toolchain, name: str) -> list[str]:
    """Lists the prefixes to search before the system's. A cross build leaves out environments."""
    getenv = toolchain.machine.getenv
    named = (getenv(variable) or "" for variable in _prefix_variables(name))
    found = [entry for value in named for entry in value.replace(";", ":").split(":")]
    if toolchain.spec.runs_here and not toolchain.is_cross:
        is_environment = sys.prefix != sys.base_prefix or os.path.isdir(f"{sys.prefix}/conda-meta")
        found += (getenv("CONDA_PREFIX") or "", sys.prefix if is_environment else "", *site_folders())
        found += _published_cmake_folders(toolchain.machine)
    if toolchain.toolkit:
        found += (toolchain.toolkit.root, toolchain.toolkit.conda_environment)
    return list(dict.fromkeys(os.path.abspath(entry) for entry in found if entry))


def _published_cmake_folders(machine: Machine) -> list[str]:
    """Reading the entry points is slow, so they are kept until the environment changes."""
    sites = site_folders()
    if (folders := machine.answers.recall(question := ["cmake entry points", sites])) is None:
        groups = (published_folders(machine.watcher, group) for group in ("cmake.root", "cmake.prefix"))
        machine.answers.keep(question, folders := [folder for group in groups for folder in group.values()], sites)
    return list(folders)


def could_hold(toolchain: Toolchain, name: str, *, is_missing: bool) -> Iterator[str]:
    """Paths that appear or change when the package is installed somewhere. A folder changes with its entries."""
    names = dict.fromkeys((name, name.lower()))
    shelves = ("lib", "lib64", f"lib/{toolchain.spec.cpu}-linux-gnu", "share")
    for prefix in (*prefixes(toolchain, name), *_SYSTEM_PREFIXES):
        yield from (f"{prefix}/{entry}" for entry in ("cmake", f"{name}Config.cmake", f"{name.lower()}-config.cmake"))
        for shelf in ("", *shelves):
            places = ("cmake", *names, *(f"cmake/{own}" for own in names))
            yield from (os.path.join(prefix, shelf, place) for place in places)
        # A package's folder may have a version in its name, and one of CMake's own modules may look for bare headers.
        yield from (f"{prefix}/{shelf}" for shelf in (*shelves, *(["include"] if is_missing else [])))
