"""The edges that link device code, and pack cubins into fatbins."""

from gencuda.graph.edges import COPY, Edge
from gencuda.graph.paths import Paths
from gencuda.resolve.resolved import Copy, Fatbin, Target
from gencuda.toolchain.interface import DeviceLink


def device_edge(target: Target, step: DeviceLink | Fatbin | Copy, paths: Paths) -> Edge:
    if isinstance(step, Copy):
        return Edge(COPY, (paths.file(step.destination),), (paths.file(step.source),), position=target.position)
    if isinstance(step, Fatbin):
        cubins = {str(arch): paths.source(path, target.position) for arch, path in step.cubins.items()}
        inputs, (rule, flags) = tuple(cubins.values()), step.compiler.pack(cubins, step.link_flags)
    else:
        inputs = tuple(paths.source(path, target.position) for path in step.inputs)
        rule, flags = step.compiler.device_link(step, paths.folder)
    return Edge(rule, (paths.file(step.output),), inputs, flags, pool=target.pool, position=target.position)
