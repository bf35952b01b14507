"""Makes a program end when it launches a kernel that was left out. templates/focus.h has the code that does it."""

import os
import re
from collections.abc import Mapping

from gencuda.disk.files import read
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.focus.patterns import LEFT_OUT_MARK, Focus

_HEADER = f"{TEMPLATE_FOLDER}/focus.h"
_REGISTRATION = re.compile(rb"\b__cudaRegisterEntry\(\w+, (.*?), ([\w$]+), \(?-?[0-9]+\)?\);")


def header_text(left_out: Mapping[str, str], focus: Focus) -> bytes:
    """Returns what a focused source's host code must start with. `left_out` has the kernels' names by symbol."""
    rows = (
        b"{%s, %s, 0, 0}" % (_literal(LEFT_OUT_MARK + symbol.encode()), _literal(_message(name, focus)))
        for symbol, name in left_out.items()
    )
    return b"#define GENCUDA_LEFT_OUT %s\n%s" % (b", ".join(rows), read(_HEADER))


def _message(name: str, focus: Focus) -> bytes:
    return os.fsencode(
        f"gencuda: error: the program launched {name}, which --focus {focus} left out of this build\n"
        "hint: add it to the focus, or build with --focus none (or with GENCUDA_FOCUS=none, if that set it)\n"
    )


def _literal(text: bytes) -> bytes:
    return b'"%s"' % re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % found[0][0], text)


def noting_registrations(stubs: bytes) -> bytes:
    return _REGISTRATION.sub(rb'::gencuda_focus::note((const void*)\1, "\2");\g<0>', stubs)


def symbols_left_out(built: bytes) -> list[str]:
    return [symbol.decode() for symbol in re.findall(LEFT_OUT_MARK + rb"([\w$]+)", built)]


def link_arguments() -> list[str]:
    """Returns what a link needs, for sources that launch another source's kernel by its address."""
    names = re.findall(r"^GENCUDA_(?:LAUNCH|CHECK)\((\w+)", read(_HEADER).decode(), re.MULTILINE)
    # The wrappers refer to the runtime only weakly, so it would not be linked if the program called nothing else in it.
    for_the_linker = ["--undefined=cudaRuntimeGetVersion", *(f"--wrap={name}" for name in names)]
    return ["-w", "-fPIC", "-x", "c++", _HEADER, "-x", "none", "-Wl," + ",".join(for_the_linker)]
