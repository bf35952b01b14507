"""Chooses the provider for an entry of `packages`."""

import os

from gencuda.disk.layout import is_within
from gencuda.errors import Notice
from gencuda.packages import cuda, mpi, parallel, pkg_config
from gencuda.packages.provider import Missing, Package, Query, file_for_this_machine
from gencuda.packages.python.find import find as find_in_python
from gencuda.toolchain.toolchain import Toolchain

_BY_NAME = {"threads": parallel.threads, "openmp": parallel.openmp, "mpi": mpi.find}


def find_package(toolchain: Toolchain, query: Query) -> Package | Missing:
    package = _first_found(toolchain, query)
    if isinstance(package, Package) and (path := file_for_this_machine(toolchain, package.libraries)):
        hint = "put one for that platform first on PKG_CONFIG_PATH or CMAKE_PREFIX_PATH"
        return Missing(hint, f"has {path}, which is made for this machine and not for {toolchain.platform}")
    return package


def _first_found(toolchain: Toolchain, query: Query) -> Package | Missing:
    name = query.name
    if query.via:
        return _from_cmake(toolchain, query) if query.via == "cmake" else pkg_config.find(toolchain, name)
    if provider := cuda.find if name.startswith("cuda::") else _BY_NAME.get(name.lower()):
        return provider(toolchain, name)
    if query.stable or query.half_operators:  # No other source could honour these.
        return find_in_python(toolchain, query) or Missing("")
    hints = []
    first = (find_in_python, _from_pkg_config) if query.prefers_python else (_from_pkg_config, find_in_python)
    for source in (*first, _from_cmake):
        answer = source(toolchain, query)
        if isinstance(answer, Package) or (answer and not answer.is_absent):
            return answer
        hints += [answer.hint] if answer else []
    return Missing("; ".join(hints))


def _from_pkg_config(toolchain: Toolchain, query: Query) -> Package | Missing | None:
    answer, name = pkg_config.find(toolchain, query.name), query.name
    if isinstance(answer, Package) and isinstance(found := answer.libraries[0], pkg_config.PackageLibrary):
        getenv = toolchain.machine.getenv
        prefixes = (entry for key in ("CMAKE_PREFIX_PATH", "CONDA_PREFIX") for entry in (getenv(key) or "").split(":"))
        for prefix in filter(None, prefixes):
            places = (f"{prefix}/{shelf}/cmake/{name}" for shelf in ("lib", "lib64", "share"))
            if any(map(os.path.isdir, places)) and not is_within(found.folder, os.path.realpath(prefix)):
                message = f"package '{name}' is version {answer.version} from {found.folder}, but {prefix} has one too"
                hint = f"write {{name: {name}, via: cmake}} for that one, or via: pkg-config for this"
                toolchain.report(Notice("warning", message, hint=hint))
    return answer


def _from_cmake(toolchain: Toolchain, query: Query) -> Package | Missing:
    from gencuda.packages.cmake.find import find

    return find(toolchain, query)
