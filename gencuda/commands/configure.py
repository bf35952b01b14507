"""Configures: resolves a project, and writes its build files."""

import itertools
import json
import os
import sys

from gencuda.builddir import snapshot
from gencuda.builddir.configuration import Record
from gencuda.builddir.ownership import claim_outputs
from gencuda.builddir.summary import summary_text
from gencuda.device.embedding import embedding_files
from gencuda.disk import answers
from gencuda.disk.files import PACKAGE_FOLDER, link_if_changed, remove, write_if_changed
from gencuda.disk.layout import Layout
from gencuda.disk.templates import TEMPLATE_FOLDER, loading
from gencuda.disk.watch import Watcher
from gencuda.engine.settings import SETTINGS_FILE, SNAPSHOT_FILE, Kind
from gencuda.errors import Notice, Report
from gencuda.graph.build import build_graph
from gencuda.graph.edges import Graph
from gencuda.ide.files import editor_files
from gencuda.inputs.compilers import question_for_nvcc
from gencuda.manifest.request import Request
from gencuda.ninja.client import client_text
from gencuda.ninja.log import outputs_logged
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
    with loading("build.ninja.j2", "client.sh.j2", "clangd.j2"):
        project = resolve_project(layout, request, machine, report_once)
    graph, client = build_graph(project, layout), client_text()
    graph = longest_first(graph, _expected_seconds(project, graph, layout))
    inputs: dict[str, str | bytes] = {}
    for embedding in (embedding for target in project.targets for embedding in target.embeddings):
        inputs |= embedding_files(embedding, layout)
    inputs.update(file for target in project.targets for file in target.written)
    files: dict[str, str | bytes | list[str]] = {
        **inputs,
        **project.support.files,
        **editor_files(project, graph, layout, report_once),
        layout.state("summary.json"): summary_text(project),
        layout.state(SETTINGS_FILE): _settings_text(project, graph, layout, list(watcher.trace.answers)),
        layout.state("run"): client,
        # Last, so that the previous graph stays whole if any other write fails.
        layout.ninja_file: ninja_text(
            graph, layout, Record(layout, _without_secrets(request, project), machine.observations()).header(), client
        ),
    }
    os.makedirs(layout.state(""), exist_ok=True)
    remove(layout.state(SNAPSHOT_FILE))  # First, so that a configure that is cut short runs again.
    claim_outputs(layout, project, graph, inputs)
    _prepare_build_folder(layout, project)
    if text := machine.answers.text():
        write_if_changed(layout.state(answers.FILE_NAME), text)
    if project.new_lock:
        write_if_changed(*project.new_lock)
        watcher.file(project.new_lock[0], is_own=True)
    for path, contents in files.items():
        write_if_changed(path, contents)
        watcher.file(path, is_own=True)
    snapshot.save(layout, watcher.trace)
    return project


def _settings_text(project: Project, graph: Graph, layout: Layout, questions: list[str]) -> str:
    pool_of = {edge.outputs[0]: edge.pool for section in graph.sections for edge in section.edges if edge.pool}
    with_nvcc = (edge for edge in graph.compiles if edge.rule.kind in (Kind.NVCC, Kind.NVCC_IN_STAGES))
    questions = [*questions, *(question_for_nvcc(edge.argv()) for edge in itertools.islice(with_nvcc, 1))]
    settings = project.build_settings._replace(writer=snapshot.writer(layout), pool_of=pool_of, questions=questions)
    return json.dumps(settings._asdict())


def _without_secrets(request: Request, project: Project) -> Request:
    hidden = {option.name.value: option.value for option in project.options if holds_stand_in(option.value)}
    return request._replace(options={name: hidden.get(name, value) for name, value in request.options.items()})


def _expected_seconds(project: Project, graph: Graph, layout: Layout) -> dict[str, float]:
    seconds, past = {}, outputs_logged(layout.build)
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
    watcher.file(sys.executable)
    for top in {PACKAGE_FOLDER, TEMPLATE_FOLDER}:
        for folder, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for name in files:
                watcher.file(os.path.join(folder, name))


def _prepare_build_folder(layout: Layout, project: Project) -> None:
    write_if_changed(layout.state(".gitignore"), "*\n")
    for path, destination in project.support.links.items():
        link_if_changed(path, destination)
