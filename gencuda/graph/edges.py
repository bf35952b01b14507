"""The build graph. Paths are as a command sees them, from the folder in which Ninja runs."""

from collections.abc import Mapping
from typing import NamedTuple

from gencuda.errors import Position
from gencuda.toolchain.commands import FLAGS, INPUTS, OUTPUT, Argv, Rule, filled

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
    implicit_outputs: Argv = ()

    def argv(self, *, as_run: bool = False) -> list[str]:
        """Returns the rule's command with its gaps filled."""
        fields = {"in": self.inputs, "out": self.outputs, "flags": self.flags, "libs": self.libs}
        return filled((as_run and self.rule.as_run) or self.rule.command, fields)


class Section(NamedTuple):
    """The edges of one target, or of something that targets share."""

    title: str
    edges: tuple[Edge, ...]
    names: Argv = ()
    goals: Argv = ()
    """What building one of `names` builds."""


class Graph(NamedTuple):
    sections: tuple[Section, ...]
    compiles: tuple[Edge, ...]
    """One plain compiler command for each of the project's sources, in their order."""
    defaults: Argv
    pools: Mapping[str, int]
    arch_flags: tuple[Argv, ...]
    """Long, and part of many commands."""
