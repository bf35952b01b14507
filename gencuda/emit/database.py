"""Writes compile_commands.json from the graph's compile edges."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence

_OPENING = '[\n {"directory": '
_EMPTY = "[]\n"


def database_text(folder: str, commands: Iterable[tuple[str, str, Sequence[str]]]) -> str:
    """`commands` holds each source, its object and the arguments. One entry to a line, which diffs well."""
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    entries = [
        encode(
            {
                "directory": folder,
                "file": _absolute(folder, source),
                "output": _absolute(folder, output),
                "arguments": arguments,
            }
        )
        for source, output, arguments in commands
    ]
    return "[\n " + ",\n ".join(entries) + "\n]\n" if entries else _EMPTY


def _absolute(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path)) if path[0] in "./" else f"{folder}/{path}"


def is_foreign_database(path: str) -> bool:
    """JSON has no comments, so ours is known by its layout."""
    if os.path.islink(path):
        return True
    try:
        with open(path, errors="replace") as file:
            return file.read(len(_OPENING)) not in (_OPENING, _EMPTY, "")
    except FileNotFoundError:
        return False
