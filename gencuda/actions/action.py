"""One run of a tool as plain data, and what came of it."""

import enum
import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gencuda.actions.traces import digest

_ONLY_PLACES = ("PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "LD_RUN_PATH")
"""These differ from shell to shell. They stay out of keys, because tools and libraries count by their bytes."""


class Action(NamedTuple):
    arguments: tuple[str, ...]
    environment: Mapping[str, str | None] = {}
    """What it sets on top of the build's own environment. None unsets a variable."""
    tools: tuple[str, ...] = ()
    """The programs that it runs, and the files that they read unasked."""
    inputs: tuple[str, ...] = ()
    """The files that it is known to read. Its trace has the others, once it has run."""
    outputs: tuple[str, ...] = ()
    folder: str = "."
    most_threads: int = 0
    """If the tool can use threads, their number is appended to its last argument."""

    def key(self, digest_of: Callable[[str], str], *more: str) -> str:
        """Returns the digest under which its result is found. `more` is anything else that decides the result."""
        variables = {name: value for name, value in self.environment.items() if value and name not in _ONLY_PLACES}
        files = list(map(digest_of, (*self.tools, *self.inputs)))
        return digest(json.dumps([self.arguments, variables, files, self.folder, more], sort_keys=True))

    def with_arguments(self, change: Callable[[str], str]) -> "Action":
        return self._replace(arguments=tuple(map(change, self.arguments)))

    def value_of(self, option: str) -> str:
        return self.arguments[self.arguments.index(option) + 1]

    def with_values(self, values: Mapping[str, str]) -> "Action":
        """Returns the action with other values after these options."""
        pairs = zip(("", *self.arguments), self.arguments, strict=False)
        return self._replace(arguments=tuple(values.get(before, word) for before, word in pairs))


class Place(enum.Enum):
    HERE = enum.auto()
    FARM = enum.auto()
    FARMS_CACHE = enum.auto()


class Result(NamedTuple):
    printed: bytes = b""
    seconds: float = 0
    """The processor time that the tool took."""
    status: int = 0
    """Its exit status, or minus the number of the signal that ended it."""
    peak: int = 0
    """The most memory that it held, in bytes."""
    wall: float = 0
    threads: int = 1
    place: Place = Place.HERE
    remark: str = ""
    """What gencuda has to say about this run. Unlike `printed`, it is never stored."""
