"""The staged pipeline: replaces a source's nvcc edge with edges for nvcc's own stages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gencuda.graph.records import FLAGS, Argv, Command, Edge, Graph, Rule
from gencuda.steps import step
from gencuda.steps.stage import HOST


class StoredPlan(NamedTuple):
    path: str
    arches: Mapping[str, list[str]]
    """For each arch, the lower ones whose PTX may serve it."""


class _Job(NamedTuple):
    """Stages that run as one edge, because nothing would be gained by parting them."""

    name: str
    title: str
    stages: Argv
    after: Argv = ()


def _jobs(arches: Mapping[str, list[str]]) -> list[_Job]:
    front = _Job(HOST, "CUDAFE", (f"{HOST}.text", f"{HOST}.cudafe"))
    related = [arch for arch, kin in arches.items() if kin or any(arch in others for others in arches.values())]
    # Each waits for cudafe++, which writes the module id, and reports most errors once for all arches.
    alone = [
        _Job(f"{arch}.device", "DEVICE", (f"{arch}.text", f"{arch}.cicc", f"{arch}.ptxas"), (HOST,))
        for arch in arches
        if arch not in related
    ]
    if len(arches) == 1:
        return [_Job("", "NVCC", (*front.stages, *alone[0].stages, f"{HOST}.object"))]

    def with_kin(arch: str, kind: str) -> Argv:
        return tuple(f"{name}.{kind}" for name in (*arches[arch], arch))

    return [
        front,
        *(_Job(f"{arch}.text", "PREPROCESS", (f"{arch}.text",)) for arch in related),
        *alone,
        *(_Job(f"{arch}.cicc", "CICC", (f"{arch}.cicc",), (HOST, *with_kin(arch, "text"))) for arch in related),
        *(_Job(f"{arch}.ptxas", "PTXAS", (f"{arch}.ptxas",), with_kin(arch, "cicc")) for arch in related),
        _Job(
            "",
            "NVCC",
            (f"{HOST}.object",),
            (HOST, *(job.name for job in alone), *(f"{arch}.ptxas" for arch in related)),
        ),
    ]


def _staged(edge: Edge, plan: StoredPlan, jobs: list[_Job], rules: dict[tuple[str, bool, str], Rule]) -> Iterator[Edge]:
    (source,), (built,) = edge.inputs, edge.outputs
    for job in jobs:
        reads_sources = any(stage.endswith(".text") for stage in job.stages)
        key = (job.title, reads_sources, edge.rule.fingerprint)
        if key not in rules:
            name = f"stage_{job.title.lower()}"
            command: Command = (*step("stage"), FLAGS)
            rules[key] = Rule(name, job.title, (command,), key[2], has_depfile=reads_sources, may_keep_outputs=True)
        output = f"{built}.stages/{job.name}" if job.name else built
        yield edge._replace(
            rule=rules[key],
            outputs=(output,),
            inputs=(*[source] * reads_sources, *(f"{built}.stages/{name}" for name in job.after)),
            flags=(plan.path, source, built, output, *job.stages),
        )


def stage_graph(graph: Graph, plans: Mapping[tuple[Rule, Argv], StoredPlan]) -> Graph:
    """`compiles` stays as it is, so that compile_commands.json keeps the plain commands."""
    rules: dict[tuple[str, bool, str], Rule] = {}
    jobs = {plan.path: _jobs(plan.arches) for plan in plans.values()}
    sections = []
    for section in graph.sections:
        edges: list[Edge] = []
        for edge in section.edges:
            plan = plans.get((edge.rule, edge.flags)) if edge.rule.name == "nvcc" else None
            edges += _staged(edge, plan, jobs[plan.path], rules) if plan else [edge]
        sections.append(section._replace(edges=edges))
    return graph._replace(sections=sections)
