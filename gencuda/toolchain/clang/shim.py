"""Headers that go ahead of clang's own, so that a source compiles as it does under nvcc."""

import os
from typing import NamedTuple

from gencuda.disk.files import read
from gencuda.disk.templates import TEMPLATE_FOLDER

_ORIGINALS = f"{TEMPLATE_FOLDER}/clang-shim"


class Shim(NamedTuple):
    in_commands: str
    files: tuple[tuple[str, str], ...] = ()
    """The path and text of each one that configure must write."""


FOR_TRIALS = Shim(_ORIGINALS)


def shim_in(folder: str, work: str) -> Shim:
    """A copy, named by a relative path, so that commands are the same in every checkout."""
    files = ((f"{folder}/{name}", read(f"{_ORIGINALS}/{name}").decode()) for name in sorted(os.listdir(_ORIGINALS)))
    return Shim(os.path.relpath(folder, work), tuple(files))
