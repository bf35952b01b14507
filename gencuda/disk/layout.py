"""Where a build's files go, in the build folder and once installed."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from gencuda.actions.traces import STATE_FOLDER
from gencuda.disk.files import read_json

OWNERSHIP = "# Written by gencuda."
"""Starts a file outside the build folder that gencuda may overwrite."""


def is_within(path: str, folder: str) -> bool:
    """Tells whether the path is the folder or lies below it."""
    return path.startswith(folder) and (path[len(folder) : len(folder) + 1] in ("", "/") or folder == "/")


class InstallScheme(NamedTuple):
    """Folders below the prefix."""

    programs: str = "bin"
    libraries: str = "lib"
    headers: str = "include"
    pkg_config: str = "lib/pkgconfig"
    cmake: str = "lib/cmake"


SCHEME = InstallScheme()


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

    def recall(self, name: str) -> Any:
        """What such a file holds as JSON; None if it is missing or damaged."""
        return read_json(self.state(name))

    def is_built(self, path: str) -> bool:
        return is_within(path, self.build)

    def from_work(self, path: str) -> str:
        return os.path.relpath(path, self.work)
