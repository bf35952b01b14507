"""The files through which editors understand a project."""

import json
import os
import textwrap

from gencuda.disk.files import read
from gencuda.disk.layout import OWNERSHIP, Layout
from gencuda.disk.templates import render
from gencuda.errors import Notice, Report, shown_path
from gencuda.graph.edges import Graph
from gencuda.ide.database import clangd_database_text, database_text, is_foreign_database
from gencuda.resolve.resolved import Project
from gencuda.toolchain.toolkit import SHIM_HEADERS


def editor_files(project: Project, graph: Graph, layout: Layout, report: Report) -> dict[str, str | list[str]]:
    database = os.path.join(layout.work, "compile_commands.json")
    if is_foreign_database(database):
        ours = layout.state("compile_commands.json")
        message = f"{shown_path(database)} is not gencuda's, so it stays; gencuda's is {shown_path(ours)}"
        report(Notice("warning", message, hint="remove it to get gencuda's in its place"))
        database = ours
    folder = f"{layout.build}/clangd"
    toolkit, shim = project.toolkit, f"{folder}/shim"
    in_tree = layout.work == layout.source
    lines = render(
        "clangd.j2",
        database=json.dumps(layout.from_work(folder) if in_tree else folder, ensure_ascii=False),
        cuda_flags=json.dumps(toolkit.clang_flags(shim), ensure_ascii=False) if toolkit else "",
    )
    files: dict[str, str | list[str]] = {
        database: database_text(project, graph, layout),
        f"{folder}/compile_commands.json": clangd_database_text(project, layout, shim),
        **{f"{shim}/{name}": "" for name in SHIM_HEADERS if toolkit},
    }
    settings = os.path.join(layout.source if in_tree else folder, ".clangd")
    existing = read(settings).decode(errors="replace") if os.path.isfile(settings) else ""
    if not os.path.lexists(settings) or (existing.startswith(OWNERSHIP) and not os.path.islink(settings)):
        files[settings] = f"{OWNERSHIP} Remove this line to make the file your own.\n{lines}"
    elif "build/clangd" not in existing:
        hint = "for CUDA without false errors, add:\n" + textwrap.indent(f"---\n{lines}".rstrip(), "  ")
        report(Notice("note", f"{shown_path(settings)} is yours, so it stays as it is", hint=hint))
    return files
