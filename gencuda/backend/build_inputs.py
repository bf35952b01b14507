"""Finds the project's files that a build reads, without building, so that an sdist can hold them."""

import functools
import os
import re
from collections.abc import Iterable, Iterator

from gencuda.disk.files import read
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.watch import Watcher
from gencuda.graph.build import build_graph
from gencuda.manifest.request import Request
from gencuda.resolve.exporting.relocation import in_environment
from gencuda.resolve.exporting.shipping import Shipping
from gencuda.resolve.project import resolve_project
from gencuda.resolve.resolved import Target
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.toolchain.machine import Machine

_INCLUDED = re.compile(rb'[#%.][ \t]*(?:include|include_next|incbin|embed)[ \t]*["<]([^">\n\0]+)')
_PATH_IN_A_FLAG = re.compile(r"(?:-I|-L|-isystem|-iquote|-idirafter|-include|@)?([^,=]+)")


def build_inputs(folder: str, request: Request, shipping: Shipping) -> tuple[set[str], list[str]]:
    """Returns those files, and the names of the extension modules.

    Headers are followed by the text of `#include` lines, so those of every `#if` branch count.
    """
    layout = Layout.of(folder, None)
    project = resolve_project(layout, request, Machine(Watcher()), lambda _: None)
    others = [layout.build, f"{folder}/.git", *(fetched.folder for fetched in project.fetched)]

    @functools.cache
    def is_own(path: str) -> bool:
        is_foreign = in_environment(path, folder) or any(is_within(path, other) for other in others)
        return is_within(path, folder) and not is_foreign

    def own(paths: Iterable[str]) -> set[str]:
        return set(filter(is_own, {os.path.normpath(os.path.join(folder, path)) for path in paths}))

    edges = [edge for section in build_graph(project, layout).sections for edge in section.edges]
    mentioned = own(path for target in project.targets for path in _in_settings(target))
    roots = list(filter(os.path.isdir, mentioned))
    data = [copy for target in project.targets for copy in target.data]
    inputs = own(path for edge in edges for path in (*edge.inputs, *edge.implicit)) - {copy.source for copy in data}

    def included_by(path: str) -> Iterable[str]:
        names, folders = map(os.fsdecode, _INCLUDED.findall(read(path))), (os.path.dirname(path), *roots)
        headers = (os.path.normpath(os.path.join(root, name)) for name in names for root in folders)
        return filter(is_own, filter(os.path.isfile, headers))

    found = set(dependencies_first(filter(os.path.isfile, inputs | mentioned | own(project.inputs)), included_by))
    found |= own(copy.source for copy in data if not copy.named or shipping.allows(copy.source, copy.named))
    return found, [target.extension.module for target in project.targets if target.extension]


def _in_settings(target: Target) -> Iterator[str]:
    """Yields a target's include roots and first headers, and each part of its flags that may be a path."""
    flags = list(target.link.flags) if target.link else []
    for settings in {source.settings for source in target.sources}:
        paths = (*settings.include_roots, *settings.system_include_roots, settings.first_header)
        yield from (path.value for path in paths if path)
        flags += (flag for words in settings.flags.values() for flag in words)
    yield from (path for flag in flags for path in _PATH_IN_A_FLAG.findall(flag.value))
