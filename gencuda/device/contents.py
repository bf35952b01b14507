"""Finds the device code in any built file: object, archive, library, executable, fatbin, cubin or PTX."""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.device import elf, fatbin
from gencuda.device.arch import Arch
from gencuda.device.fatbin import Image
from gencuda.errors import UsageError, shown_path

_FILE_HEADER = struct.Struct("<8xB7xHH28xI")
_OBJECT, _CUDA_MACHINE = 1, 190
_WRAPPER = struct.Struct("<IIQQ")
_DEVICE_LINKED_WRAPPER = 2
_PTX_TARGET = re.compile(rb"^[ \t]*\.target\s+sm_([0-9]{2,3})([af]?)", re.MULTILINE)
_PTX_HEADER_BYTES = 1 << 16
_ZIP_MAGIC = b"PK\x03\x04"


class Unit(NamedTuple):
    """One translation unit's images.

    It is `whole`, `relocatable`, the `linked` result of a device link, or `embedded` as data for the program to load.
    """

    name: str
    images: tuple[Image, ...]
    state: str = "whole"


class Contents(NamedTuple):
    kind: str
    units: tuple[Unit, ...]
    cudart: str | None = None
    """`static`, `shared` or `none` in a linked file."""


def read_file(path: str, *, with_embedded: bool = False) -> Contents:
    """`with_embedded` searches all of a file that registers no device code, for fatbins that it holds as data."""
    data = elf.mapped(path)
    if data[:4] == _ZIP_MAGIC:
        return _wheel_contents(path)
    return _file_contents(data, shown_path(path), with_embedded)


def _wheel_contents(path: str) -> Contents:
    """Each unit is named after its member."""
    import zipfile

    parts = []
    try:
        with zipfile.ZipFile(path) as wheel:
            for name in wheel.namelist():
                with wheel.open(name) as member:
                    if member.read(4) in (elf.ELF_MAGIC, fatbin.MAGIC) or name.endswith(".ptx"):
                        parts.append(_file_contents(memoryview(wheel.read(name)), name, True))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UsageError(f"cannot read {shown_path(path)}: {error}") from None
    cudart = " and ".join(sorted({part.cudart for part in parts if part.cudart and part.cudart != "none"})) or "none"
    return Contents("wheel", tuple(unit for part in parts for unit in part.units), cudart)


def _file_contents(data: memoryview, name: str, with_embedded: bool) -> Contents:
    contents = read_contents(data, name)
    if with_embedded and not contents.units:
        return contents._replace(units=tuple(Unit(name, images, "embedded") for images in fatbin.find_fatbins(data)))
    return contents


def read_contents(data: memoryview, name: str) -> Contents:
    try:
        if data[:8] == elf.ARCHIVE_MAGIC:
            members = elf.objects_in(data)
            return Contents("archive", tuple(unit for member, body in members for unit in _host_units(body, member)))
        if data[:4] == elf.ELF_MAGIC:
            return _elf_contents(data, name)
        if data[:4] == fatbin.MAGIC:
            return Contents("fatbin", tuple(Unit(name, images) for _, images in fatbin.read_fatbins(data)))
    except elf.DamagedError as error:
        raise UsageError(f"cannot read {name}: {error}") from None
    if found := _PTX_TARGET.search(data[:_PTX_HEADER_BYTES]):
        return Contents("ptx", (Unit(name, (Image("ptx", Arch(int(found[1]), found[2].decode()), data),)),))
    raise UsageError(f"{name} is not an object, archive, library, executable, fatbin, cubin, PTX or wheel")


def _elf_contents(data: memoryview, name: str) -> Contents:
    sections = elf.sections(data)
    abi, kind, machine, flags = elf.unpack(_FILE_HEADER, data, 0)
    if machine == _CUDA_MACHINE:
        image = Image("sass", _cubin_arch(data, sections, abi, flags), data)
        return Contents("cubin", (Unit(name, (image,), "relocatable" if kind == _OBJECT else "whole"),))
    units = tuple(_host_units(data, name))
    if kind == _OBJECT:
        return Contents("object", units)
    if any(library.startswith(b"libcudart") for library in elf.needed_libraries(data)):
        cudart = "shared"
    else:
        # By its text, since stripping removes its symbols.
        markers = (rb"cudaErrorStartupFailure", rb"libcuda\.so\.1")
        text = elf.contents(data, sections[".rodata"]) if ".rodata" in sections else data
        cudart = "static" if all(re.search(marker, text) for marker in markers) else "none"
    return Contents("executable" if ".interp" in sections else "shared library", units, cudart)


def _cubin_arch(data: memoryview, sections: dict[str, elf.Section], abi: int, flags: int) -> Arch:
    if abi < 8:
        return Arch(flags & 0xFF, "a" if flags & 0x800 else "")
    # Newer cubins keep the suffix only in the note that records ptxas's arguments.
    number, note = flags >> 8 & 0xFF, sections.get(".note.nv.tkinfo")
    suffixes = re.findall(rb"-arch sm_%d([af])" % number, bytes(elf.contents(data, note))) if note else []
    return Arch(number, min(suffixes, default=b"a" if flags & 0x8 else b"").decode())


def _host_units(data: memoryview, name: str) -> Iterator[Unit]:
    sections = elf.sections(data)
    if section := sections.get(fatbin.LINKED_SECTION):
        linked = _device_linked_addresses(data, sections)
        for offset, images in fatbin.read_fatbins(elf.contents(data, section)):
            yield Unit(name, images, "linked" if section.address + offset in linked else "whole")
    if section := sections.get(fatbin.RELOCATABLE_SECTION):
        yield from (Unit(name, images, "relocatable") for _, images in fatbin.read_fatbins(elf.contents(data, section)))


def _device_linked_addresses(data: memoryview, sections: dict[str, elf.Section]) -> set[int]:
    """Each fatbin is registered through a wrapper, whose version tells a device link's from a compile's."""
    table = sections.get(".nvFatBinSegment")
    addresses: set[int] = set()
    if not table:
        return addresses
    for offset in range(0, table.size - _WRAPPER.size + 1, _WRAPPER.size):
        _, version, pointer, _ = elf.unpack(_WRAPPER, data, table.offset + offset)
        if version == _DEVICE_LINKED_WRAPPER:
            addresses.add(pointer or elf.relocated_pointer(data, sections, table.address + offset + 8))
    return addresses
