"""Works out what a program outside the build must link to use one of its libraries."""

import os
from dataclasses import replace
from typing import NamedTuple

from gencuda.packages import cuda
from gencuda.packages.arguments import joined
from gencuda.packages.libraries import Library
from gencuda.packages.provider import libraries_named
from gencuda.packages.stubs import driver_stub_path, linkable_name
from gencuda.resolve.linking.libraries import external_libraries
from gencuda.resolve.linking.runtimes import choose_cudart
from gencuda.resolve.resolved import Target
from gencuda.resolve.settings.link_order import split_link_flags
from gencuda.resolve.settings.merge import Layer, merged_flags, unique
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.resolve.targets.dependencies import Closure, whole_archives
from gencuda.toolchain.toolchain import Toolchain
from gencuda.toolchain.toolkit import holds_stubs

_WHOLE, _NO_LONGER_WHOLE = "-Wl,--whole-archive", "-Wl,--no-whole-archive"
_INSTRUMENTS = ("-fsanitize=", "--coverage")
"""Code that was built with one of these needs its runtime in every program."""


class Usage(NamedTuple):
    layers: tuple[Layer, ...]
    """The public settings of the library and of its public dependencies."""
    built: list[Target]
    link_flags: tuple[str, ...]
    external: list[Library]
    """What follows the built libraries on a link line."""
    static_parts: list[Target]
    whole: list[Target]
    """Those of `built` whose every object must be linked."""


def usage_of(target: Target, toolchain: Toolchain) -> Usage:
    layers = tuple(layer for part in (*target.passed_on, target) for layer in part.public_layers)
    closure = Closure.of([target])
    # The user's program has no code, and sees only what is public.
    parts = [replace(target, sources=(), layers=layers), *closure.static_parts]
    libraries, folders = external_libraries(parts, toolchain)
    settings = [source.settings for part in closure.static_parts for source in part.sources]
    has_rdc = any(item.rdc for item in settings)
    cudart = choose_cudart(target, parts, toolchain, False)
    folders = unique((*folders, *_folders_in_use(closure.static_parts, libraries, toolchain)))
    flags = (*_link_flags(target, closure, layers), *(f"-L{folder}" for folder in folders))
    external = [*libraries, *cuda.runtime(toolchain, cudart, has_rdc)]
    # The linker wants to see what a shared library needs, and a machine that builds may have no driver.
    external += [stub for stub in _stubs_needed(target, toolchain) if stub not in external]
    if any(item.language in ("cuda", "cxx") for item in settings):
        external.append(Library(arguments=("-lc++",) if target.spec.os == "darwin" else ("-lstdc++", "-lm")))
    return Usage(layers, closure.libraries, flags, external, closure.static_parts, whole_archives([target]))


def _link_flags(target: Target, closure: Closure, layers: tuple[Layer, ...]) -> list[str]:
    """Returns the link flags that a program in the build would get, with the public ones of every archive."""
    seen = {target, *target.passed_on}
    hidden = [layer for part in closure.static_parts if part not in seen for layer in part.public_layers]
    flags = [flag.value for flag in merged_flags([*hidden, *layers], "link")]
    own = (flag.value for part in closure.libraries for flag in merged_flags(part.layers, "link"))
    return joined([*flags, *unique(flag for flag in own if flag.startswith(_INSTRUMENTS) and flag not in flags)])


def _folders_in_use(parts: list[Target], libraries: list[Library], toolchain: Toolchain) -> list[str]:
    """Returns the folders in which the build finds these libraries through link flags that are not public."""
    private = (layer for part in parts for layer in part.layers if layer not in part.public_layers)
    first, last = (
        joined(flag.value for flag in part) for part in split_link_flags(merged_flags(list(private), "link"))
    )
    named = [word for library in libraries for word in library.arguments if word.startswith(("-l", "-L"))]
    before, after = ([word for word in words if word.startswith("-L")] for words in (first, last))
    found = (os.path.dirname(item.file) for item in libraries_named(toolchain, [*before, *named, *after]).values())
    folders = {os.path.abspath(word[2:]) for word in (*before, *after)}
    return [folder for folder in found if folder in folders]


def _stubs_needed(target: Target, toolchain: Toolchain) -> list[Library]:
    reached, driver = dependencies_first([target], lambda dep: dep.deps), driver_stub_path(toolchain)
    linked = (item for dep in reached if dep.link and dep.kind.is_shared_library for item in dep.link.libraries)
    return unique(item for item in linked if item.file == driver or holds_stubs(os.path.dirname(item.file)))


def libraries_to_link(target: Target, toolchain: Toolchain, *, is_merged: bool) -> tuple[Library, ...]:
    """Returns what a program links to use the library in place. A merged one holds the archives that it needs."""
    usage, stub = usage_of(target, toolchain), driver_stub_path(toolchain)
    # The whole ones come first, so that any of the others can serve them.
    built = [Library(arguments=(_WHOLE, part.artifacts[0], _NO_LONGER_WHOLE)) for part in usage.whole]
    built += (
        Library(part.products[0], run_paths=(os.path.dirname(part.artifacts[0]),) if part.kind.is_linked else ())
        for part in usage.built
        if part not in usage.whole and (part is target or part.kind.is_linked or not is_merged)
    )
    external = (Library(linkable_name(stub)) if item.file == stub else item for item in usage.external)
    return (*built, Library(arguments=usage.link_flags), *external)
