"""Writes the graph as build.ninja."""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gencuda.emit.templates import render
from gencuda.errors import ManifestError
from gencuda.graph.records import RESPONSE_FILE, Argv, Edge, Graph, Rule, Section, Slot, Staged
from gencuda.steps.stage_commands import SPARED_SUFFIX

_LONGEST_ARGUMENTS = 120_000


class Regeneration(NamedTuple):
    """How build.ninja keeps itself up to date."""

    header: Sequence[str]
    command: Argv
    stamp: str
    build_folder: str


class _RuleText(NamedTuple):
    name: str
    rule: Rule
    command: str
    has_response_file: bool


class _EdgeText(NamedTuple):
    outputs: str
    rule: str
    inputs: str
    bindings: list[tuple[str, str]]


class _StagedText(NamedTuple):
    source: str
    folder: str
    flags: str
    edges: str
    """The same for many sources, since it names the above through variables."""


class _SectionText(NamedTuple):
    title: str
    variables: list[tuple[str, str]]
    staged: list[_StagedText]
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


def _script(rule: Rule) -> str:
    commands = list(map(_command, (rule.dressed or rule.commands[0], *rule.commands[1:])))
    if rule.last_only_if:
        commands[-1] = f"if {_command(rule.last_only_if)}; then {commands[-1]}; fi"
    return f"[ -e $out{SPARED_SUFFIX} ] && : >>$out || " * rule.may_be_spared + " && ".join(commands)


def _environment(variables: dict[str, str | None]) -> str:
    unset = [name for name, value in variables.items() if value is None]
    exported = [f"{name}={value}" for name, value in variables.items() if value is not None]
    return " ".join(f"{_command([verb, *words])};" for verb, words in (("unset", unset), ("export", exported)) if words)


class _Writer:
    def __init__(self) -> None:
        self.rules: dict[Rule, _RuleText] = {}
        self._taken: Counter[str] = Counter()
        self._rule_names: dict[int, str] = {}
        self._job_texts: dict[tuple[int, Argv, str], str] = {}

    def _fresh(self, name: str) -> str:
        name = re.sub(r"[^A-Za-z0-9]+", "_", name)
        self._taken[name] += 1
        return name if self._taken[name] == 1 else f"{name}-{self._taken[name]}"

    def _rule_name(self, rule: Rule) -> str:
        if id(rule) not in self._rule_names:
            if rule not in self.rules:
                responds = any(RESPONSE_FILE in words for words in rule.commands)
                self.rules[rule] = _RuleText(self._fresh(rule.name), rule, _script(rule), responds)
            self._rule_names[id(rule)] = self.rules[rule].name
        return self._rule_names[id(rule)]

    def section(self, section: Section) -> _SectionText:
        uses = Counter(id(edge.flags) for edge in section.edges if edge.flags)
        variables: list[tuple[str, str]] = []
        flags: dict[int, str] = {}
        for edge in section.edges:
            if edge.flags and id(edge.flags) not in flags:
                text = _command(edge.flags)
                if len(os.fsencode(text)) > _LONGEST_ARGUMENTS:
                    message = f"the flags for {edge.outputs[0]} take over 120 KB, which is more than a command may hold"
                    raise ManifestError(
                        message, edge.position, "use fewer include roots, or move defines into a header"
                    )
                if uses[id(edge.flags)] > 1:
                    variables.append(
                        (self._fresh(f"{section.names[-1] if section.names else 'first'}_{edge.rule.name}_flags"), text)
                    )
                    text = f"${variables[-1][0]}"
                flags[id(edge.flags)] = text
        edges = [self._edge(edge, flags.get(id(edge.flags), "")) for edge in section.edges]
        if section.names:
            edges.append(_EdgeText(_paths(section.names), "phony", _paths(section.goals), []))
        return _SectionText(section.title, variables, list(map(self._staged, section.staged)), edges)

    def _staged(self, staged: Staged) -> _StagedText:
        plain = staged.compile
        key = (id(staged.jobs), plain.order_only, plain.pool)
        if key not in self._job_texts:
            edges = []
            for job in staged.jobs:
                edge = self._edge(plain._replace(rule=job.rule, inputs=()), f"$stage_flags {_command(job.stages)}")
                inputs = " ".join(["$source"] * job.rule.has_depfile + [f"$stages/{name}" for name in job.after])
                edges.append(edge._replace(outputs=f"$stages/{job.name}", inputs=inputs + edge.inputs))
            self._job_texts[key] = render("edges.ninja.j2", edges=edges)
        return _StagedText(_value(plain.inputs[0]), _value(staged.folder), _command(staged.flags), self._job_texts[key])

    def _edge(self, edge: Edge, flags: str) -> _EdgeText:
        inputs = _paths(edge.inputs)
        if edge.implicit:
            inputs += f" | {_paths(edge.implicit)}"
        if edge.order_only:
            inputs += f" || {_paths(edge.order_only)}"
        bindings = [("flags", flags)] if flags else []
        if edge.libs or edge.pool or edge.fingerprint:
            more = [("libs", _command(edge.libs)), ("pool", edge.pool), ("fingerprint", edge.fingerprint)]
            bindings += [binding for binding in more if binding[1]]
        return _EdgeText(_paths(edge.outputs), self._rule_name(edge.rule), inputs, bindings)


def ninja_text(graph: Graph, regeneration: Regeneration) -> str:
    writer = _Writer()
    sections = [writer.section(section) for section in graph.sections]
    return render(
        "build.ninja.j2",
        header=regeneration.header,
        build_folder=_value(regeneration.build_folder),
        regenerate=_command(regeneration.command),
        no_depfile=_value(f"{regeneration.stamp}.never-exists"),
        stamp=_paths([regeneration.stamp]),
        environment=_environment(graph.environment),
        pools=graph.pools,
        rules=writer.rules.values(),
        sections=sections,
        defaults=_paths(graph.defaults),
    )
