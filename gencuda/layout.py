"""Where a build's files go."""

from __future__ import annotations

import os
from typing import NamedTuple

from gencuda.watch import STATE_FOLDER


class Layout(NamedTuple):
    """Absolute paths, free of symlinks, since commands use `..` between them."""

    source: str
    """The folder that was configured."""
    work: str
    """Holds build.ninja; commands run here."""
    build: str

    @staticmethod
    def of(source: str, build_dir: str | None) -> Layout:
        source = os.path.realpath(source)
        if build_dir is None:
            return Layout(source, source, os.path.join(source, "build"))
        build = os.path.realpath(build_dir)
        return Layout(source, build, build)

    @property
    def ninja_file(self) -> str:
        return os.path.join(self.work, "build.ninja")

    def state(self, name: str) -> str:
        """One of gencuda's own files in the build folder."""
        return f"{self.build}/{STATE_FOLDER}/{name}"

    def from_work(self, path: str) -> str:
        return os.path.relpath(path, self.work)
