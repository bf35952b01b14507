"""Recognises the rdc code that clang keeps in a format of its own, which only its own linker wrapper reads."""

import struct

from gencuda.device import elf

_SECTION = ".llvm.offloading"
_ENTRY_OFFSET = struct.Struct("<16xQ")
_LANGUAGE = struct.Struct("<2xH")
_CUDA = 2


def holds_clangs_own_rdc(path: str) -> bool:
    """Looks into an object or an archive. OpenMP uses the same section, so the language counts too."""
    try:
        for _, body in elf.objects_in(elf.mapped(path)):
            if section := elf.sections(body).get(_SECTION):
                contents = elf.contents(body, section)
                if elf.unpack(_LANGUAGE, contents, elf.unpack(_ENTRY_OFFSET, contents, 0)[0])[0] == _CUDA:
                    return True
    except elf.DamagedError:  # The host linker will judge it.
        pass
    return False
