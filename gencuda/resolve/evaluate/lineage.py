"""A manifest's place among the others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gencuda.manifest.blocks import Block

FETCH_FOLDER = "__fetch"
"""In the build folder, holds what is built from each fetched source."""


class Subproject(NamedTuple):
    folder: str
    manifest: Block
    parents: tuple[Subproject, ...]
    """From the root down. That of a fetched subproject is the manifest that declares the fetch."""
    top: str
    """The root's folder, or that of the fetched source that it is part of."""
    fetch_name: str = ""

    @property
    def from_top(self) -> str:
        return self.folder[len(self.top) :].lstrip("/")

    @property
    def place(self) -> str:
        """What its labels have before the colon; empty for the root."""
        return f"{self.fetch_name}//{self.from_top}" if self.fetch_name else self.from_top

    @property
    def build_subfolder(self) -> str:
        return f"{FETCH_FOLDER}/{self.fetch_name}/{self.from_top}" if self.fetch_name else self.from_top

    def upwards(self) -> Iterator[Subproject]:
        """Itself and then its parents, as far as they come from the same source."""
        return (above for above in (self, *reversed(self.parents)) if above.top == self.top)

    def declaring_check(self, name: str) -> Subproject | None:
        return next(
            (above for above in self.upwards() if any(key.value == name for key in above.manifest.checks)), None
        )

    def check_names(self) -> list[str]:
        return [name.value for above in self.upwards() for name in above.manifest.checks]
