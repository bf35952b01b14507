"""Finds the kernels in a built file, with their code."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.device import elf
from gencuda.device.compression import unpacked
from gencuda.device.contents import read_file
from gencuda.device.fatbin import Image
from gencuda.device.resources import Resources, resources_in
from gencuda.errors import UsageError

_PTX_ENTRY = re.compile(rb"^[^\n(]*\.entry\s+([\w$]+)[^{;]*\{", re.MULTILINE)
_PTX_BRACE = re.compile(rb"[{}]")


class Kernel(NamedTuple):
    symbol: str
    image: Image
    """It is unpacked, and holds this kernel among others."""
    code: memoryview
    constants: memoryview
    """The literals that do not fit in an instruction. Machine code reads them as `c[0x2][...]`."""
    resources: Resources | None
    """PTX has none."""


def kernels_in(path: str) -> Iterator[Kernel]:
    """Yields none from a file that is missing or that a build is still writing."""
    with contextlib.suppress(FileNotFoundError, UsageError, elf.DamagedError):
        for packed in (image for unit in read_file(path).units for image in unit.images if image.kind != "lto"):
            if (data := unpacked(packed)) is None:
                continue
            image = packed._replace(data=data, packing=None)
            if image.kind == "ptx":
                yield from (Kernel(symbol, image, code, memoryview(b""), None) for symbol, code in _ptx_entries(data))
            else:
                found = resources_in(data, image.arch)
                yield from (Kernel(symbol, image, code, constants, used) for symbol, code, constants, used in found)


def _ptx_entries(ptx: memoryview) -> Iterator[tuple[str, memoryview]]:
    for entry in _PTX_ENTRY.finditer(ptx):
        depth = 1
        for brace in _PTX_BRACE.finditer(ptx, entry.end()):
            if not (depth := depth + (1 if brace[0] == b"{" else -1)):
                yield entry[1].decode(), ptx[entry.start() : brace.end()]
                break
