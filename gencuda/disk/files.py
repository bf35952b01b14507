"""Small file operations."""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

_PIECES_PER_BLOCK = 1000
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def read_json(path: str) -> Any:
    """Returns None if the file is missing or damaged."""
    try:
        return json.loads(read(path))
    except (OSError, ValueError):
        return None


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


class Replacement:
    """Gives a temporary path to create, which then takes the place of `path`."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._folder, name = os.path.split(path)
        self._temporary = os.path.join(self._folder, f".{name}.tmp")

    def __enter__(self) -> str:
        os.makedirs(self._folder, exist_ok=True)
        remove(self._temporary)
        return self._temporary

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        try:
            if not error:
                os.replace(self._temporary, self._path)
        except OSError as refusal:
            error = refusal
        if error and os.path.lexists(self._temporary):
            os.remove(self._temporary)
        if isinstance(error, OSError):
            name = self._path if error.filename in (None, self._temporary) else error.filename
            raise OSError(error.errno, error.strerror, name) from None


def _blocks(text: str | bytes | list[str]) -> Iterator[bytes]:
    if isinstance(text, list):
        for start in range(0, len(text), _PIECES_PER_BLOCK):
            yield from _blocks("".join(text[start : start + _PIECES_PER_BLOCK]))
    else:
        yield text.encode(errors="surrogateescape") if isinstance(text, str) else text


def holds(path: str, text: str | bytes | list[str]) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return all(file.read(len(block)) == block for block in _blocks(text)) and not file.read(1)


def write_if_changed(path: str, text: str | bytes | list[str]) -> bool:
    """Atomically. A list holds the text in pieces. Returns whether it wrote."""
    if holds(path, text):
        return False
    with Replacement(path) as temporary, open(temporary, "wb") as file:
        file.writelines(_blocks(text))
    return True


def link_if_changed(path: str, destination: str) -> None:
    if not os.path.islink(path) or os.readlink(path) != destination:
        with Replacement(path) as temporary:
            os.symlink(destination, temporary)
