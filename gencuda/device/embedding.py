"""Writes the header and the assembly through which a host target embeds files."""

import os
import re
from typing import NamedTuple

from gencuda.disk.layout import Layout
from gencuda.disk.templates import render


class Embedding(NamedTuple):
    name: str
    files: tuple[str, ...]
    header: str
    assembly: str


def identifier(name: str) -> str:
    return re.sub(r"^(?=[0-9])|[^A-Za-z0-9_]", "_", name)


def _escaped(text: str) -> str:
    """For a string in assembly, which the preprocessor reads first."""
    return re.sub(rb"[^\w ./+=@-]", lambda found: b"\\%03o" % found[0][0], os.fsencode(text)).decode()


def embedding_files(embedding: Embedding, layout: Layout) -> dict[str, str]:
    """Neither holds the bytes, so both exist before the build, for an editor to read."""
    files = []
    for path in embedding.files:
        name = os.path.basename(path)
        arch = re.search(r"\.(?:sm|compute)_([0-9]+)[af]?\.\w+$", name)
        place = _escaped(layout.from_work(path))
        files.append(
            {"name": _escaped(name), "symbol": identifier(name), "arch": arch[1] if arch else 0, "path": place}
        )
    values = {"prefix": identifier(embedding.name), "files": files}
    return {embedding.header: render("embed.h.j2", **values), embedding.assembly: render("embed.S.j2", **values)}
