"""The build graph. Paths are as a command sees them, from the folder in which Ninja runs."""

from __future__ import annotations

from typing import NamedTuple

from gencuda.errors import Position

Argv = tuple[str, ...]


class Slot(NamedTuple):
    """A place in a rule's command that each edge fills: `in`, `out`, `flags` or `libs`."""

    name: str
    prefix: str = ""
    suffix: str = ""


INPUTS, OUTPUT, FLAGS, LIBS = Slot("in"), Slot("out"), Slot("flags"), Slot("libs")
DEPFILE = Slot("out", suffix=".d")
RESPONSE_FILE = Slot("out", prefix="@", suffix=".rsp")
"""Stands for the inputs, listed in a file."""


Command = tuple[str | Slot, ...]


class Rule(NamedTuple):
    name: str
    title: str
    commands: tuple[Command, ...]
    """Run in turn, until one fails."""
    fingerprint: str = ""
    """Of the tools: when it changes, every edge of the rule runs again."""
    has_depfile: bool = False
    may_keep_outputs: bool = False
    """An output whose time did not change stops the rebuild there."""
    dressed: Command = ()
    """The first command with any launcher and colours, which stay out of compile_commands.json."""
    last_only_if: Command = ()
    """The last command is skipped unless this one succeeds."""
    may_be_spared: bool = False
    """An earlier edge may do the work instead, and say so in a file beside the output."""


class Edge(NamedTuple):
    rule: Rule
    outputs: Argv
    inputs: Argv
    flags: Argv = ()
    libs: Argv = ()
    implicit: Argv = ()
    """Read by the command, though not among `inputs`."""
    order_only: Argv = ()
    pool: str = ""
    fingerprint: str = ""
    """Of prebuilt inputs, whose times may go backwards."""
    position: Position | None = None

    def argv(self, *, dressed: bool = False) -> list[str]:
        """The rule's first command, filled in."""
        fields = {"in": self.inputs, "out": self.outputs, "flags": self.flags, "libs": self.libs}
        words: list[str] = []
        for word in (dressed and self.rule.dressed) or self.rule.commands[0]:
            if isinstance(word, str):
                words.append(word)
            elif word.prefix or word.suffix:
                words.append(word.prefix + fields[word.name][0] + word.suffix)
            else:
                words += fields[word.name]
        return words


class Job(NamedTuple):
    """Some of nvcc's stages, run as one edge. It writes the file `name` in its source's folder of stages."""

    rule: Rule
    name: str
    stages: Argv
    after: Argv
    """The names of the jobs that it waits for."""


class Staged(NamedTuple):
    """The jobs that come before a source's last edge. Sources share their jobs, which keeps a large graph small."""

    compile: Edge
    """The plain edge that they stand for."""
    folder: str
    flags: Argv
    """What each job's flags start with."""
    jobs: tuple[Job, ...]


class Section(NamedTuple):
    """The edges of one target, or of something that targets share."""

    title: str
    edges: list[Edge]
    names: Argv = ()
    goals: Argv = ()
    """What building one of `names` builds."""
    staged: tuple[Staged, ...] = ()


class Graph(NamedTuple):
    sections: list[Section]
    compiles: list[Edge]
    """One plain compiler command per object."""
    defaults: Argv
    pools: dict[str, int]
    environment: dict[str, str | None]
    """What every command sees, whatever shell Ninja runs in; None is unset."""
