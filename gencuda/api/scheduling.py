"""Arranges a graph for speed: long compiles first, and CUDA compiles in stages if that is asked for."""

from __future__ import annotations

import os
from collections.abc import Callable

from gencuda.api.ninja_log import compile_seconds, read_log
from gencuda.errors import Notice
from gencuda.graph.ordering import estimate_seconds, longest_first
from gencuda.graph.records import Edge, Graph
from gencuda.layout import Layout
from gencuda.resolve.records import Project
from gencuda.toolchain.machine import Machine


def schedule(
    graph: Graph, project: Project, layout: Layout, machine: Machine, report: Callable[[Notice], None]
) -> tuple[Graph, dict[str, str | bytes]]:
    """Also returns the files that the new graph's edges read."""
    past = compile_seconds(read_log(layout.build))

    def seconds(edge: Edge) -> float:
        if edge.outputs[0] in past:
            return past[edge.outputs[0]]
        try:
            return estimate_seconds(edge, os.stat(edge.inputs[0], dir_fd=work).st_size)
        except OSError:
            return estimate_seconds(edge, 0)

    work = os.open(layout.work, os.O_RDONLY)
    try:
        graph = longest_first(graph, {edge.outputs[0]: seconds(edge) for edge in graph.compiles})
    finally:
        os.close(work)
    if project.pipeline != "staged" or not project.arches:
        return graph, {}
    from gencuda.api.planning import plan_compiles
    from gencuda.graph.staging import stage_graph

    toolkits = {target.toolchain.require_toolkit() for target in project.targets if target.has_device_code}
    plans, files = plan_compiles(graph, layout, toolkits, machine, report)
    return stage_graph(graph, plans), files
