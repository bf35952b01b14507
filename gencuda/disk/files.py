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


@contextlib.contextmanager
def replacing(path: str) -> Iterator[str]:
    """Gives a temporary path to create, which then takes the place of `path`."""
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    remove(temporary := os.path.join(folder, f".{name}.tmp"))
    try:
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, path if error.filename in (None, temporary) else error.filename
        ) from None
    finally:
        if os.path.lexists(temporary):
            os.remove(temporary)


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
    """Writes the file atomically, and returns whether it had to. A list holds the text in pieces."""
    if holds(path, text):
        return False
    with replacing(path) as temporary, open(temporary, "wb") as file:
        file.writelines(_blocks(text))
    return True


def link_if_changed(path: str, destination: str) -> None:
    if not os.path.islink(path) or os.readlink(path) != destination:
        with replacing(path) as temporary:
            os.symlink(destination, temporary)
