"""Says what the next build would do and why, from the graph that it would run and the last build's receipts."""

import difflib
import os
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gencuda.builddir.outdated import BuildObserver
from gencuda.builddir.summary import summary_of
from gencuda.commands.configure import in_pipeline
from gencuda.disk.files import holds
from gencuda.disk.layout import Layout
from gencuda.errors import shown_path
from gencuda.graph.build import build_graph
from gencuda.graph.edges import ALWAYS, Edge, Graph, Staged
from gencuda.ninja.log import read_log
from gencuda.ninja.writer import tools_fingerprint
from gencuda.report.savings import Saving, last_savings
from gencuda.resolve.resolved import Project
from gencuda.staged.stages.commands import RESTORED_PREFIX
from gencuda.steps.inputs import EXISTS, MISSING, receipt_path
from gencuda.steps.receipts import UNFINISHED_SUFFIX, Receipt, last_receipt
from gencuda.toolchain.machine import Machine

_FORWARDING = ("-Xcompiler", "-gencode")
"""Words that gencuda adds around what the user wrote."""
_NOT_BUILT = "it has not been built"


class Pending(NamedTuple):
    output: str
    reasons: list[str]


def explain(project: Project, layout: Layout, machine: Machine, names: list[str]) -> tuple[list[Pending], list[Saving]]:
    """Each output that would be built, after those that it needs; and what the last build saved.

    `names` are targets or built files; without any, the whole project.
    """
    graph = build_graph(project, layout)
    outputs = {output for section in graph.sections for edge in section.edges for output in edge.outputs}
    files = {name: path for name in names if (path := layout.from_work(os.path.abspath(name))) in outputs}
    labels = [*files.values(), *summary_of(project).labels([name for name in names if name not in files])]
    staged, _ = in_pipeline(graph, project, layout, machine, lambda _: None)
    judge = _Judge(project, layout, graph, staged)
    saved, savings = dict(last_savings(layout)), []
    for edge in _needed_first(graph, labels or graph.defaults):
        judge.consider(edge)
        if parts := saved.get(edge.outputs[0]):
            savings.append(Saving(judge.shown(edge.outputs[0]), parts))
    return judge.pending, savings


def _needed_first(graph: Graph, goals: Sequence[str]) -> Iterator[Edge]:
    makers = {output: edge for section in graph.sections for edge in section.edges for output in edge.outputs}
    names = {name: section.goals for section in graph.sections for name in section.names}
    seen: set[str] = set()
    pending: list[str | Edge] = list(reversed(goals))
    while pending:
        if isinstance(item := pending.pop(), Edge):
            yield item
        elif item not in seen:
            seen.add(item)
            if edge := makers.get(item):
                seen.update(edge.outputs)
                pending += (edge, *reversed((*edge.inputs, *edge.implicit, *edge.order_only)))
            else:
                pending += reversed(names.get(item, ()))


def _stages_with_receipts(staged: Staged, layout: Layout) -> list[str]:
    """The outputs of the edges that read the source. If the object came from the cache, only the first has."""
    marker = f"{layout.work}/{staged.folder}/{RESTORED_PREFIX}{os.path.basename(staged.flags[0])}"
    jobs = staged.jobs[:1] if os.path.exists(marker) else staged.jobs
    return [f"{staged.folder}/{job.name}" for job in jobs if job.rule.has_depfile]


