"""Writes compilation databases: one entry to a line, which diffs well."""

import functools
import json
import os
from collections.abc import Iterable

from gencuda.disk.layout import Layout
from gencuda.graph.edges import Graph
from gencuda.graph.paths import Paths
from gencuda.resolve.resolved import Project, Source
from gencuda.toolchain.host import include_arguments, macro_arguments
from gencuda.toolchain.interface import Compile

_OPENING = '[\n {"directory": '
_EMPTY = "[]\n"


def _text(folder: str, commands: Iterable[tuple[Source, list[str]]]) -> list[str]:
    """In pieces, since a second copy of a large database would take much memory."""
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    pieces: list[str] = []
    for source, arguments in commands:
        entry = {"directory": folder, "file": source.path, "output": source.object, "arguments": arguments}
        pieces += (",\n " if pieces else "[\n ", encode(entry))
    return [*pieces, "\n]\n"] if pieces else [_EMPTY]


def database_text(project: Project, graph: Graph, layout: Layout) -> list[str]:
    """The real commands."""
    return _text(layout.work, zip(project.sources, (edge.argv() for edge in graph.compiles), strict=True))


def clangd_database_text(project: Project, layout: Layout, shim_folder: str) -> list[str]:
    """clangd parses CUDA with clang, which rejects nvcc's arguments."""
    paths = Paths(layout, project, ())

    @functools.cache
    def flags(settings: Compile) -> list[str]:
        start, own = settings.compiler.editor_command(settings, shim_folder)
        given = (settings.include_roots, settings.system_include_roots)
        includes = include_arguments(*([paths.folder(root.value) for root in roots] for roots in given))
        std = [f"-std={settings.std.value}"] if settings.std else []
        includes += ["-include", settings.first_header.value] if settings.first_header else []
        return [*start, *std, *includes, *macro_arguments(settings), *own, "-c"]

    sources = (source for source in project.sources if source.settings.language in ("cuda", "cxx", "c"))
    parsed = (source for source in sources if not source.path.endswith(".ptx"))
    return _text(layout.work, ((source, [*flags(source.settings), source.path]) for source in parsed))


def is_foreign_database(path: str) -> bool:
    """JSON has no comments, so ours is known by its layout."""
    if os.path.islink(path):
        return True
    try:
        with open(path, errors="replace") as file:
            return file.read(len(_OPENING)) not in (_OPENING, _EMPTY, "")
    except FileNotFoundError:
        return False
