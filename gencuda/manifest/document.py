"""Finds a folder's manifest and reads its text."""

import codecs
import os

from gencuda.disk.watch import Watcher
from gencuda.errors import Document, ManifestError, Position, shown_path

NAMES = ("gencuda.yaml", "gencuda.yml")
MAX_BYTES = 16 * 1024 * 1024
SAVE_AS_UTF_8 = "save the manifest as UTF-8"

_CHECKOUT_MARKS = (".git", ".hg", ".jj", ".svn")


def has_manifest(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in NAMES)


def folders_above(path: str) -> list[str]:
    """Returns the path itself, then each folder above it up to the root."""
    folders = [path]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def is_checkout(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in _CHECKOUT_MARKS)


def find_manifest(folder: str, watcher: Watcher) -> str | None:
    found = [path for name in NAMES if watcher.file(path := f"{folder}/{name}")]
    if len(found) > 1:
        raise ManifestError(f"{shown_path(folder)} has both {NAMES[0]} and {NAMES[1]}", hint="keep one of them")
    return found[0] if found else None


def read_document(path: str) -> Document:
    with open(path, "rb") as file:
        data = file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES) + 1)
    if len(data) > MAX_BYTES:
        raise ManifestError(
            "the manifest is larger than 16 MB", Position(Document(path, ""), 1, 1), "use globs, or subprojects"
        )
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(data[:2], "utf-8")
    try:
        return _document(path, data.decode(encoding))
    except UnicodeDecodeError as error:
        document, before = (_document(path, part.decode(encoding, "replace")) for part in (data, data[: error.start]))
        message = f"the manifest is not valid {encoding.upper()}: it holds the byte 0x{data[error.start]:02X}"
        raise ManifestError(message, position_at(document, len(before.text)), SAVE_AS_UTF_8) from None


def position_at(document: Document, offset: int) -> Position:
    before = document.text[:offset]
    return Position(document, before.count("\n") + 1, len(before) - before.rfind("\n"))


def _document(path: str, text: str) -> Document:
    return Document(path, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
