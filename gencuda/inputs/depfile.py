"""Reads the depfiles that tools write, and writes ones that Ninja can read."""

import functools
import os
import re
from collections.abc import Iterable

from gencuda.disk.files import read

_UNREADABLE = re.compile(r"""['"&;*?<>|^`\\\x00-\x1f\x7f]|:$""")
"""No escape gets these characters past Ninja 1.11's depfile reader."""
_ESCAPED_BLANK = re.compile(r"\\(\\*)\1([ \t])")
"""gcc also doubles the backslashes that stand before it."""


def read_nvcc_depfile(path: str) -> list[str]:
    lines = os.fsdecode(read(path)).partition(" : ")[2].split("\n")
    return list(filter(None, (line.removesuffix(" \\").strip().replace("\\ ", " ") for line in lines)))


def read_gcc_depfile(path: str) -> list[str]:
    """Returns the prerequisites of all its rules."""
    text = re.sub(r"\\\r?\n", " ", os.fsdecode(read(path)))
    lines = re.split(r"\r?\n", _ESCAPED_BLANK.sub(lambda found: found[1] + found[2].replace(" ", "\0"), text))
    names = (name for line in lines for name in re.split(r":(?:\s|$)", line + ":", maxsplit=1)[1][:-1].split(" "))
    plain = (name.replace("\0", " ").replace("\\#", "#").replace("$$", "$") for name in names if name)
    return list(dict.fromkeys(plain))


@functools.cache
def _is_readable(name: str) -> bool:
    return not _UNREADABLE.search(name)


def write_depfile(path: str, files: Iterable[str]) -> None:
    """Leaves out what Ninja could not read. The check before each build covers every file in any case."""
    names = "\n".join(filter(_is_readable, files))
    escaped = names.replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ").replace("\n", " \\\n  ")
    with open(path, "wb") as file:
        file.write(os.fsencode(f"output: {escaped}\n"))
