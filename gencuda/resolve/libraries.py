"""Finds and orders the libraries of a link that the project does not build."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from gencuda.resolve.merge import unique
from gencuda.resolve.units import Unit
from gencuda.toolchain.libraries import Library, left_to_the_linker, search


def external_libraries(parts: Sequence[Unit]) -> tuple[list[Library], list[str]]:
    """Each library where it is needed last, and the folders to search."""
    folders = unique(folder for part in parts for folder in _library_folders(part))
    ordered: dict[tuple[Library, int], None] = {}
    for part in parts:
        for layer in reversed(part.layers):
            # A library repeated within one list is meant: that is how archives that need each other link.
            repeats: Counter[Library] = Counter()
            for entry in layer.libs:
                library = (
                    entry
                    if isinstance(entry, Library)
                    else _by_name(part, entry.value, [*_library_folders(part), *folders])
                )
                repeats[library] += 1
                ordered.pop((library, repeats[library]), None)
                ordered[library, repeats[library]] = None
    return [library for library, _ in ordered], folders


def _library_folders(unit: Unit) -> list[str]:
    return [folder for layer in reversed(unit.layers) for folder in layer.lib_dirs]


def _by_name(unit: Unit, name: str, folders: list[str]) -> Library:
    watcher, compilers = unit.outline.scope.context.machine.watcher, unit.outline.scope.toolchain.compilers
    return search(watcher, name, folders) or left_to_the_linker(watcher, name, compilers.library_folders)
