"""Uses Linux's Landlock to keep a process, and all that it starts, from writing in some folders."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Collection

from gencuda.disk.layout import is_within
from gencuda.manifest.document import folders_above

# The numbers are those of <linux/landlock.h>, <linux/prctl.h> and <asm/unistd.h>.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _SET_NO_NEW_PRIVS = 444, 445, 446, 38
_WRITE, _REMOVE_MAKE_OR_MOVE, _TRUNCATE = 0x2, 0x3FF0, 0x4000


def forbid_writing(protected: Collection[str], scratch: str) -> None:
    """Restricts this process for good, except in `scratch`. It does nothing where the kernel lacks Landlock 2.

    Landlock can only allow, so each neighbour of the protected paths, and of the folders above them, gets a rule.
    """
    libc = ctypes.CDLL(None)
    version = libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)
    if version < 2:  # The first version forbids every move between folders.
        return
    on_files = _WRITE | (_TRUNCATE if version > 2 else 0)
    on_folders = on_files | _REMOVE_MAKE_OR_MOVE
    rules = libc.syscall(_CREATE_RULESET, struct.pack("Q", on_folders), ctypes.c_size_t(8), 0)
    above = {folder for path in protected for folder in folders_above(path)}
    readable = (folder for folder in above if os.path.isdir(folder) and os.access(folder, os.R_OK))
    neighbours = {entry.path for folder in readable for entry in os.scandir(folder)} - above
    for path in (scratch, *(path for path in neighbours if not any(is_within(path, top) for top in protected))):
        with contextlib.suppress(OSError):  # It may be gone by now.
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            allowed = on_folders if os.path.isdir(path) and not os.path.islink(path) else on_files
            libc.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", allowed, handle), 0)
            os.close(handle)
    libc.prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    libc.syscall(_RESTRICT_SELF, rules, 0)
