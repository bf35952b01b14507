"""Works out what a program outside the build must link to use one of its libraries."""

from __future__ import annotations

import os
from typing import NamedTuple

from gencuda.resolve.layers import Layer
from gencuda.resolve.libraries import external_libraries
from gencuda.resolve.merge import merged_flags, unique
from gencuda.resolve.runtimes import runtime_kind, runtime_libraries
from gencuda.resolve.units import Closure, Unit
from gencuda.toolchain.libraries import Library


class Usage(NamedTuple):
    layers: list[Layer]
    """The public settings of the library and of its public dependencies."""
    built: list[Unit]
    external: list[Library]
    """What follows the built libraries on a link line."""
    has_rdc: bool


def usage_of(unit: Unit) -> Usage:
    layers = [layer for part in unique([*unit.exposed, unit]) for layer in part.public_layers]
    closure = Closure.of([unit])
    # Stands for the user's program: it has no code, and sees only what is public.
    parts = [Unit(unit.outline, [], [], [], layers, [], []), *closure.static_parts]
    libraries, folders = external_libraries(parts)
    settings = [source.settings for part in closure.static_parts for source in part.sources]
    has_rdc = any(item.rdc for item in settings)
    flags = (*(flag.value for flag in merged_flags(layers, "link")), *(f"-L{folder}" for folder in folders))
    external = [
        Library(arguments=flags),
        *libraries,
        *runtime_libraries(unit, runtime_kind(unit, parts, None), has_rdc),
    ]
    if any(item.language in ("cuda", "cxx") for item in settings):
        is_darwin = unit.outline.scope.toolchain.spec.os == "darwin"
        external.append(Library(arguments=("-lc++",) if is_darwin else ("-lstdc++", "-lm")))
    return Usage(layers, closure.libraries, external, has_rdc)


def libraries_to_link(unit: Unit) -> tuple[Library, ...]:
    """For a program that links the library where it was built."""
    usage = usage_of(unit)
    built = [
        Library(
            part.symlink or part.artifacts[0],
            run_paths=(os.path.dirname(part.artifacts[0]),) * (part.type == "shared_library"),
        )
        for part in usage.built
    ]
    stub = unit.outline.scope.driver_stub_path
    return (*built, *(Library(linkable_name(stub)) if item.file == stub else item for item in usage.external))


def linkable_name(driver_stub: str) -> str:
    """Cargo puts link folders on the loader's path, so there the stub must not go by the driver's own name."""
    return os.path.join(os.path.dirname(driver_stub), "link", "libcuda.so")
