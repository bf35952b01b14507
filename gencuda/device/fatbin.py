"""Lists the images in fatbins, the containers in which nvcc embeds device code."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gencuda.arch import Arch, DeviceCode
from gencuda.device import elf

MAGIC = b"\x50\xed\x55\xba"
LINKED_SECTION, RELOCATABLE_SECTION = ".nv_fatbin", "__nv_relfatbin"

_HEADER = struct.Struct("<IHHQ")
_IMAGE = struct.Struct("<H2xIQ12xI8xQ")
_KINDS = {1: "ptx", 2: "sass", 8: "lto"}
_SUFFIX_FLAGS = {1 << 20: "a", 1 << 21: "f"}


class Image(NamedTuple):
    kind: str
    arch: Arch
    size: int
    """In bytes as stored, which may be compressed."""


def read_fatbins(data: memoryview) -> Iterator[tuple[Image, ...]]:
    """One fatbin per translation unit; a linker lays them end to end, with padding between."""
    offset = 0
    while offset < len(data):
        if data[offset] == 0:
            offset += 1
            continue
        if data[offset : offset + 4] != MAGIC:
            raise elf.DamagedError("its device code is not in a fatbin")
        _, _, header_size, size = elf.unpack(_HEADER, data, offset)
        body = elf.Section(offset + max(header_size, _HEADER.size), size)
        yield tuple(_images(elf.contents(data, body)))
        offset = body.offset + body.size


def _images(data: memoryview) -> Iterator[Image]:
    offset = 0
    while offset < len(data):
        kind, header_size, size, number, flags = elf.unpack(_IMAGE, data, offset)
        if kind in _KINDS:
            suffix = next((suffix for flag, suffix in _SUFFIX_FLAGS.items() if flags & flag), "")
            yield Image(_KINDS[kind], Arch(number, suffix), size)
        offset += max(header_size, _IMAGE.size) + size


def device_code(images: Sequence[Image], ptx_kinds: Sequence[str] = ("ptx",)) -> DeviceCode:
    return DeviceCode(
        tuple(sorted({image.arch for image in images if image.kind == "sass"})),
        tuple(sorted({image.arch for image in images if image.kind in ptx_kinds})),
    )


def map_file(path: str) -> memoryview:
    with open(path, "rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.read(1) else b"")


def relocatable_units(path: str) -> list[tuple[Image, ...]]:
    """The device code in a prebuilt object or archive that still needs a device link."""
    data = map_file(path)
    objects = [member for _, member in elf.archive_members(data)] if data[:8] == elf.ARCHIVE_MAGIC else [data]
    units: list[tuple[Image, ...]] = []
    for member in objects:
        if member[:5] == elf.ELF_MAGIC + b"\x02" and (section := elf.sections(member).get(RELOCATABLE_SECTION)):
            units += read_fatbins(elf.contents(member, section))
    return units
