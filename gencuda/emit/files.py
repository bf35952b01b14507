"""Writes generated files: atomically, and only when they change."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yields a temporary path to create, which then takes the place of `path`."""
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".{name}.tmp")
    try:
        with contextlib.suppress(FileNotFoundError):
            os.remove(temporary)
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, path if error.filename in (None, temporary) else error.filename
        ) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(temporary)


def write_if_changed(path: str, text: str | bytes) -> bool:
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size == len(data) and file.read() == data:
            return False
    with replacing(path) as temporary, open(temporary, "wb") as file:
        file.write(data)
    return True


def link_if_changed(path: str, destination: str) -> None:
    if not os.path.islink(path) or os.readlink(path) != destination:
        with replacing(path) as temporary:
            os.symlink(destination, temporary)
