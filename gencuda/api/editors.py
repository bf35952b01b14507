"""The files through which editors understand a project."""

from __future__ import annotations

import json
import os
import textwrap
from collections.abc import Callable

from gencuda.api.record import OWNERSHIP
from gencuda.emit.database import database_text, editor_database_text, is_foreign_database
from gencuda.emit.templates import render
from gencuda.errors import Notice, shown_path
from gencuda.graph.editor import SHIM_HEADERS, cuda_flags, editor_commands, shim_folder
from gencuda.graph.records import Graph
from gencuda.layout import Layout
from gencuda.resolve.records import Project


def editor_files(project: Project, graph: Graph, layout: Layout, report: Callable[[Notice], None]) -> dict[str, str]:
    database = os.path.join(layout.work, "compile_commands.json")
    if is_foreign_database(database):
        ours = layout.state("compile_commands.json")
        message = f"{shown_path(database)} is not gencuda's, so it stays; gencuda's is {shown_path(ours)}"
        report(Notice("warning", message, hint="remove it to get gencuda's in its place"))
        database = ours
    folder = f"{layout.build}/clangd"
    toolkit = project.toolchain.toolkit if project.arches else None
    in_tree = layout.work == layout.source
    lines = render(
        "clangd.j2",
        database=json.dumps(layout.from_work(folder) if in_tree else folder, ensure_ascii=False),
        cuda_flags=json.dumps(cuda_flags(toolkit, layout), ensure_ascii=False) if toolkit else "",
    )
    files = {
        database: database_text(layout.work, graph.compiles),
        f"{folder}/compile_commands.json": editor_database_text(layout.work, list(editor_commands(project, layout))),
        **{f"{shim_folder(layout)}/{name}": "" for name in SHIM_HEADERS if toolkit},
    }
    settings = os.path.join(layout.source if in_tree else folder, ".clangd")
    existing = _read(settings)
    if existing is None or (existing.startswith(OWNERSHIP) and not os.path.islink(settings)):
        files[settings] = f"{OWNERSHIP} Remove this line to make the file your own.\n{lines}"
    elif "build/clangd" not in existing:
        hint = "for CUDA without false errors, add:\n" + textwrap.indent(f"---\n{lines}".rstrip(), "  ")
        report(Notice("note", f"{shown_path(settings)} is yours, so it stays as it is", hint=hint))
    return files


def _read(path: str) -> str | None:
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path):
        return ""
    with open(path, errors="replace") as file:
        return file.read()
