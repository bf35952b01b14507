"""Assembles the graph of a resolved project."""

from __future__ import annotations

import os
from collections.abc import Iterator

from gencuda.errors import ManifestError, note
from gencuda.graph.compiles import Compiles
from gencuda.graph.device_files import COPY, device_file_edge
from gencuda.graph.links import SYMLINK, link_edges
from gencuda.graph.paths import Paths
from gencuda.graph.records import FLAGS, INPUTS, OUTPUT, Argv, Command, Edge, Graph, Rule, Section
from gencuda.layout import Layout
from gencuda.resolve.records import DriverStub, Generator, Project, Target
from gencuda.steps import step
from gencuda.target_names import TargetNames
from gencuda.toolchain import spelling


def build_graph(project: Project, layout: Layout) -> Graph:
    names = _names(project)
    paths = Paths(layout, project.root, {"all", *(name for own in names.values() for name in own)})
    compiler = Compiles(paths, project.launcher)
    sections = [_driver_stub(stub, paths) for stub in project.support.driver_stubs]
    compiles: list[Edge] = []
    emptied: dict[str, Edge] = {}
    copied: set[tuple[str, str]] = set()
    for target in project.targets:
        edges = list(compiler.edges(target))
        compiles += edges
        if target.link:
            edges += link_edges(target, target.link, paths, project.support.lto_nvcc.get(target.toolchain, ""))
        edges += (device_file_edge(target, file, paths) for file in target.device_files)
        if target.generator:
            edges.append(_generate(target, target.generator, paths))
            emptied[paths.folder(target.generator.out_dir)] = edges[-1]
        edges += _copies(target, paths, copied)
        files = (*target.products, *(copy.destination for copy in target.data))
        title = f"{target.label}: {target.type.replace('_', ' ')}"
        # To Ninja, a name that stands for nothing is always out of date.
        goals = paths.files(files) + target.deps or (paths.file(target.position.document.path),)
        sections.append(Section(title, edges, names[target.label], goals))
    _check_outputs(sections, emptied)
    defaults = (
        *(target.label for target in project.targets),
        *paths.files(stub.path for stub in project.support.driver_stubs),
    )
    if not any("all" in own for own in names.values()):
        sections.append(Section("everything", [], ("all",), defaults))
        defaults = ("all",)
    return Graph(sections, compiles, defaults, project.pools, project.environment)


def _names(project: Project) -> dict[str, Argv]:
    if reserved := next((target for target in project.targets if target.name == "build.ninja"), None):
        raise ManifestError("'build.ninja' cannot be a target's name", reserved.position)
    names = TargetNames((target.label, target.folder == project.folder) for target in project.targets)
    return {target.label: names.for_ninja(target.label) for target in project.targets}


def _generate(target: Target, generator: Generator, paths: Paths) -> Edge:
    outputs = paths.files(target.artifacts)
    command: Command = (*step("generate"), FLAGS)
    folders = map(paths.folder, (generator.folder, generator.out_dir))
    return Edge(
        Rule("generate", "GENERATE", (command,), may_keep_outputs=True),
        outputs,
        paths.files(generator.inputs),
        (paths.layout.work, *folders, *outputs, "--", *generator.command),
        order_only=target.deps,
        pool=target.pool,
        position=target.position,
    )


def _copies(target: Target, paths: Paths, done: set[tuple[str, str]]) -> Iterator[Edge]:
    for source, destination, position in target.data:
        if source != destination and (source, destination) not in done:
            done.add((source, destination))
            yield Edge(COPY, (paths.file(destination, position),), (paths.file(source, position),), position=position)


def _driver_stub(stub: DriverStub, paths: Paths) -> Section:
    """Under the driver's own name, which is what the linker looks for when a library needs it."""
    output = paths.file(stub.path)
    if stub.toolkit_stub:
        edge = Edge(SYMLINK, (output,), (paths.file(stub.toolkit_stub),), (stub.toolkit_stub,))
    else:
        compiler = stub.toolchain.compilers.c
        soname = spelling.linker_options("-soname", os.path.basename(stub.path))
        command: Command = (compiler.path, "-shared", "-fPIC", *soname, "-x", "c", INPUTS, "-o", OUTPUT)
        edge = Edge(
            Rule("driver_stub", "STUB", (command,), compiler.fingerprint), (output,), (paths.file(stub.source),)
        )
    return Section("a stand-in for the CUDA driver, to link against", [edge])


def _check_outputs(sections: list[Section], emptied: dict[str, Edge]) -> None:
    """`emptied` holds the folders that generators empty before they run."""
    makers: dict[str, Edge] = {}
    for section in sections:
        for edge in section.edges:
            for output in edge.outputs:
                if (first := makers.setdefault(output, edge)) is not edge:
                    other = note("the other is here", first.position)
                    raise ManifestError(f"two things would both write {output}", edge.position, notes=[other])
    folders = {output.rpartition("/")[0]: edge for output, edge in makers.items()}
    for folder, edge in folders.items():
        while folder:
            if folder in makers:
                other = note("the file comes from here", makers[folder].position)
                raise ManifestError(f"{folder} would be both a file and a folder", edge.position, notes=[other])
            if emptied.get(folder, edge) is not edge:
                other = note("the generated target is here", emptied[folder].position)
                raise ManifestError(
                    f"this would be built in {folder}, which a generator empties", edge.position, notes=[other]
                )
            folder = folder.rpartition("/")[0]
