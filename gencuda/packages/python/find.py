"""Chooses the provider for a Python package, and is that of those which are little more than headers."""

import os

from gencuda.packages import pkg_config
from gencuda.packages.provider import Missing, Package, Query
from gencuda.packages.python.environment import installed_version, package_folder, published_folders, python_headers
from gencuda.packages.python.torch import describe_torch
from gencuda.toolchain.toolchain import Toolchain

_INCLUDE_FOLDERS = {"pybind11": ("include",), "nanobind": ("include",), "numpy": ("_core/include", "core/include")}


def find(toolchain: Toolchain, query: Query) -> Package | Missing | None:
    """None if nothing says that the name is a Python package's."""
    watcher, name = toolchain.machine.watcher, query.name
    if toolchain.is_cross:  # Even the headers of this Python describe this machine, and the others all need those.
        is_pythons = name in ("python", "torch", *_INCLUDE_FOLDERS)
        return Missing(f"gencuda's Python is for this machine, not for {toolchain.platform}") if is_pythons else None
    if name == "python":
        return python_headers(watcher)
    if name != "torch" and name not in _INCLUDE_FOLDERS:
        folder = published_folders(watcher, "pkg_config").get(name)
        return pkg_config.find(toolchain, name, folder) if folder else None
    if not (folder := package_folder(watcher, name)):
        return Missing(f"pip install {name}, or for an isolated build, add it to `requires` in pyproject.toml")
    package = describe_torch(toolchain, folder, query) if name == "torch" else _headers(name, folder)
    if isinstance(package, Missing):
        return package
    if isinstance(python := python_headers(watcher), Missing):
        return python._replace(problem=f"needs Python's headers, and Python {python.problem}")
    return package._replace(include_roots=(*package.include_roots, *python.include_roots))


def _headers(name: str, folder: str) -> Package:
    roots = tuple(filter(os.path.isdir, (f"{folder}/{below}" for below in _INCLUDE_FOLDERS[name])))
    package = Package(installed_version(name), roots)
    if name != "nanobind":
        return package
    flags = ("-DNB_BUILD", "-fno-strict-aliasing", "-fvisibility=hidden")
    source, roots = f"{folder}/src/nb_combined.cpp", (f"{folder}/ext/robin_map/include",)
    return package._replace(least_std="17", source=source, source_roots=roots, source_flags=flags)
