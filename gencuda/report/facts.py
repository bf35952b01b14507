"""Gathers the facts about the last build: its timeline, its critical path, and what costs most."""

import os
from collections import defaultdict

from gencuda.disk.layout import Layout, is_within
from gencuda.engine.history import StepRun, read_history
from gencuda.engine.receipts import Receipts
from gencuda.errors import UsageError
from gencuda.ninja.log import outputs_logged
from gencuda.report.advice import advice_for, seconds_by_stage
from gencuda.report.critical_path import critical_path, longest_chain
from gencuda.report.kernel_table import KernelRow, kernel_table
from gencuda.report.page import Facts, HeaderCost, SourceCost, Step
from gencuda.report.savings import last_savings
from gencuda.resolve.resolved import Project, Source

_ROWS = 30
_SLOW_SECONDS = 1


def gather(project: Project, layout: Layout) -> Facts:
    if not (runs := read_history(layout.state(""))):
        raise UsageError("there is no build to report on", hint="run `gencuda build` first")
    names = {layout.from_work(item.object): os.path.relpath(item.path, project.root) for item in project.sources}
    steps = {run.output: _steps(run, names) for run in runs}
    chains = {output: longest_chain(own) for output, own in steps.items()}
    rows = [row for row in kernel_table(project, layout) if row.resources]
    costs = [
        _source_cost(source, names[built], built, steps[built], rows)
        for source in project.sources
        if (built := layout.from_work(source.object)) in steps
    ]
    seconds = {output: sum(step.seconds for step in chain) for output, chain in chains.items()}
    return Facts(
        name=project.name,
        steps=sorted((step for own in steps.values() for step in own), key=lambda step: step.start),
        critical_path=[step for output in critical_path(layout.work, seconds) for step in chains[output]],
        sources=sorted(costs, key=lambda cost: -cost.seconds)[:_ROWS],
        headers=_header_costs(project, layout, list(names))[:_ROWS],
        savings=[(names[built], parts) for built, parts in last_savings(layout) if built in names],
        kernels=rows,
    )


def _source_cost(source: Source, path: str, built: str, steps: list[Step], rows: list[KernelRow]) -> SourceCost:
    seconds = sum(step.seconds for step in steps)
    kernels = {row.name for row in rows if row.origin == path} if seconds >= _SLOW_SECONDS else set()
    advice = list(advice_for(source.settings, steps, kernels)) if seconds >= _SLOW_SECONDS else []
    return SourceCost(path, built, seconds, steps, seconds_by_stage(steps), advice)


def _steps(run: StepRun, names: dict[str, str]) -> list[Step]:
    if run.output not in names:
        return [Step(run.output, "link or other", "", run.start, run.end)]
    ran = (stage for stage in run.stages if stage.end > stage.start)
    stages = [Step(names[run.output], stage.tool, stage.arch, stage.start, stage.end) for stage in ran]
    return stages or [Step(names[run.output], "compile", "", run.start, run.end)]


def _header_costs(project: Project, layout: Layout, objects: list[str]) -> list[HeaderCost]:
    compiled, receipts = {source.path for source in project.sources}, Receipts(layout.state(""))
    users: dict[str, list[str]] = defaultdict(list)
    for built in objects:
        read = receipt.trace.paths_read() if (receipt := receipts.last(built)) else ()
        for header in {os.path.normpath(os.path.join(layout.work, path)) for path in read if path != built} - compiled:
            if is_within(header, project.root) and "/site-packages/" not in header:
                users[header].append(built)
    seconds = outputs_logged(layout.build)
    costs = [
        HeaderCost(os.path.relpath(header, project.root), len(own), sum(seconds.get(built, 0) for built in own))
        for header, own in users.items()
    ]
    return sorted(costs, key=lambda cost: (-cost.seconds, cost.path))
