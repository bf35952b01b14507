"""Configures: resolves a project, and writes its build files."""

import os
import shutil
import sys

from gencuda.builddir import stamp
from gencuda.builddir.configuration import Record
from gencuda.builddir.ownership import claim_outputs
from gencuda.builddir.summary import summary_text
from gencuda.device.embedding import embedding_files
from gencuda.disk import answers
from gencuda.disk.files import PACKAGE_FOLDER, link_if_changed, write_if_changed
from gencuda.disk.layout import Layout
from gencuda.disk.templates import TEMPLATE_FOLDER, loading
from gencuda.disk.watch import Watcher
from gencuda.errors import Notice, Report
from gencuda.graph.build import build_graph
from gencuda.graph.edges import Graph
from gencuda.ide.files import editor_files
from gencuda.manifest.request import Request
from gencuda.ninja.launcher import launcher_text
from gencuda.ninja.log import compile_seconds, read_log
from gencuda.ninja.ordering import estimate_seconds, longest_first
from gencuda.ninja.writer import ninja_text
from gencuda.resolve.project import resolve_project
from gencuda.resolve.resolved import Project
from gencuda.toolchain.hidden import holds_stand_in
from gencuda.toolchain.machine import Machine, Observations


def configure_claimed(layout: Layout, request: Request, recorded: Observations | None, report: Report) -> Project:
    """The caller holds the claim on the folder. With `recorded`, the environment, tools and GPUs are replayed."""
    reported: set[Notice] = set()

    def report_once(notice: Notice) -> None:
        if notice not in reported:
            reported.add(notice)
            report(notice)

    watcher = Watcher()
    _watch_gencuda(watcher)
    machine = Machine(watcher, recorded)
    with loading("build.ninja.j2", "edges.ninja.j2", "run.sh.j2", "clangd.j2"):
        project = resolve_project(layout, request, machine, report_once)
    graph = build_graph(project, layout)
    graph, inputs = in_pipeline(
        longest_first(graph, _expected_seconds(project, graph, layout)), project, layout, machine, report_once
    )
    launcher = launcher_text(graph.environment, project.resources)
    for embedding in (embedding for target in project.targets for embedding in target.embeddings):
        inputs |= embedding_files(embedding, layout)
    inputs.update(file for target in project.targets for file in target.written)
    files: dict[str, str | bytes | list[str]] = {
        **inputs,
        **project.support.files,
        **editor_files(project, graph, layout, report_once),
        layout.state("summary.json"): summary_text(project),
        layout.state("run"): launcher,
        # Last, so that the previous graph stays whole if any other write fails.
        layout.ninja_file: ninja_text(
            graph, layout, Record(layout, _without_secrets(request, project), machine.observations()).header(), launcher
        ),
    }
    os.makedirs(layout.state(""), exist_ok=True)
    stamp.invalidate(layout)
    claim_outputs(layout, project, graph, inputs)
    _prepare_build_folder(layout, project)
    if text := machine.answers.text():
        write_if_changed(layout.state(answers.FILE_NAME), text)
    if project.new_lock:
        write_if_changed(*project.new_lock)
        watcher.written(project.new_lock[0])
    for path, contents in files.items():
        write_if_changed(path, contents)
        watcher.file(path)
    names = [name for section in graph.sections for name in section.names]
    generated = [path for target in project.targets if target.generator for path in target.artifacts]
    saved = stamp.Saved(layout, watcher.snapshot(), names, _searched_folders(project), generated)
    stamp.save(saved)
    stamp.settle(saved)
    return project


def in_pipeline(
    graph: Graph, project: Project, layout: Layout, machine: Machine, report: Report
) -> tuple[Graph, dict[str, str | bytes]]:
    """The graph as Ninja gets it, and the files that its edges read."""
    if project.pipeline != "staged":
        return graph, {}
    from gencuda.staged.dry_runs import plan_compiles
    from gencuda.staged.jobs import stage_graph

    plans, files = plan_compiles(graph, project.sources, layout, machine, report)
    return stage_graph(graph, plans), files


def _without_secrets(request: Request, project: Project) -> Request:
    hidden = {option.name.value: option.value for option in project.options if holds_stand_in(option.value)}
    return request._replace(options={name: hidden.get(name, value) for name, value in request.options.items()})


def _searched_folders(project: Project) -> list[str]:
    folders = {source.path.rpartition("/")[0] for source in project.sources}
    for settings in {source.settings for source in project.sources}:
        folders.update(root.value for root in (*settings.include_roots, *settings.system_include_roots))
    if project.toolkit:
        folders.update(project.toolkit.include_roots)
    return sorted(folders)


def _expected_seconds(project: Project, graph: Graph, layout: Layout) -> dict[str, float]:
    seconds, past = {}, compile_seconds(read_log(layout.build))
    for source, edge in zip(project.sources, graph.compiles, strict=True):
        try:
            seconds[edge.outputs[0]] = past.get(edge.outputs[0]) or estimate_seconds(
                source, os.stat(source.path).st_size
            )
        except OSError:  # It is yet to be generated.
            seconds[edge.outputs[0]] = estimate_seconds(source, 0)
    return seconds


def _watch_gencuda(watcher: Watcher) -> None:
    """An upgrade regenerates, and so does the loss of this gencuda or its Python."""
    watcher.file(sys.executable, with_folder=False)
    for top in {PACKAGE_FOLDER, TEMPLATE_FOLDER}:
        for folder, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for name in files:
                watcher.file(os.path.join(folder, name), with_folder=False)


def _prepare_build_folder(layout: Layout, project: Project) -> None:
    write_if_changed(layout.state(".gitignore"), "*\n")
    # Text that an interrupted build left waiting; a stage that still wants it makes it again.
    shutil.rmtree(layout.state("plans/spool"), ignore_errors=True)
    for path, destination in project.support.links.items():
        link_if_changed(path, destination)
