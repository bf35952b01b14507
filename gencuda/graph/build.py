"""Assembles the graph of a resolved project."""

import os
from collections.abc import Iterator

from gencuda.disk.layout import Layout
from gencuda.engine.settings import Kind
from gencuda.errors import ManifestError, note
from gencuda.graph.compiles import compile_edges, file_lists
from gencuda.graph.device_files import device_edge
from gencuda.graph.edges import COPY, SYMLINK, Edge, Graph, Section
from gencuda.graph.links import link_edges
from gencuda.graph.paths import Paths
from gencuda.manifest.labels import TargetNames
from gencuda.resolve.resolved import DriverStub, Generator, Project, Target
from gencuda.steps.generate import ALWAYS, DEPFILE, PYTHON
from gencuda.toolchain.commands import FLAGS, INPUTS, OUTPUT, Argv, Command, Rule
from gencuda.toolchain.host import linker_options


def build_graph(project: Project, layout: Layout) -> Graph:
    names = _names(project)
    paths = Paths(layout, project, {"all", *(name for own in names.values() for name in own)})
    installed = {path for target in project.targets if target.installation for path, _ in target.installation.files}
    sections = [_driver_stub(stub, paths) for stub in project.support.driver_stubs]
    compiles: list[Edge] = []
    emptied: dict[str, Edge] = {}
    copied: set[tuple[str, str]] = set()
    by_label = {target.label: target for target in project.targets}
    for target in project.targets:
        edges = list(
            compile_edges(target, target.sources, paths, project.launcher, is_staged=project.pipeline == "staged")
        )
        compiles += edges
        edges += compile_edges(target, target.precompiled, paths, None)
        if target.link:
            edges += link_edges(target, target.link, paths, installed)
        edges += (device_edge(target, step, paths) for step in target.device_files)
        if target.generator:
            edges.append(_generate(target, target.generator, paths, [by_label[label] for label in target.needs]))
            emptied[paths.folder(target.generator.out_dir)] = edges[-1]
        edges += _copies(target, paths, copied)
        files = (*target.products, *(copy.destination for copy in target.data))
        title = f"{target.label}: {target.kind.name.replace('_', ' ')}"
        # Ninja allows no cycle among names, so the libraries of one name each other's files.
        files += tuple(path for label in target.cycle if label != target.label for path in by_label[label].artifacts)
        needs = tuple(label for label in target.needs if label not in target.cycle)
        # To Ninja, a name that stands for nothing is always out of date.
        goals = paths.files(files) + needs or (paths.file(target.position.document.path),)
        sections.append(Section(title, tuple(edges), names[target.label], goals))
    _check_outputs(sections, emptied)
    defaults = (*names, *paths.files(stub.path for stub in project.support.driver_stubs))
    if focus := project.build_settings.focus:
        rule, files = Rule("focus", "FOCUS", (FLAGS,), Kind.CHECK_FOCUS), tuple(project.build_settings.focused_files)
        edge = Edge(rule, (layout.from_work(layout.state("focus")),), (), tuple(focus), implicit=files)
        sections.append(Section("each pattern of the focus must match a kernel", (edge,)))
        defaults += edge.outputs
    if not any("all" in own for own in names.values()):
        sections.append(Section("everything", (), ("all",), defaults))
        defaults = ("all",)
    settings = dict.fromkeys(source.settings for source in project.sources)
    arch_flags = tuple(filter(None, dict.fromkeys(item.compiler.arch_flags(item) for item in settings)))
    return Graph(tuple(sections), tuple(compiles), defaults, project.build_settings.pools, arch_flags)


def _names(project: Project) -> dict[str, Argv]:
    if reserved := next((target for target in project.targets if target.name == "build.ninja"), None):
        raise ManifestError("'build.ninja' cannot be a target's name", reserved.position)
    by_label = {target.label: target for target in project.targets}
    for target in project.targets:
        if "//" in target.label and (other := by_label.get(os.path.normpath(target.label))):
            message = f"Ninja cannot tell '{target.label}' from '{other.label}'"
            raise ManifestError(message, other.position, "give the fetched source another name")
    names = TargetNames((target.label, target.folder == project.folder) for target in project.targets)
    return {target.label: names.for_ninja(target.label) for target in project.targets}


def _generate(target: Target, generator: Generator, paths: Paths, needed: list[Target]) -> Edge:
    # The step puts its own Python back, so that the command does not change with the way that Python was started.
    places = [index for index, word in enumerate(generator.command) if word == generator.python]
    command = ("python" if index in places else word for index, word in enumerate(generator.command))
    options = [
        *([f"{PYTHON}={','.join(map(str, (generator.python_digest, *places)))}"] if places else []),
        *([f"{DEPFILE}={paths.file(generator.depfile)}"] if generator.depfile else []),
        *([ALWAYS] if generator.always else []),
    ]
    return Edge(
        Rule("generate", "GENERATE", (FLAGS,), Kind.GENERATE),
        paths.files(target.artifacts),
        paths.files(generator.inputs),
        (*map(paths.folder, (generator.folder, generator.out_dir)), *options, "--", *command),
        implicit=file_lists(needed, paths),
        order_only=target.needs,
        pool=target.pool,
        position=target.position,
        implicit_outputs=file_lists([target], paths),
    )


def _copies(target: Target, paths: Paths, done: set[tuple[str, str]]) -> Iterator[Edge]:
    for source, destination, position, _ in target.data:
        if source != destination and (source, destination) not in done:
            done.add((source, destination))
            yield Edge(COPY, (paths.file(destination, position),), (paths.file(source, position),), position=position)


def _driver_stub(stub: DriverStub, paths: Paths) -> Section:
    output = paths.file(stub.path)
    if stub.toolkit_stub:
        edge = Edge(SYMLINK, (output,), (paths.file(stub.toolkit_stub),), (stub.toolkit_stub,))
    else:
        soname = linker_options("-soname", os.path.basename(stub.path))
        command: Command = (stub.compiler, "-shared", "-fPIC", *soname, "-x", "c", INPUTS, "-o", OUTPUT)
        rule = Rule("driver_stub", "STUB", command)
        edge = Edge(rule, (output,), (paths.file(stub.source),))
    return Section("a stand-in for the CUDA driver, to link against", (edge,))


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
