"""Writes the graph as build.ninja."""

import functools
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gencuda.disk.layout import Layout
from gencuda.disk.templates import render_in_pieces
from gencuda.errors import ManifestError
from gencuda.graph.edges import Edge, Graph, Section
from gencuda.toolchain.commands import Argv, Rule, Slot

_LONGEST_ARGUMENTS = 120_000
_BESIDE_THE_OUTPUT = (("depfile", "d"), ("rspfile", "rsp"))


class _RuleText(NamedTuple):
    name: str
    bindings: list[tuple[str, str]]


class _EdgeText(NamedTuple):
    outputs: str
    rule: str
    inputs: str
    bindings: list[tuple[str, str]]


class _SectionText(NamedTuple):
    title: str
    variables: list[tuple[str, str]]
    edges: list[_EdgeText]


def _value(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise ManifestError(f"Ninja cannot represent the line break in {text!r}")
    return text.replace("$", "$$")


def _paths(paths: Iterable[str]) -> str:
    return "\0".join(paths).replace("$", "$$").replace(" ", "$ ").replace(":", "$:").replace("\0", " ")


@functools.lru_cache(maxsize=4096)
def _word(word: str | Slot) -> str:
    return _value(shlex.quote(word)) if isinstance(word, str) else f"{word.prefix}${word.name}{word.suffix}"


def _command(words: Iterable[str | Slot]) -> str:
    return " ".join(map(_word, words))


def _rule_bindings(rule: Rule) -> list[tuple[str, str]]:
    bindings = [
        ("command", f"$run {rule.kind.value} $out {_command(rule.as_run or rule.command)}"),
        ("description", f"{rule.title} $out"),
        ("depfile", "$out.d"),
        ("deps", "gcc"),
    ]
    if rule.kind.keeps_an_equal_output:
        bindings.append(("restat", "1"))
    if rule.lists_inputs_in_a_file:
        bindings += [("rspfile", "$out.rsp"), ("rspfile_content", "$in")]
    return bindings


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.rules: dict[Rule, _RuleText] = {}
        self._taken: Counter[str] = Counter()
        # The longest first, since one may be a part of another.
        texts = sorted(map(_command, graph.arch_flags), key=len, reverse=True)
        self.arch_variables = [(self._fresh("gencode"), text) for text in texts]

    def _fresh(self, name: str) -> str:
        name = re.sub(r"[^A-Za-z0-9]+", "_", name)
        self._taken[name] += 1
        return name if self._taken[name] == 1 else f"{name}-{self._taken[name]}"

    def _rule_name(self, rule: Rule) -> str:
        if not (text := self.rules.get(rule)):
            text = self.rules[rule] = _RuleText(self._fresh(rule.name), _rule_bindings(rule))
        return text.name

    def _flags(self, edge: Edge) -> str:
        text = _command(edge.flags)
        if len(os.fsencode(text)) > _LONGEST_ARGUMENTS:
            message = f"the flags for {edge.outputs[0]} take over 120 KB, which is more than a command may hold"
            raise ManifestError(message, edge.position, "use fewer include roots, or move defines into a header")
        for name, value in self.arch_variables:
            text = text.replace(value, f"${{{name}}}")
        return text

    def section(self, section: Section) -> _SectionText:
        users: dict[Argv, list[Edge]] = {}
        for edge in section.edges:
            users.setdefault(edge.flags, []).append(edge)
        flags = {words: self._flags(edges[0]) for words, edges in users.items()}
        variables: list[tuple[str, str]] = []
        for words, (first, *others) in users.items():
            if words and others:
                name = self._fresh(f"{section.names[-1] if section.names else 'first'}_{first.rule.name}_flags")
                variables.append((name, flags[words]))
                flags[words] = f"${name}"
        edges = [self._edge(edge, flags[edge.flags]) for edge in section.edges]
        if section.names:
            edges.append(_EdgeText(_paths(section.names), "phony", _paths(section.goals), []))
        return _SectionText(section.title, variables, edges)

    def _edge(self, edge: Edge, flags: str) -> _EdgeText:
        inputs = _paths(edge.inputs)
        if edge.implicit:
            inputs += f" | {_paths(edge.implicit)}"
        if edge.order_only:
            inputs += f" || {_paths(edge.order_only)}"
        bindings = [("flags", flags)] if flags else []
        if edge.libs:
            bindings.append(("libs", _command(edge.libs)))
        if edge.pool:
            bindings.append(("pool", edge.pool))
        if edge.outputs[1:]:
            bindings += ((name, _value(f"{edge.outputs[0]}.{suffix}")) for name, suffix in _BESIDE_THE_OUTPUT)
        outputs = _paths(edge.outputs) + (f" | {_paths(edge.implicit_outputs)}" if edge.implicit_outputs else "")
        return _EdgeText(outputs, self._rule_name(edge.rule), inputs, bindings)


def ninja_text(graph: Graph, layout: Layout, header: Sequence[str], client: str) -> list[str]:
    writer = _Writer(graph)
    sections = [writer.section(section) for section in graph.sections]
    return render_in_pieces(
        "build.ninja.j2",
        header=header,
        client=client.split("\n")[:-1],
        build_folder=layout.from_work(layout.build),
        state=layout.from_work(layout.state("")),
        pools=graph.pools,
        arch_variables=writer.arch_variables,
        rules=writer.rules.values(),
        sections=sections,
        defaults=_paths(graph.defaults),
    )
