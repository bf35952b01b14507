"""Chooses the provider for an entry of `packages`."""

from gencuda.packages import cuda, mpi, parallel, pkg_config
from gencuda.packages.provider import Missing, Package, Provider, Query
from gencuda.toolchain.toolchain import Toolchain

_BY_NAME: dict[str, Provider] = {"threads": parallel.threads, "openmp": parallel.openmp, "mpi": mpi.find}


def find_package(toolchain: Toolchain, query: Query) -> Package | Missing:
    name = query.name
    if query.via:
        return _from_cmake(toolchain, query) if query.via == "cmake" else pkg_config.find(toolchain, name)
    if provider := cuda.find if name.startswith("cuda::") else _BY_NAME.get(name.lower()):
        return provider(toolchain, name)
    first = pkg_config.find(toolchain, name)
    if isinstance(first, Package):
        return first
    second = _from_cmake(toolchain, query)
    return Missing(f"{first.hint}; {second.hint}") if isinstance(second, Missing) and second.is_absent else second


def _from_cmake(toolchain: Toolchain, query: Query) -> Package | Missing:
    from gencuda.packages.cmake.find import find

    return find(toolchain, query)
