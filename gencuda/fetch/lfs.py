"""Finds the pointers that Git LFS commits in place of large files."""

import os
import re

from gencuda.disk.files import read
from gencuda.fetch.store import paths_in

_POINTER = re.compile(rb"version https://(?:git-lfs|hawser)\S+\s+(?:ext-.*\s+)*oid sha256:([0-9a-f]{64})\s+size \d+\s*")
_MOST_BYTES = 1024
HINT = "if the build needs none of those files, `lfs: false` leaves them out"


def pointers_in(top: str) -> dict[str, str]:
    """Returns, by each pointer's path, the hash of the file that it stands for."""
    files = (path for path in paths_in(top) if os.path.isfile(path) and not os.path.islink(path))
    small = (path for path in files if os.path.getsize(path) < _MOST_BYTES)
    return {path: found[1].decode() for path in small if (found := _POINTER.fullmatch(read(path)))}
