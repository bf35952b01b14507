"""Small file operations that the steps and the rest of gencuda share."""

import os

try:
    from _blake2 import blake2b  # hashlib loads OpenSSL, which takes longer than most stages take to skip.
except ImportError:
    from hashlib import blake2b

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PIECES_PER_BLOCK = 1000
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def digest(*parts: bytes | str) -> str:
    return blake2b(b"\0".join(map(os.fsencode, parts)), digest_size=20).hexdigest()


def signature(path: str, *, with_change_time: bool = False) -> str:
    """Changes when the file does, even if its time goes backwards; empty if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    plain = f"{status.st_size}-{status.st_mtime_ns}"
    return f"{plain} {status.st_ctime_ns}" if with_change_time else plain


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def remove(path: str) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.remove(path)
    except FileNotFoundError:
        pass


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


def _blocks(text: str | bytes | list[str]) -> "Iterator[bytes]":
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
