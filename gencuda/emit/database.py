"""Writes compilation databases: one entry to a line, which diffs well."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from json.encoder import encode_basestring

from gencuda.graph.editor import EditorCommand
from gencuda.graph.records import Edge

_OPENING = '[\n {"directory": '
_EMPTY = "[]\n"
_SOURCE, _OUTPUT = "\ud800", "\ud801"
"""Stand-ins that no real argument can hold, and that the encoder leaves as they are."""
_STAND_IN = re.compile(f"([{_SOURCE}{_OUTPUT}])")
_Arguments = list[tuple[str, str]]
"""Encoded text, each piece with the stand-in that follows it."""


class _Entries:
    """Most of a database is the arguments that a target's sources share, so those are encoded once."""

    def __init__(self, folder: str) -> None:
        self._folder = encode_basestring(folder)[1:-1]
        self._start = f'{{"directory": "{self._folder}", "file": "'
        self._absolute_folders: dict[str, str] = {}
        self._pieces: list[str] = []

    def add(self, source: str, output: str, arguments: _Arguments) -> None:
        source, output = encode_basestring(source)[1:-1], encode_basestring(output)[1:-1]
        pieces = self._pieces
        pieces.append(f'{self._start}{self._absolute(source)}", "output": "{self._absolute(output)}", "arguments": [')
        for text, stand_in in arguments:
            pieces += (text, source if stand_in == _SOURCE else output if stand_in else "]},\n ")

    def _absolute(self, encoded: str) -> str:
        if encoded[0] == "/":
            return encoded
        folder, _, name = encoded.rpartition("/")
        if folder not in self._absolute_folders:
            self._absolute_folders[folder] = os.path.normpath(os.path.join(self._folder, folder))
        return f"{self._absolute_folders[folder]}/{name}"

    def text(self) -> str:
        return "".join(["[\n ", *self._pieces[:-1], "]}\n]\n"]) if self._pieces else _EMPTY


def _encode(arguments: Iterable[str]) -> _Arguments:
    parts = _STAND_IN.split(", ".join(map(encode_basestring, arguments)))
    return list(zip(parts[::2], [*parts[1::2], ""], strict=True))


def database_text(folder: str, compiles: Sequence[Edge]) -> str:
    entries = _Entries(folder)
    shared: dict[tuple[int, int], _Arguments] = {}
    for edge in compiles:
        if (key := (id(edge.rule), id(edge.flags))) not in shared:
            shared[key] = _encode(edge._replace(inputs=(_SOURCE,), outputs=(_OUTPUT,)).argv())
        entries.add(edge.inputs[0], edge.outputs[0], shared[key])
    return entries.text()


def editor_database_text(folder: str, commands: Sequence[EditorCommand]) -> str:
    entries = _Entries(folder)
    shared: dict[int, _Arguments] = {}
    for source, output, flags in commands:
        if id(flags) not in shared:
            shared[id(flags)] = _encode((*flags, "-c", _SOURCE))
        entries.add(source, output, shared[id(flags)])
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
