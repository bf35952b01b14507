"""Reads the little of 64-bit ELF files and `ar` archives that gencuda needs."""

import mmap
import struct
from collections.abc import Iterator
from typing import NamedTuple

ELF_MAGIC = b"\x7fELF"
ARCHIVE_MAGIC = b"!<arch>\n"

_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBH16x")
_ENTRY_POINT = 0x10
_DYNAMIC = struct.Struct("<QQ")
_RELOCATION = struct.Struct("<QQq")
_NEEDED = 1
_EXTENDED_INDEX = 0xFFFF
_MEMBER_HEADER_SIZE = 60


class DamagedError(Exception):
    """The bytes are not what their magic number promised."""


class Section(NamedTuple):
    offset: int
    size: int
    address: int = 0


class Symbol(NamedTuple):
    name: bytes
    is_kernel: bool
    is_local: bool
    is_defined: bool


def mapped(path: str) -> memoryview:
    with open(path, "rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.read(1) else b"")


def unpack(layout: struct.Struct, data: memoryview, offset: int) -> tuple[int, ...]:
    if offset + layout.size > len(data):
        raise DamagedError("it ends too early")
    return layout.unpack_from(data, offset)


def string_at(table: bytes, index: int) -> bytes:
    return table[index : table.find(b"\0", index)]


def sections(data: memoryview) -> dict[str, Section]:
    if data[:6] != ELF_MAGIC + b"\x02\x01":
        raise DamagedError("it is not a 64-bit little-endian ELF file")
    table, entry_size, count, names_index = unpack(struct.Struct("<Q10xHHH"), data, 0x28)
    if not table:
        return {}
    first = unpack(_SECTION, data, table)
    # With very many sections, the first one holds the numbers that the file header cannot.
    count = count or first[5]
    names_index = first[6] if names_index == _EXTENDED_INDEX else names_index
    if entry_size != _SECTION.size or names_index >= count:
        raise DamagedError("its section table makes no sense")
    headers = [unpack(_SECTION, data, table + index * entry_size) for index in range(count)]
    names = bytes(contents(data, Section(*headers[names_index][4:6])))
    return {
        string_at(names, header[0]).decode(errors="replace"): Section(header[4], header[5], header[3])
        for header in headers
    }


def contents(data: memoryview, section: Section) -> memoryview:
    if section.offset + section.size > len(data):
        raise DamagedError("it ends too early")
    return data[section.offset : section.offset + section.size]


def symbols(data: memoryview, found: dict[str, Section]) -> list[Symbol]:
    table, names = contents(data, found[".symtab"]), bytes(contents(data, found[".strtab"]))
    return [
        Symbol(string_at(names, offset), bool(other & _ENTRY_POINT), info >> 4 == 0, section != 0)
        for offset, info, other, section in _SYMBOL.iter_unpack(table[: len(table) - len(table) % _SYMBOL.size])
    ]


def needed_libraries(data: memoryview) -> list[bytes]:
    found = sections(data)
    if ".dynamic" not in found or ".dynstr" not in found:
        return []
    strings, table = bytes(contents(data, found[".dynstr"])), found[".dynamic"]
    entries = (unpack(_DYNAMIC, data, at) for at in range(table.offset, table.offset + table.size, _DYNAMIC.size))
    return [string_at(strings, index) for tag, index in entries if tag == _NEEDED]


def relocated_pointer(data: memoryview, found: dict[str, Section], address: int) -> int:
    """The pointer at an address, where the linker left it to the loader to write; 0 if it did not."""
    table = contents(data, found[".rela.dyn"]) if ".rela.dyn" in found else data[:0]
    entries = _RELOCATION.iter_unpack(table[: len(table) - len(table) % _RELOCATION.size])
    return next((addend for place, _, addend in entries if place == address), 0)


def archive_members(data: memoryview) -> Iterator[tuple[str, memoryview]]:
    offset, long_names = len(ARCHIVE_MAGIC), b""
    while offset + _MEMBER_HEADER_SIZE <= len(data):
        header = bytes(data[offset : offset + _MEMBER_HEADER_SIZE])
        name, size = header[:16].rstrip(), header[48:58].strip()
        if not size.isdigit():
            raise DamagedError("a member's header makes no sense")
        member = contents(data, Section(offset + _MEMBER_HEADER_SIZE, int(size)))
        offset += _MEMBER_HEADER_SIZE + len(member) + len(member) % 2
        if name == b"//":
            long_names = bytes(member)
        elif name not in (b"/", b"/SYM64/"):
            if name[:1] == b"/" and name[1:].isdigit():
                name = long_names[int(name[1:]) :].partition(b"\n")[0]
            yield name.removesuffix(b"/").decode(errors="replace"), member


def objects_in(data: memoryview) -> Iterator[tuple[str, memoryview]]:
    """Yields the ELF files in an archive with their names, or else the data itself if it is one."""
    members = archive_members(data) if data[:8] == ARCHIVE_MAGIC else [("", data)]
    return ((name, body) for name, body in members if body[:4] == ELF_MAGIC)
