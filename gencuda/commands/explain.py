"""Says what the next build would do and why, from the graph that it would run and the last build's receipts."""

import difflib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gencuda.actions.traces import Files
from gencuda.builddir.summary import summary_of
from gencuda.disk.files import holds
from gencuda.disk.layout import Layout
from gencuda.engine.receipts import Receipt, Receipts
from gencuda.errors import shown_path
from gencuda.graph.build import build_graph
from gencuda.graph.edges import Edge, Graph
from gencuda.ninja.log import outputs_logged
from gencuda.report.savings import Saving, last_savings
from gencuda.resolve.resolved import Project
from gencuda.steps.generate import FILE_LIST
from gencuda.toolchain.machine import Machine

_FORWARDING = ("-Xcompiler", "-gencode")
"""Words that gencuda adds around what the user wrote."""


class Pending(NamedTuple):
    output: str
    reasons: list[str]


def explain(project: Project, layout: Layout, machine: Machine, names: list[str]) -> tuple[list[Pending], list[Saving]]:
    """Returns each output that would be built, after those that it needs; and what the last build saved.

    `names` are targets or built files; without any, the whole project.
    """
    graph = build_graph(project, layout)
    outputs = {output for section in graph.sections for edge in section.edges for output in edge.outputs}
    files = {name: path for name in names if (path := layout.from_work(os.path.abspath(name))) in outputs}
    labels = [*files.values(), *summary_of(project).labels([name for name in names if name not in files])]
    judge, saved, savings = _Judge(project, layout, machine), dict(last_savings(layout)), []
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


class _Judge:
    def __init__(self, project: Project, layout: Layout, machine: Machine) -> None:
        self._layout, self._machine, self._variables = layout, machine, project.build_settings.traced_variables
        self._files, self._receipts = Files(layout.work), Receipts(layout.state(""))
        self._logged = outputs_logged(layout.build) if os.path.exists(f"{layout.build}/.ninja_deps") else {}
        self._to_build: set[str] = set()
        self.pending: list[Pending] = []
        for path, text in (file for target in project.targets for file in target.written):
            if not holds(path, text):
                self._to_build.add(layout.from_work(path))
                self.pending.append(Pending(self.shown(path), ["its template, or a value in it, is new"]))

    def consider(self, edge: Edge) -> None:
        if reasons := list(dict.fromkeys(self._reasons(edge))):
            self._to_build.update(edge.outputs)
            self.pending.append(Pending(self.shown(edge.outputs[0]), reasons))

    def shown(self, path: str) -> str:
        return shown_path(os.path.normpath(os.path.join(self._layout.work, path)))

    def _time_of(self, path: str) -> int:
        status = self._files.status(path)
        return status.st_mtime_ns if status else 0

    def _reasons(self, edge: Edge) -> list[str]:
        output = edge.outputs[0]
        if not (receipt := self._receipts.last(output)):
            return ["nothing records what it was built from" if self._time_of(output) else "it has not been built"]
        changes = self._files.changes(receipt.trace, self._variables, self._machine.compilers.digest_of)
        reasons = [
            *_command_changes(edge, receipt),
            *(
                change.reason.replace("{}", self.shown(change.subject))
                for change in changes
                if change.subject != output
            ),
            *self._newer_inputs(edge, receipt, {change.subject for change in changes}),
        ]
        if receipt.kind != edge.rule.kind.value:
            reasons.append("the pipeline changed")
        if self._receipts.is_unfinished(output):
            reasons.append("its last build failed or was stopped")
        elif output not in self._logged:
            reasons.append("Ninja's log has no record of it")
        elif not self._time_of(output):
            reasons.append("it was removed")
        elif not reasons and (changes or self._is_newer(output, receipt, output)):
            reasons.append("something else has written it")
        if not reasons and not os.path.exists(self._receipts.path(output)):
            reasons.append("an input changed, and has since changed back")
        return reasons

    def _is_newer(self, path: str, receipt: Receipt, output: str) -> bool:
        return self._time_of(path) > receipt.ended_ns and not os.path.islink(self._files.full_path(output))

    def _newer_inputs(self, edge: Edge, receipt: Receipt, changed: set[str]) -> Iterator[str]:
        """Yields Ninja's own reasons: it also builds what has an input that is newer, whatever its bytes."""
        for path in dict.fromkeys((*edge.inputs, *edge.implicit, *receipt.trace.paths_read())):
            if path in edge.outputs or path.endswith(FILE_LIST):
                continue
            if os.path.normpath(path) in self._to_build:
                yield f"{self.shown(path)} will be built"
            elif path not in changed and self._is_newer(path, receipt, edge.outputs[0]):
                if self._receipts.last(path):
                    yield f"{self.shown(path)} was built again"
                elif path in receipt.trace.files:
                    yield f"{self.shown(path)} was touched"


def _command_changes(edge: Edge, receipt: Receipt) -> Iterator[str]:
    new = [*edge.outputs[1:], *edge.argv(as_run=True), *(edge.inputs if edge.rule.lists_inputs_in_a_file else ())]
    old, new = ([word for word in words if word not in _FORWARDING] for words in (receipt.command, new))
    changes = difflib.SequenceMatcher(None, old, new).get_opcodes() if old != new else []
    for kind, old_start, old_end, new_start, new_end in changes:
        before, now = " ".join(old[old_start:old_end]), " ".join(new[new_start:new_end])
        if kind != "equal":
            yield {"replace": f"{now} was {before}", "insert": f"{now} is new", "delete": f"{before} is gone"}[kind]
