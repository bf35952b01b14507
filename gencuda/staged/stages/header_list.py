"""The files that a source's texts came from, in the order in which nvcc's own depfile has them."""

import os

from gencuda.disk.files import read, write_if_changed
from gencuda.staged.stages.store import Memo

HEADER_LIST = "headers"
"""In a source's folder of stages. Each line is a path, after a letter that says whether it is the system's."""
_OWN, _SYSTEM = b"o", b"s"


def headers_in(text: bytes) -> list[bytes]:
    """As lines of the list."""
    import re

    entered = dict.fromkeys(re.findall(rb'\n# 1 "([^<].*)" 1( 3)?', text))
    return [(_SYSTEM if is_system else _OWN) + re.sub(rb"\\(.)", rb"\1", name) for name, is_system in entered]


def write_header_list(path: str, texts: list[Memo]) -> None:
    """The host's text is the first, and nvcc reads it last."""
    write_if_changed(path, b"\n".join(dict.fromkeys(line for memo in (*texts[1:], texts[0]) for line in memo.headers)))


def read_header_list(path: str, *, with_system: bool) -> list[str]:
    lines = (line for line in read(path).splitlines() if with_system or line.startswith(_OWN))
    return list(dict.fromkeys(os.fsdecode(line[1:]) for line in lines))
