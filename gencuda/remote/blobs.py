"""A blob is a file or a message as a farm stores it, under its digest and size."""

import hashlib
from typing import NamedTuple

from gencuda.disk.files import read


class FarmError(Exception):
    """Its text follows the words "the farm at ADDRESS"."""


class Blob(NamedTuple):
    hash: str
    size: int
    source: bytes | str = b""
    """The bytes, or the path of a file that holds them. Hundreds of waiting stages must not keep theirs in memory."""

    @classmethod
    def of(cls, source: bytes | str) -> "Blob":
        contents = source if isinstance(source, bytes) else read(source)
        return cls(hashlib.sha256(contents).hexdigest(), len(contents), source)

    @property
    def digest(self) -> dict[str, object]:
        return {"hash": self.hash, "size": self.size}

    def contents(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else read(self.source)
