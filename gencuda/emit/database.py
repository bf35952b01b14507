"""Writes compilation databases: one entry to a line, which diffs well."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from json.encoder import encode_basestring

from gencuda.graph.editor import EditorCommand
from gencuda.graph.records import Edge

_OPENING = '[\n {"directory": '
_EMPTY = "[]\n"
_SOURCE, _OUTPUT = "\0s", "\0o"
"""Stand-ins that no real argument can hold."""


class _Entries:
    """Most of a database is the arguments that a target's sources share, so those are encoded once."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._start = f'{{"directory": {encode_basestring(folder)}, "file": '
        self._templates: dict[tuple[int, int], str] = {}
        self._lines: list[str] = []

    def add(self, source: str, output: str, key: tuple[int, int], arguments: Callable[[], Sequence[str]]) -> None:
        """Entries with one key have the same arguments, apart from the stand-ins in them."""
        if key not in self._templates:
            words = (
                word.replace("%", "%%").replace(_SOURCE, "%(in)s").replace(_OUTPUT, "%(out)s") for word in arguments()
            )
            self._templates[key] = ", ".join(map(encode_basestring, words))
        filled = self._templates[key] % {"in": encode_basestring(source)[1:-1], "out": encode_basestring(output)[1:-1]}
        file, built = encode_basestring(self._absolute(source)), encode_basestring(self._absolute(output))
        self._lines.append(f'{self._start}{file}, "output": {built}, "arguments": [{filled}]}}')

    def _absolute(self, path: str) -> str:
        if path[0] == "/":
            return path
        return os.path.normpath(f"{self._folder}/{path}") if path[0] == "." else f"{self._folder}/{path}"

    def text(self) -> str:
        return "[\n " + ",\n ".join(self._lines) + "\n]\n" if self._lines else _EMPTY


def _with_stand_ins(edge: Edge) -> list[str]:
    return edge._replace(inputs=(_SOURCE,), outputs=(_OUTPUT,)).argv()


def database_text(folder: str, compiles: Sequence[Edge]) -> str:
    entries = _Entries(folder)
    for edge in compiles:
        entries.add(edge.inputs[0], edge.outputs[0], (id(edge.rule), id(edge.flags)), partial(_with_stand_ins, edge))
    return entries.text()


def editor_database_text(folder: str, commands: Sequence[EditorCommand]) -> str:
    entries = _Entries(folder)
    for source, output, flags in commands:
        entries.add(source, output, (0, id(flags)), partial(flags.__add__, ("-c", _SOURCE)))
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
