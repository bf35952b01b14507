"""What a source's stages remember between builds: the key that each last ran with, and what it made."""

from __future__ import annotations

import marshal
import os

from gencuda.steps.files import read, remove, signature
from gencuda.steps.stage_tools import digest

Seen = dict[str, tuple[str, str]]
"""By path: a file's signature, and the digest of its bytes."""


def see(path: str) -> tuple[str, str]:
    return signature(path), digest(read(path))


def write_if_changed(path: str, data: bytes) -> None:
    if not os.path.exists(path) or read(path) != data:
        with open(temporary := f"{path}.{os.getpid()}", "wb") as file:
            file.write(data)
        os.replace(temporary, path)


def unchanged(files: Seen) -> bool:
    """A file that was only touched costs a hash, and gets its new signature."""
    for path, (seen_signature, seen_digest) in files.items():
        if (now := signature(path)) != seen_signature:
            if not now or digest(read(path)) != seen_digest:
                return False
            files[path] = (now, seen_digest)
    return True


class Memo:
    """One finished stage. `inputs` are the headers read, and `note` is the stage's own to use."""

    def __init__(self, key: str, outputs: Seen, inputs: Seen, note: str) -> None:
        self.key = key
        self.outputs = outputs
        self.inputs = inputs
        self.note = note

    def digest_of(self, path: str) -> str:
        return self.outputs[path][1]

    @property
    def result(self) -> str:
        """Changes exactly when later stages have something new to read."""
        return digest(self.note, *self.inputs, *(seen[1] for seen in self.outputs.values()))


class Store:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def load(self, stage: str) -> Memo | None:
        try:
            return Memo(*marshal.loads(read(f"{self._folder}/{stage}.memo")))
        except (FileNotFoundError, EOFError, ValueError, TypeError):
            return None

    def forget(self, stage: str) -> None:
        """Before a stage runs, so that what an interrupted one leaves is never trusted."""
        remove(f"{self._folder}/{stage}.memo")

    def save(self, stage: str, memo: Memo) -> Memo:
        fields = (memo.key, memo.outputs, memo.inputs, memo.note)
        write_if_changed(f"{self._folder}/{stage}.memo", marshal.dumps(fields, 2))
        return memo
