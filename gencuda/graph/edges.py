"""The build graph. Paths are as a command sees them, from the folder in which Ninja runs."""

from collections.abc import Mapping
from typing import NamedTuple

from gencuda.errors import Position
from gencuda.toolchain.commands import FLAGS, INPUTS, OUTPUT, Argv, Rule

ALWAYS = "@every-build"
"""A name that no target can have. It stands for nothing, and so is always out of date."""

COPY = Rule("copy", "COPY", ("cp", "-f", INPUTS, OUTPUT))
SYMLINK = Rule("symlink", "SYMLINK", ("ln", "-sfn", FLAGS, OUTPUT))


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
    position: Position | None = None

    def argv(self, *, as_run: bool = False) -> list[str]:
        """The rule's command, filled in."""
        fields = {"in": self.inputs, "out": self.outputs, "flags": self.flags, "libs": self.libs}
        words: list[str] = []
        for word in (as_run and self.rule.as_run) or self.rule.command:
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
    edges: tuple[Edge, ...]
    names: Argv = ()
    goals: Argv = ()
    """What building one of `names` builds."""
    staged: tuple[Staged, ...] = ()


class Graph(NamedTuple):
    sections: tuple[Section, ...]
    compiles: tuple[Edge, ...]
    """One plain compiler command for each of the project's sources, in their order."""
    defaults: Argv
    pools: Mapping[str, int]
    arch_flags: tuple[Argv, ...]
    """Long, and part of many commands."""
    environment: Mapping[str, str | None]
    """What every command sees, whatever shell Ninja runs in; None is unset."""
