"""Configures: resolves a project, and writes its build files."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable

from gencuda.api import stamp
from gencuda.api.editors import editor_files
from gencuda.api.folders import claimed
from gencuda.api.record import Record
from gencuda.api.scheduling import schedule
from gencuda.api.search_path import SearchPath
from gencuda.api.summary import summary_text
from gencuda.emit.embedding import embedding_files
from gencuda.emit.ninja import Regeneration, ninja_text
from gencuda.emit.templates import TEMPLATE_FOLDER
from gencuda.errors import Notice
from gencuda.graph.build import build_graph
from gencuda.graph.records import Graph
from gencuda.layout import Layout
from gencuda.request import Request
from gencuda.resolve.project import resolve_project
from gencuda.resolve.records import Project
from gencuda.steps import PACKAGE_FOLDER
from gencuda.steps.files import link_if_changed, write_if_changed
from gencuda.toolchain.machine import Machine, Observations
from gencuda.watch import Watcher


def configure_project(layout: Layout, request: Request, report: Callable[[Notice], None]) -> Project:
    with claimed(layout):
        return configure_claimed(layout, request, None, report)


def configure_claimed(
    layout: Layout, request: Request, recorded: Observations | None, report: Callable[[Notice], None]
) -> Project:
    """With `recorded`, the environment, tools and GPUs are replayed rather than looked at."""
    reported: set[Notice] = set()

    def report_once(notice: Notice) -> None:
        if notice not in reported:
            reported.add(notice)
            report(notice)

    watcher = Watcher()
    _watch_gencuda(watcher)
    machine = Machine(watcher, recorded)
    project = resolve_project(layout, request, machine, report_once)
    graph = build_graph(project, layout)
    search = SearchPath.of(project, graph, layout)
    graph, inputs = schedule(graph, project, layout, machine, report_once)
    regeneration = Regeneration(
        header=Record(layout, request, machine.observations()).header(),
        # By path, so that it works in any shell. Configured folders hold this command: it must keep working.
        command=(sys.executable, PACKAGE_FOLDER, "regenerate"),
        stamp=layout.from_work(layout.state("stamp")),
        build_folder=layout.from_work(layout.build),
    )
    for embedding in (embedding for target in project.targets for embedding in target.embeddings):
        inputs |= embedding_files(embedding, layout)
    files: dict[str, str | bytes] = {
        **inputs,
        **project.support.files,
        **editor_files(project, graph, layout, report_once),
        layout.state("summary.json"): summary_text(project),
        # Last, so that the previous graph stays whole if any other write fails.
        layout.ninja_file: ninja_text(graph, regeneration),
    }
    os.makedirs(layout.state(""), exist_ok=True)
    stamp.invalidate(layout)
    _prepare_build_folder(layout, project, graph)
    for path, text in files.items():
        write_if_changed(path, text)
        watcher.file(path)
    _remove_dropped_products(layout, project, inputs)
    names = [name for section in graph.sections for name in section.names]
    saved = stamp.Saved(layout, watcher.snapshot(), names, search)
    stamp.save(saved)
    stamp.settle(saved)
    return project


def _watch_gencuda(watcher: Watcher) -> None:
    """An upgrade regenerates."""
    for top in {PACKAGE_FOLDER, TEMPLATE_FOLDER}:
        for folder, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for name in files:
                watcher.file(os.path.join(folder, name), with_folder=False)


def _prepare_build_folder(layout: Layout, project: Project, graph: Graph) -> None:
    write_if_changed(layout.state(".gitignore"), "*\n")
    # Text that an interrupted build left waiting; a stage that still wants it makes it again.
    shutil.rmtree(layout.state("plans/spool"), ignore_errors=True)
    for path, destination in project.support.links.items():
        link_if_changed(path, destination)
    # So that a command from compile_commands.json runs before Ninja ever has.
    for folder in {edge.outputs[0].rpartition("/")[0] for edge in graph.compiles}:
        os.makedirs(os.path.join(layout.work, folder), exist_ok=True)


def _remove_dropped_products(layout: Layout, project: Project, written: Iterable[str]) -> None:
    """A library that is no longer built could still be loaded, and an old program still run."""
    paths = list(written)
    for target in project.targets:
        paths += (*target.products, *(copy.destination for copy in target.data))
    products = sorted(path[len(layout.build) + 1 :] for path in paths)
    for dropped in set(layout.recall("products.json") or ()).difference(products):
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            os.remove(os.path.join(layout.build, dropped))
    write_if_changed(layout.state("products.json"), json.dumps(products))
