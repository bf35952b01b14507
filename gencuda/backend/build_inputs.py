"""Finds the project's files that a build reads, without building, so that an sdist can hold them."""

import functools
import os
import re
from collections.abc import Iterable, Iterator

from gencuda.disk.files import read
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.watch import Watcher
from gencuda.errors import Text
from gencuda.graph.build import build_graph
from gencuda.manifest.request import Request
from gencuda.resolve.exporting.relocation import in_environment
from gencuda.resolve.exporting.shipping import Shipping
from gencuda.resolve.project import resolve_project
from gencuda.resolve.resolved import Project, Target
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.toolchain.machine import Machine

_INCLUDED = re.compile(
    rb'(?:[#%.][ \t]*(?:include|include_next|incbin|embed)|__has_include\w*[ \t]*\()[ \t]*["<]([^">\n\0]+)'
)
_PATH_IN_A_FLAG = re.compile(r"(?:-I|-L|-isystem|-iquote|-idirafter|-include|@)?([^,=]+)")


def build_inputs(folder: str, request: Request, shipping: Shipping) -> tuple[set[str], list[str]]:
    """Returns the project's files that the build reads, and the names of the extension modules.

    Headers are followed by the text of `#include` lines, so those of every `#if` branch count. Files beyond the
    folder count where the project reaches them by a relative path, which would lead nowhere from an sdist.
    """
    layout = Layout.of(folder, None)
    project = resolve_project(layout, request, Machine(Watcher()), lambda _: None)
    others = [layout.build, f"{folder}/.git", *(fetched.folder for fetched in project.fetched)]

    tops = [folder, project.root, *_reached_by_climbing(project)]

    @functools.cache
    def is_own(path: str) -> bool:
        top = next((top for top in tops if is_within(path, top)), None)
        return bool(top) and not in_environment(path, top or "") and not any(is_within(path, other) for other in others)

    def own(paths: Iterable[str]) -> set[str]:
        return set(filter(is_own, {os.path.normpath(os.path.join(folder, path)) for path in paths}))

    edges = [edge for section in build_graph(project, layout).sections for edge in section.edges]
    mentioned = own(path for target in project.targets for path in _in_settings(target))
    roots = list(filter(os.path.isdir, mentioned))
    data = [copy for target in project.targets for copy in target.data]
    inputs = own(path for edge in edges for path in (*edge.inputs, *edge.implicit)) - {copy.source for copy in data}

    def included_by(path: str) -> Iterable[str]:
        for name in map(os.fsdecode, _INCLUDED.findall(read(path))):
            headers = (os.path.normpath(os.path.join(root, name)) for root in (os.path.dirname(path), *roots))
            for header in filter(os.path.isfile, headers):
                if is_own(header) or (name.startswith("../") and not is_within(header, folder)):
                    yield header

    found = set(dependencies_first(filter(os.path.isfile, inputs | mentioned | own(project.inputs)), included_by))
    found |= own(copy.source for copy in data if not copy.named or shipping.allows(copy.source, copy.named))
    return found, project.modules


def _reached_by_climbing(project: Project) -> Iterator[str]:
    """Yields the sources and include roots that a manifest names through `..`."""
    named = [Text(source.path, source.position) for source in project.sources]
    for settings in {source.settings for source in project.sources}:
        named += (*settings.include_roots, *settings.system_include_roots)
    for path, position in named:
        if position and not is_within(path, project.folder):
            line = position.document.text.split("\n")[position.line - 1]
            yield from [path] if re.match(r"[^,\s]*\.\.", line[position.column - 1 :]) else ()


def _in_settings(target: Target) -> Iterator[str]:
    """Yields a target's include roots and first headers, and each part of its flags that may be a path."""
    flags = list(target.link.flags) if target.link else []
    for settings in {source.settings for source in target.sources}:
        paths = (*settings.include_roots, *settings.system_include_roots, settings.first_header)
        yield from (path.value for path in paths if path)
        flags += (flag for words in settings.flags.values() for flag in words)
    yield from (path for flag in flags for path in _PATH_IN_A_FLAG.findall(flag.value))
