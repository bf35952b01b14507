"""The edges that archive, device-link and link."""

import os
from collections.abc import Container, Iterator

from gencuda.engine.settings import Kind
from gencuda.graph.device_files import device_edge
from gencuda.graph.edges import SYMLINK, Edge
from gencuda.graph.paths import Paths
from gencuda.packages.libraries import Library, is_shared
from gencuda.resolve.resolved import Link, Target
from gencuda.resolve.settings.link_order import split_link_flags
from gencuda.toolchain.commands import FLAGS, INPUTS, LIBS, OUTPUT, RESPONSE_FILE, Argv, Rule, Slot
from gencuda.toolchain.host import linker_options

_LONG_LINE = 30_000
"""Well below the 128 KB at which a command fails."""


def _inputs_slot(inputs: Argv) -> tuple[Slot, str]:
    """How the inputs reach the command, and the suffix of the rule that does it so."""
    return (RESPONSE_FILE, "_long") if sum(map(len, inputs)) + len(inputs) > _LONG_LINE else (INPUTS, "")


def link_edges(target: Target, link: Link, paths: Paths, installed: Container[str]) -> Iterator[Edge]:
    objects = paths.files(link.objects)
    if link.device_link:
        edge = device_edge(target, link.device_link, paths)
        if _inputs_slot(edge.inputs)[0] is RESPONSE_FILE:
            # nvcc would expand a response file into one over-long command for nvlink, so it gets an archive.
            bundle = f"{edge.outputs[0]}.a"
            yield _archive(target, link, bundle, tuple(path for path in edge.inputs if path.endswith(".o")))
            edge = edge._replace(inputs=(bundle, *(path for path in edge.inputs if not path.endswith(".o"))))
        objects = edge.outputs + objects
        yield edge
    output = paths.file(target.versioned_file or target.artifacts[0])
    if target.kind.is_linked:
        yield _link(target, link, output, objects, paths)
    else:
        yield _archive(target, link, output, objects)
    if link.installed and link.for_install in installed:
        yield _link(target, link.installed, paths.file(link.for_install), objects, paths)
    for name, real in ((target.artifacts[0], target.versioned_file), (target.symlink, target.artifacts[0])):
        if name and real:
            inputs, flags = (paths.file(real),), (os.path.basename(real),)
            yield Edge(SYMLINK, (paths.file(name),), inputs, flags, position=target.position)


def _archive(target: Target, link: Link, output: str, objects: Argv) -> Edge:
    assert link.archiver
    inputs, suffix = _inputs_slot(objects)
    # By appending, since two members may share a name. Every step starts by removing its old output.
    command = (link.archiver, "qcs" if target.spec.os == "darwin" else "qcD", OUTPUT, inputs)
    rule = Rule(f"archive{suffix}", "AR", command)
    return Edge(rule, (output,), objects, pool=target.pool, position=target.position)


def _elf_flags(target: Target, link: Link, paths: Paths) -> Iterator[str]:
    if not target.kind.is_program:
        yield "-shared"
    if link.strip:
        yield "-s"
    yield "-Wl,--build-id=sha1"
    if target.kind.is_shared_library:
        yield from linker_options("-soname", os.path.basename(target.artifacts[0]))
    if link.forbids_undefined:
        yield "-Wl,--no-undefined"
    if run_path := ":".join((*link.build_run_paths, *link.installed_run_paths)):
        yield from linker_options("-rpath", run_path)
    for folder in link.indirect_folders:
        yield from linker_options("-rpath-link", paths.folder(folder))


def _darwin_flags(target: Target, link: Link) -> Iterator[str]:
    if not target.kind.is_program:
        yield "-dynamiclib"
    if link.strip:
        yield "-Wl,-x"
    if target.kind.is_shared_library:
        yield from linker_options("-install_name", f"@rpath/{os.path.basename(target.artifacts[0])}")
    elif not target.kind.is_program:
        yield from ("-undefined", "dynamic_lookup")
    for path in (*link.build_run_paths, *link.installed_run_paths):
        yield from linker_options("-rpath", path.replace("$ORIGIN", "@loader_path"))


def _link(target: Target, link: Link, output: str, objects: Argv, paths: Paths) -> Edge:
    """Links with the host compiler, since nvcc cannot pass every linker flag, and rejects versioned libraries."""
    flags = list(_darwin_flags(target, link) if target.spec.os == "darwin" else _elf_flags(target, link, paths))
    first, last = split_link_flags(link.flags)
    flags += [*(f"-L{paths.folder(folder)}" for folder in link.library_folders), *(flag.value for flag in first)]
    libraries = [argument for library in link.libraries for argument in _library_arguments(library, paths)]
    if link.has_cycle and target.spec.os != "darwin":  # Its linker searches every archive again anyway.
        flags.append("-Wl,--start-group")
        libraries.insert(0, "-Wl,--end-group")
    inputs = objects + paths.files(link.built_libraries)
    slot, suffix = _inputs_slot(inputs)
    command = (link.linker, FLAGS, "-o", OUTPUT, slot, LIBS)
    files = (path for library in link.libraries for path in (library.file, *library.reads) if path)
    name, kind = ("link_extension", Kind.LINK_EXTENSION) if target.extension else ("link", Kind.LINK)
    return Edge(
        Rule(name + suffix, "LINK", command, kind),
        (output,),
        inputs,
        paths.aliased(flags),
        paths.aliased([*libraries, *(flag.value for flag in last)]),
        implicit=paths.files((*files, *link.named_files)),
        pool=target.pool,
        position=target.position,
    )


def _library_arguments(library: Library, paths: Paths) -> Argv:
    if not library.file:
        return library.arguments
    # A shared library without a soname is recorded by the path given, which must then work from anywhere.
    return (library.file if is_shared(library.file) else paths.file(library.file),)
