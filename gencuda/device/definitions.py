"""Reads what an image of device code defines."""

import re
from typing import NamedTuple

from gencuda.device import elf
from gencuda.device.compression import unpacked
from gencuda.device.fatbin import Image

_IN_EVERY_CUBIN = (b".nv.", b"__nv_reserved")


class Definitions(NamedTuple):
    kernels: frozenset[bytes]
    has_exports: bool
    """Whether it has a function or variable that a device link could need."""


def definitions(image: Image) -> Definitions | None:
    """Returns None if the image cannot be read, as is the case for LTO code."""
    if image.kind == "lto" or (data := unpacked(image)) is None:
        return None
    try:
        return _of_ptx(data) if image.kind == "ptx" else _of_cubin(data)
    except elf.DamagedError:
        return None


def _of_ptx(text: memoryview) -> Definitions | None:
    if not re.search(rb"\.target\s", text):
        return None
    has_exports = bool(re.search(rb"\.(?:visible|weak)\s", text))
    return Definitions(frozenset(re.findall(rb"\.entry\s+([\w$]+)", text)), has_exports)


def _of_cubin(cubin: memoryview) -> Definitions | None:
    sections = elf.sections(cubin)
    if not {".symtab", ".strtab"} <= sections.keys():
        return None
    visible = (
        item for item in elf.symbols(cubin, sections) if item.is_defined and (item.is_kernel or not item.is_local)
    )
    own = [item for item in visible if item.name and not item.name.startswith(_IN_EVERY_CUBIN)]
    return Definitions(frozenset(item.name for item in own if item.is_kernel), bool(own))
