"""The edges that archive, device-link and link."""

from __future__ import annotations

import os
from collections.abc import Iterator

from gencuda.graph.compiles import nvcc_command
from gencuda.graph.paths import Paths
from gencuda.graph.records import FLAGS, INPUTS, LIBS, OUTPUT, RESPONSE_FILE, Argv, Edge, Rule, Slot
from gencuda.resolve.records import DeviceLink, Link, Target
from gencuda.toolchain import spelling
from gencuda.toolchain.libraries import Library, is_shared
from gencuda.toolchain.toolkit import Toolkit

_LONG_LINE = 30_000
"""Well below the 128 KB at which a command fails."""

SYMLINK = Rule("symlink", "SYMLINK", (("ln", "-sfn", FLAGS, OUTPUT),))


def _inputs_slot(inputs: Argv) -> tuple[Slot, str]:
    """How the inputs reach the command, and the suffix of the rule that does it so."""
    return (RESPONSE_FILE, "_long") if sum(map(len, inputs)) + len(inputs) > _LONG_LINE else (INPUTS, "")


def link_edges(target: Target, link: Link, paths: Paths, lto_nvcc: str) -> Iterator[Edge]:
    objects = paths.files(link.objects)
    if link.device_link:
        edge = _device_link(target, link.device_link, paths, lto_nvcc)._replace(fingerprint=_fingerprint(link))
        if _inputs_slot(edge.inputs)[0] is RESPONSE_FILE:
            # nvcc would expand a response file into one over-long command for nvlink, so it gets an archive.
            bundle = _archive(target, tuple(path for path in edge.inputs if path.endswith(".o")))
            yield bundle._replace(outputs=(f"{edge.outputs[0]}.a",), position=target.position)
            edge = edge._replace(
                inputs=(f"{edge.outputs[0]}.a", *(path for path in edge.inputs if not path.endswith(".o")))
            )
        objects = edge.outputs + objects
        yield edge
    output = paths.file(target.artifacts[0])
    edge = _archive(target, objects) if target.type == "static_library" else _link(target, link, objects, paths)
    yield edge._replace(outputs=(output,), pool=target.pool, position=target.position)
    if target.symlink:
        name = os.path.basename(output)
        yield Edge(SYMLINK, (paths.file(target.symlink),), (output,), (name,), position=target.position)


def _archive(target: Target, objects: Argv) -> Edge:
    ar = target.toolchain.compilers.ar
    inputs, suffix = _inputs_slot(objects)
    # Made afresh and by appending: a removed source must not stay, and two members may share a name.
    commands = (
        ("rm", "-f", OUTPUT),
        (ar.path, "qcs" if target.toolchain.spec.os == "darwin" else "qcD", OUTPUT, inputs),
    )
    return Edge(Rule(f"archive{suffix}", "AR", commands, ar.fingerprint), (), objects)


def toolkit_library_flags(toolkit: Toolkit, paths: Paths) -> list[str]:
    """nvcc from NVIDIA's wheels would not find cudadevrt by itself."""
    return [f"-L{paths.folder(folder)}" for folder in toolkit.library_folders]


def _device_link(target: Target, link: DeviceLink, paths: Paths, lto_nvcc: str) -> Edge:
    toolkit = target.toolchain.require_toolkit()
    repaired = link.lto and bool(lto_nvcc)
    nvcc = paths.file(lto_nvcc) if repaired else toolkit.nvcc.path
    command = nvcc_command(target.toolchain, nvcc, "-dlink", INPUTS, "-o", OUTPUT)
    flags = (
        *spelling.gencode(link.code),
        *["-dlto"] * link.lto,
        # Hidden, or a program's registration of an object would displace a shared library's.
        *spelling.nvcc_forward("-Xcompiler", ["-fPIC", "-fvisibility=hidden"]),
        *toolkit_library_flags(toolkit, paths),
        *spelling.nvcc_forward("-Xptxas", (flag.value for flag in link.ptxas_flags)),
        *(flag.value for flag in link.flags),
    )
    rule = Rule("device_link_lto" if repaired else "device_link", "DLINK", (command,), toolkit.nvcc.fingerprint)
    inputs = tuple(paths.source(path, target.position) for path in link.inputs)
    return Edge(rule, (paths.file(link.object),), inputs, flags, pool=target.pool, position=target.position)


def _elf_flags(target: Target, link: Link, paths: Paths) -> list[str]:
    flags = (
        ["-shared"] * (target.type != "executable") + ["-s"] * link.strip + spelling.linker_options("--build-id=sha1")
    )
    if target.type == "shared_library":
        flags += spelling.linker_options("-soname", os.path.basename(target.artifacts[0]))
    flags += spelling.linker_options("--no-undefined") * link.forbids_undefined
    if run_path := ":".join((*link.build_run_paths, *link.installed_run_paths)):
        flags += spelling.linker_options("-rpath", run_path)
    for folder in link.indirect_folders:
        flags += spelling.linker_options("-rpath-link", paths.folder(folder))
    return flags


def _darwin_flags(target: Target, link: Link) -> list[str]:
    flags = ["-dynamiclib"] * (target.type != "executable") + spelling.linker_options("-x") * link.strip
    if target.type == "module":
        flags += ["-undefined", "dynamic_lookup"]
    if target.type == "shared_library":
        flags += spelling.linker_options("-install_name", f"@rpath/{os.path.basename(target.artifacts[0])}")
    for path in (*link.build_run_paths, *link.installed_run_paths):
        flags += spelling.linker_options("-rpath", path.replace("$ORIGIN", "@loader_path"))
    return flags


def _link(target: Target, link: Link, objects: Argv, paths: Paths) -> Edge:
    """With the host compiler: nvcc cannot pass every linker flag, and rejects versioned libraries."""
    flags = _darwin_flags(target, link) if target.toolchain.spec.os == "darwin" else _elf_flags(target, link, paths)
    flags += [*(f"-L{paths.folder(folder)}" for folder in link.library_folders), *(flag.value for flag in link.flags)]

    compiler = target.toolchain.compilers.cxx
    inputs = objects + paths.files(link.built_libraries)
    slot, suffix = _inputs_slot(inputs)
    return Edge(
        Rule(f"link{suffix}", "LINK", ((compiler.path, FLAGS, "-o", OUTPUT, slot, LIBS),), compiler.fingerprint),
        (),
        inputs,
        tuple(flags),
        tuple(argument for library in link.libraries for argument in _library_arguments(library, paths)),
        implicit=paths.files((*(library.file for library in link.libraries if library.file), *link.named_files)),
        fingerprint=_fingerprint(link),
    )


def _fingerprint(link: Link) -> str:
    return "".join(library.fingerprint for library in link.libraries)


def _library_arguments(library: Library, paths: Paths) -> Argv:
    if not library.file:
        return library.arguments
    # A shared library without a soname is recorded by the path given, which must then work from anywhere.
    return (library.file if is_shared(library.file) else paths.file(library.file),)
