"""Reads each kernel's registers, spills, stack and shared memory out of a cubin."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.device import elf
from gencuda.device.arch import Arch

_RECORD = struct.Struct("<BBH")
_HAS_PAYLOAD = 4
_PAIR = struct.Struct("<II")
_REGISTERS, _STACK, _TOOLKIT, _ANNOTATIONS = 0x2F, 0x12, 0x37, 0x55
_UNKNOWN = 0xFFFFFFFF
_SPILL_OR_REFILL = 1
_FIRST_TOOLKIT_TO_MARK_SPILLS = 129
_INSTRUCTION = struct.Struct("<QQ")
_LOCAL_STORE, _LOCAL_LOAD = 0x387, 0x983
_WIDTHS = (1, 1, 2, 2, 4, 8, 16, 16)
"""In bytes, by the three bits of a local load or store that say how wide it is."""
_FIRST_ARCH_TO_RESERVE = 90
_RESERVED_SHARED = 1024
"""Once linked, a kernel's section of shared memory begins with the part that the driver keeps for itself."""
_RELOCATABLE = b"\x01\x00"


class Resources(NamedTuple):
    """All but the registers are in bytes, and are None where the cubin does not say."""

    registers: int
    spill_stores: int | None
    spill_loads: int | None
    stack: int | None
    shared: int


def resources_in(cubin: memoryview, arch: Arch) -> Iterator[tuple[str, memoryview, memoryview, Resources]]:
    """Yields each kernel's symbol, machine code, constants and resources."""
    sections = elf.sections(cubin)
    if not {".nv.info", ".symtab", ".strtab"} <= sections.keys():
        return

    def section(name: str) -> memoryview:
        return elf.contents(cubin, sections.get(name, elf.Section(0, 0)))

    attributes, symbols = _attributes(section(".nv.info")), elf.symbols(cubin, sections)
    stacks = dict(_pairs(attributes[_STACK]))
    is_relocatable = cubin[16:18] == _RELOCATABLE
    reserved = _RESERVED_SHARED if arch.number >= _FIRST_ARCH_TO_RESERVE and not is_relocatable else 0
    for index, registers in dict(_pairs(attributes[_REGISTERS])).items():
        if index >= len(symbols):
            raise elf.DamagedError("it ends too early")
        if symbols[index].is_kernel:
            name = symbols[index].name.decode(errors="replace")
            code, own, stack = section(f".text.{name}"), _attributes(section(f".nv.info.{name}")), stacks.get(index, 0)
            are_marked = not stack or int.from_bytes(own[_TOOLKIT][:4], "little") >= _FIRST_TOOLKIT_TO_MARK_SPILLS
            stores, loads = _spills(code, own[_ANNOTATIONS]) if are_marked or own[_ANNOTATIONS] else (None, None)
            shared = max(sections.get(f".nv.shared.{name}", elf.Section(0, 0)).size - reserved, 0)
            resources = Resources(registers, stores, loads, None if stack == _UNKNOWN else stack, shared)
            yield name, code, section(f".nv.constant2.{name}"), resources


def _spills(code: memoryview, annotations: bytes) -> tuple[int, int]:
    moved: dict[int, int] = defaultdict(int)
    for kind, offset in _pairs(annotations):
        if kind == _SPILL_OR_REFILL:
            low, high = elf.unpack(_INSTRUCTION, code, offset)
            moved[low & 0xFFF] += _WIDTHS[high >> 9 & 7]
    return moved[_LOCAL_STORE], moved[_LOCAL_LOAD]


def _pairs(payload: bytes) -> Iterator[tuple[int, int]]:
    return _PAIR.iter_unpack(payload[: len(payload) - len(payload) % _PAIR.size])


def _attributes(info: memoryview) -> dict[int, bytes]:
    """Returns the payloads of each attribute, joined."""
    attributes: dict[int, bytes] = defaultdict(bytes)
    offset = 0
    while offset < len(info):
        form, attribute, size = elf.unpack(_RECORD, info, offset)
        offset += _RECORD.size
        if form == _HAS_PAYLOAD:
            attributes[attribute] += info[offset : offset + size]
            offset += size
    return attributes
