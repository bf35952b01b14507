"""Writes compilation databases: one entry to a line, which diffs well."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence

from gencuda.graph.editor import EditorCommand
from gencuda.graph.records import Argv, Edge

_OPENING = '[\n {"directory": '
_EMPTY = "[]\n"
_FLAGS_HERE = "\0"

_encode = json.JSONEncoder(ensure_ascii=False).encode


class _Entries:
    """Most of a database is the flags that a target's sources share, so those are encoded once."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._start = f'{{"directory": {_encode(folder)}, "file": '
        self._encoded: dict[int, tuple[Argv, str]] = {}
        self._lines: list[str] = []

    def add(self, source: str, output: str, arguments: Sequence[str], flags: Argv) -> None:
        if id(flags) not in self._encoded:
            self._encoded[id(flags)] = (flags, "".join(f"{_encode(flag)}, " for flag in flags))
        words = ", ".join(map(_encode, arguments)).replace('"\\u0000", ', self._encoded[id(flags)][1], 1)
        paths = f'{_encode(self._absolute(source))}, "output": {_encode(self._absolute(output))}'
        self._lines.append(f'{self._start}{paths}, "arguments": [{words}]}}')

    def _absolute(self, path: str) -> str:
        if path[0] == "/":
            return path
        return os.path.normpath(f"{self._folder}/{path}") if path[0] == "." else f"{self._folder}/{path}"

    def text(self) -> str:
        return "[\n " + ",\n ".join(self._lines) + "\n]\n" if self._lines else _EMPTY


def database_text(folder: str, compiles: Iterable[Edge]) -> str:
    entries = _Entries(folder)
    for edge in compiles:
        entries.add(edge.inputs[0], edge.outputs[0], edge.argv(flags=(_FLAGS_HERE,)), edge.flags)
    return entries.text()


def editor_database_text(folder: str, commands: Iterable[EditorCommand]) -> str:
    entries = _Entries(folder)
    for source, output, flags in commands:
        entries.add(source, output, (_FLAGS_HERE, "-c", source), flags)
    return entries.text()


def is_foreign_database(path: str) -> bool:
    """JSON has no comments, so ours is known by its layout."""
    if os.path.islink(path):
        return True
    try:
        with open(path, errors="replace") as file:
            return file.read(len(_OPENING)) not in (_OPENING, _EMPTY, "")
    except FileNotFoundError:
        return False
