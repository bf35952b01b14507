"""A command with gaps, which each edge of the graph fills."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gencuda.engine.settings import Kind

Argv = tuple[str, ...]


class Slot(NamedTuple):
    """A gap: `in`, `out`, `flags` or `libs`."""

    name: str
    prefix: str = ""
    suffix: str = ""


INPUTS, OUTPUT, FLAGS, LIBS = Slot("in"), Slot("out"), Slot("flags"), Slot("libs")
RESPONSE_FILE = Slot("out", prefix="@", suffix=".rsp")
"""Stands for the inputs, listed in a file."""
WRITE_DEPFILE = ("-MD", "-MF", Slot("out", suffix=".d"))  # Not -MMD, which drops headers found through -isystem.

Command = tuple[str | Slot, ...]


class Rule(NamedTuple):
    name: str
    title: str
    command: Command
    kind: Kind = Kind.TOOL
    as_run: Command = ()
    """The command with any launcher and colours, which stay out of compile_commands.json."""

    @property
    def lists_inputs_in_a_file(self) -> bool:
        return RESPONSE_FILE in self.command or self.kind is Kind.GENERATE


def filled(command: Command, fields: Mapping[str, Sequence[str]]) -> list[str]:
    """Returns the command with each gap filled from the field of its name."""
    words: list[str] = []
    for word in command:
        if isinstance(word, str):
            words.append(word)
        elif word.prefix or word.suffix:
            words.append(word.prefix + fields[word.name][0] + word.suffix)
        else:
            words += fields[word.name]
    return words
