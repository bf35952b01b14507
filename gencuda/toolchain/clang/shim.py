"""Headers that go ahead of clang's own, so that a source compiles as it does under nvcc."""

import functools
import os

from gencuda.disk.files import read
from gencuda.disk.templates import TEMPLATE_FOLDER

ORIGINALS = f"{TEMPLATE_FOLDER}/clang-shim"


@functools.cache
def shim_in(folder: str, work: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """A copy, named by a relative path, so that commands are the same in every checkout."""
    files = ((f"{folder}/{name}", read(f"{ORIGINALS}/{name}").decode()) for name in sorted(os.listdir(ORIGINALS)))
    return os.path.relpath(folder, work), tuple(files)