class _Judge:
    def __init__(self, project: Project, layout: Layout, plain: Graph, staged: Graph) -> None:
        self._layout = layout
        self._graph = plain
        generated = (path for target in project.targets if target.generator for path in target.artifacts)
        self._observer = BuildObserver(layout, generated)
        self._steps = {edge.outputs[0]: edge.rule.step for section in staged.sections for edge in section.edges}
        self._stages = {
            item.compile.outputs[0]: _stages_with_receipts(item, layout)
            for section in staged.sections
            for item in section.staged
        }
        has_deps = os.path.exists(f"{layout.build}/.ninja_deps")
        self._logged = {run.output for run in read_log(layout.build) if has_deps}
        self._to_build: set[str] = set()
        self.pending: list[Pending] = []
        for path, text in (file for target in project.targets for file in target.written):
            if not holds(path, text):
                self._to_build.add(layout.from_work(path))
                self.pending.append(Pending(self.shown(path), ["its template, or a value in it, is new"]))

    def consider(self, edge: Edge) -> None:
        output = edge.outputs[0]
        reasons = [reason for part in (*self._stages.get(output, ()), output) for reason in self._reasons(edge, part)]
        # One stage may have seen a file's new bytes, and another not.
        implied = {
            reason.removesuffix(" changed") + " was touched" for reason in reasons if reason.endswith(" changed")
        }
        reasons = [reason for reason in reasons if reason not in implied]
        # A new arch's stages have not been built, but the new arch is the reason.
        if reasons := [reason for reason in dict.fromkeys(reasons) if reason != _NOT_BUILT] or reasons[:1]:
            self._to_build.update(edge.outputs)
            self.pending.append(Pending(self.shown(output), reasons))

    def shown(self, path: str) -> str:
        return shown_path(os.path.normpath(os.path.join(self._layout.work, path)))

    def _time_of(self, path: str) -> int:
        status = self._observer.status(path)
        return status.st_mtime_ns if status else 0

    def _reasons(self, edge: Edge, output: str) -> list[str]:
        """`output` is the edge's own, or that of one of its stages."""
        state, is_own = self._layout.state(""), output == edge.outputs[0]
        if not (receipt := last_receipt(state, output)):
            is_whole = is_own and self._time_of(output)
            return ["nothing records what it was built from" if is_whole else _NOT_BUILT]
        reasons = [*_command_changes(edge, receipt), *self._input_changes(edge, receipt, is_own)]
        if ALWAYS in edge.implicit:
            reasons.append("it runs on every build")
        if receipt.folder not in ("", self._layout.work):
            reasons.append(f"it was built in {receipt.folder}, and depends on that path")
        if receipt.fingerprint != tools_fingerprint(edge.rule, self._graph) and not reasons:
            reasons.append("its tools, or the variables that they read, changed")
        if is_own and receipt.step != self._steps[output]:
            reasons.append("the pipeline changed")
        if os.path.exists(receipt_path(state, output) + UNFINISHED_SUFFIX):
            reasons.append("its last build failed, was stopped, or ran while an input changed")
        elif output not in self._logged:
            reasons.append("Ninja's log has no record of it")
        elif not all(map(self._time_of, edge.outputs if is_own else [output])):
            reasons.append("it was removed" if is_own else "its stages were removed")
        elif not reasons and self._time_of(output) > receipt.output_ns and not os.path.islink(self._path(output)):
            reasons.append("something else has written it")
        if not reasons and not os.path.exists(receipt_path(state, output)):
            reasons.append("an input changed, and has since changed back")
        return reasons

    def _path(self, path: str) -> str:
        return os.path.join(self._layout.work, path)

    def _input_changes(self, edge: Edge, receipt: Receipt, is_own: bool) -> Iterator[str]:
        changed = self._observer.changes(receipt.inputs)
        for path in changed:
            was_there = receipt.inputs.files.get(path, ("", MISSING))[1] != MISSING
            if not was_there:
                yield f"{self.shown(path)} is new, and was looked for"
            elif receipt.inputs.files[path][1] == EXISTS or not self._time_of(path):
                yield f"{self.shown(path)} is gone"
            else:
                yield f"{self.shown(path)} changed"
        stages = self._stages.get(edge.outputs[0], []) if is_own else []
        if any(self._time_of(stage) > receipt.started_ns for stage in stages) and not changed:
            yield "its last build did not get through all its stages"
        for path in dict.fromkeys((*(() if stages else (*edge.inputs, *edge.implicit)), *receipt.inputs.paths_read())):
            is_known = receipt.inputs.was_read(path) or self._observer.is_in_build_folder(path)
            if os.path.normpath(path) in self._to_build:
                yield f"{self.shown(path)} will be built"
            elif path not in changed and is_known and self._time_of(path) > max(receipt.started_ns, receipt.output_ns):
                yield f"{self.shown(path)} {'was built again' if self._observer.is_built(path) else 'was touched'}"


def _command_changes(edge: Edge, receipt: Receipt) -> Iterator[str]:
    old, new = receipt.command, edge.argv(as_run=True)
    if receipt.step == "generate" or f"@{edge.outputs[0]}.rsp" in old:  # The inputs were listed in a file.
        old, new = [*old[:-1], *shlex.split(old[-1])], [*new, *edge.inputs]
    old, new = ([word for word in words if word not in _FORWARDING] for words in (old, new))
    changes = difflib.SequenceMatcher(None, old, new).get_opcodes() if old != new else []
    for kind, old_start, old_end, new_start, new_end in changes:
        before, now = " ".join(old[old_start:old_end]), " ".join(new[new_start:new_end])
        if kind != "equal":
            yield {"replace": f"{now} was {before}", "insert": f"{now} is new", "delete": f"{before} is gone"}[kind]
