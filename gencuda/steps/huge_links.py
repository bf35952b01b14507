"""Links more than 2 GB of device code.

A linker puts device code between the host's code and its data, which must lie within 2 GB of each other. A script moves
it behind both. Only a link that has failed gets the script, since gold and mold cannot read it.
"""

import os

from gencuda.disk.files import digest, write_if_changed

_SCRIPT = """SECTIONS {
  .nv_fatbin : { *(.nv_fatbin) }
  __nv_relfatbin : { *(__nv_relfatbin) }
} INSERT AFTER .bss;
"""
_SIGNS = (b"relocation truncated to fit", b"relocation overflow", b"offset overflow", b"GOTPCREL", b" out of range: ")


def far_device_code(state: str, printed: bytes) -> list[str]:
    """The arguments for a second try, if this is why the link failed."""
    if not any(sign in printed for sign in _SIGNS):
        return []
    # Links run side by side, so each writes a script of its own.
    path = f"{state}/far-device-code/{digest(printed)}.ld"
    write_if_changed(os.path.abspath(path), _SCRIPT)
    return ["-T", path]
