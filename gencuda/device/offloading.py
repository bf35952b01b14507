"""Recognises the rdc code that clang keeps in a format of its own, which only its own linker wrapper reads."""

import mmap
import struct

from gencuda.device import elf

_SECTION = ".llvm.offloading"
_ENTRY_OFFSET = struct.Struct("<16xQ")
_LANGUAGE = struct.Struct("<2xH")
_CUDA = 2


def holds_clangs_own_rdc(path: str) -> bool:
    """Of an object or an archive. OpenMP uses the same section."""
    with open(path, "rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.read(1) else b"")
    try:
        members = [body for _, body in elf.archive_members(data)] if data[:8] == elf.ARCHIVE_MAGIC else [data]
        for body in (body for body in members if body[:4] == elf.ELF_MAGIC):
            if section := elf.sections(body).get(_SECTION):
                contents = elf.contents(body, section)
                if elf.unpack(_LANGUAGE, contents, elf.unpack(_ENTRY_OFFSET, contents, 0)[0])[0] == _CUDA:
                    return True
    except elf.DamagedError:  # The host linker will judge it.
        pass
    return False
