"""The edges that link cubins and pack them into fatbins."""

from __future__ import annotations

from gencuda.arch import DeviceCode
from gencuda.graph.compiles import nvcc_command
from gencuda.graph.links import toolkit_library_flags
from gencuda.graph.paths import Paths
from gencuda.graph.records import FLAGS, INPUTS, OUTPUT, Command, Edge, Rule, Slot
from gencuda.resolve.records import DeviceFile, Target
from gencuda.toolchain import spelling

COPY = Rule("copy", "COPY", (("cp", "-f", INPUTS, OUTPUT),))


def device_file_edge(target: Target, file: DeviceFile, paths: Paths) -> Edge:
    toolkit = target.toolchain.require_toolkit()
    inputs = tuple(paths.source(path, target.position) for path in file.inputs)
    edge = Edge(COPY, (paths.file(file.output),), inputs, pool=target.pool, position=target.position)
    command: Command
    if file.action == "link":
        command = nvcc_command(target.toolchain, toolkit.nvcc.path, "-dlink", "-cubin", INPUTS, "-o", OUTPUT)
        flags = (*spelling.gencode(DeviceCode(file.arches)), *toolkit_library_flags(toolkit, paths), *file.flags)
        return edge._replace(rule=Rule("cubin_link", "DLINK", (command,), toolkit.nvcc.fingerprint), flags=flags)
    if file.action == "pack":
        command = (f"{toolkit.programs}/fatbinary", "-64", Slot("out", prefix="--create="), FLAGS)
        images = (f"--image3=kind=elf,sm={arch},file={path}" for arch, path in zip(file.arches, inputs, strict=True))
        return edge._replace(rule=Rule("fatbin", "FATBIN", (command,), toolkit.nvcc.fingerprint), flags=tuple(images))
    return edge
