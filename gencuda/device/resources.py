"""Reads each kernel's registers, shared memory and stack out of a cubin."""

import struct
from collections import defaultdict
from typing import NamedTuple

from gencuda.device import elf

_RECORD = struct.Struct("<BBH")
_HAS_PAYLOAD = 4
_PAIR = struct.Struct("<II")
_REGISTERS, _STACK = 0x2F, 0x12
_UNKNOWN = 0xFFFFFFFF


class Kernel(NamedTuple):
    name: str
    registers: int
    shared_bytes: int
    stack_bytes: int | None
    """None where recursion leaves it open."""


def kernels(cubin: memoryview) -> list[Kernel]:
    sections = elf.sections(cubin)
    if not {".nv.info", ".symtab", ".strtab"} <= sections.keys():
        return []
    attributes = _attributes(elf.contents(cubin, sections[".nv.info"]))
    symbols = elf.symbols(cubin, sections)
    found = []
    for index, registers in attributes[_REGISTERS].items():
        if index >= len(symbols):
            raise elf.DamagedError("it ends too early")
        if symbols[index].is_kernel:
            name = symbols[index].name.decode(errors="replace")
            shared, stack = sections.get(f".nv.shared.{name}"), attributes[_STACK].get(index, 0)
            found.append(Kernel(name, registers, shared.size if shared else 0, None if stack == _UNKNOWN else stack))
    return found


def _attributes(info: memoryview) -> dict[int, dict[int, int]]:
    """Returns, for each attribute, the value of each symbol."""
    attributes: dict[int, dict[int, int]] = defaultdict(dict)
    offset = 0
    while offset < len(info):
        form, attribute, size = elf.unpack(_RECORD, info, offset)
        offset += _RECORD.size
        if form == _HAS_PAYLOAD:
            if size == _PAIR.size:
                symbol, value = elf.unpack(_PAIR, info, offset)
                attributes[attribute][symbol] = value
            offset += size
    return attributes
