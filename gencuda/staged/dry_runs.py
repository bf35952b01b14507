"""Gets nvcc's plan for each distinct CUDA command of a graph, asking nvcc only for those it has not seen."""

import json
import marshal
import os

from gencuda.disk.files import digest
from gencuda.disk.layout import Layout
from gencuda.errors import Notice, Report
from gencuda.graph.edges import Edge, Graph
from gencuda.resolve.resolved import Source
from gencuda.staged.jobs import StoredPlan
from gencuda.staged.limits import check_flags, check_named_files
from gencuda.staged.plan import PROBE_OBJECT, PROBE_SOURCE, NotUnderstoodError, parse_plan
from gencuda.staged.stages.commands import OBJECT, SOURCE
from gencuda.staged.verified import VERIFIED, Verified
from gencuda.toolchain.commands import Argv, Rule
from gencuda.toolchain.interface import Compile
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.nvcc.compiler import Nvcc
from gencuda.toolchain.toolkit import Toolkit

_CACHE = "plans/dry-runs.json"


def _verified(toolkit: Toolkit, report: Report) -> Verified | None:
    if (release := ".".join(toolkit.version.split(".")[:2])) in VERIFIED:
        return VERIFIED[release]
    message = f"the staged pipeline is not verified on CUDA {toolkit.version}, so its sources use plain nvcc"
    report(Notice("note", message, hint=f"it is verified on {', '.join(VERIFIED)}"))
    return None


def plan_compiles(
    graph: Graph, sources: list[Source], layout: Layout, machine: Machine, report: Report
) -> tuple[dict[tuple[Rule, Argv], StoredPlan], dict[str, str | bytes]]:
    """The plans, by rule and flags; and the files that hold them."""
    commands: dict[tuple[Rule, Argv], Edge] = {}
    verified: dict[Rule, Verified] = {}
    first_edges: dict[tuple[Compile, Argv], Edge] = {}
    for source, edge in zip(sources, graph.compiles, strict=True):
        first_edges.setdefault((source.settings, edge.flags), edge)
    for (settings, _), edge in first_edges.items():
        compiler = settings.compiler
        if isinstance(compiler, Nvcc) and settings.form == "object" and (found := _verified(compiler.toolkit, report)):
            verified[edge.rule] = found
            commands.setdefault((edge.rule, edge.flags), edge)
    cached: dict[str, str] = layout.recall(_CACHE) or {}
    surroundings = repr([graph.environment, machine.getenv("PATH")])

    probes = [
        edge._replace(inputs=(PROBE_SOURCE,), outputs=(PROBE_OBJECT,)).argv(as_run=True) for edge in commands.values()
    ]
    keys = [
        digest(edge.rule.fingerprint, surroundings, *argv) for edge, argv in zip(commands.values(), probes, strict=True)
    ]
    unknown = [(key, argv) for key, argv in zip(keys, probes, strict=True) if key not in cached]
    at_once = os.cpu_count() or 1
    for start in range(0, len(unknown), at_once):
        started = [(key, machine.start([*argv, "--dryrun"])) for key, argv in unknown[start : start + at_once]]
        cached |= {key: probe.answer().stderr for key, probe in started}
    answers = [(key, cached[key]) for key in keys]

    plans: dict[tuple[Rule, Argv], StoredPlan] = {}
    files: dict[str, str | bytes] = {layout.state(_CACHE): json.dumps(dict(answers))}
    reasons: set[str] = set()
    for (command, edge), (_, answer) in zip(commands.items(), answers, strict=True):
        argv = edge.argv()
        try:
            check_flags(argv)
            host = argv[argv.index("-ccbin") + 1]
            plan = parse_plan(answer, host, verified[edge.rule])
            check_named_files(plan, layout.work)
        except NotUnderstoodError as reason:
            if str(reason) not in reasons:
                reasons.add(str(reason))
                report(Notice("note", f"{edge.inputs[0]} and any like it use plain nvcc: {reason}", edge.position))
            continue
        plain = edge._replace(inputs=(SOURCE,), outputs=(OBJECT,)).argv(as_run=True)
        fields = plan._replace(commands=plan.commands | {"nvcc": plain})._asdict()
        data = marshal.dumps({**fields, "salt": f"{edge.rule.fingerprint} {graph.environment}"}, 2)
        path = layout.state(f"plans/{digest(data)[:16]}")
        files[path] = data
        plans[command] = StoredPlan(layout.from_work(path), plan.arches, plan.assembled_from)
    return plans, files
