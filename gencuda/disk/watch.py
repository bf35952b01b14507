"""What a configure looked at on disk, so that a later change to any of it is noticed."""

import os
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from gencuda.disk.files import signature

STATE_FOLDER = ".gencuda"
"""Holds gencuda's own files in a build folder, and so marks the folder as one."""

LOCK_NAME = "gencuda.lock"

_GENERATED_NAMES = frozenset({"build.ninja", "compile_commands.json", LOCK_NAME})


class Listing(NamedTuple):
    """The visible entries of a folder, sorted."""

    files: tuple[str, ...]
    folders: tuple[str, ...]

    def digest(self) -> str:
        names = "/".join((*self.files, "", *self.folders))
        return f"{len(names)}-{zlib.crc32(os.fsencode(names)):x}"


def list_folder(path: str) -> Listing:
    """Lists a folder, leaving out hidden entries and all that gencuda generates."""
    files, folders = [], []
    try:
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _GENERATED_NAMES:
                    continue
                if os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():
                    if not os.path.isdir(f"{entry.path}/{STATE_FOLDER}"):
                        folders.append(entry.name)
                elif not entry.is_symlink() or os.path.exists(entry.path):
                    files.append(entry.name)
    except (FileNotFoundError, NotADirectoryError):
        pass
    return Listing(tuple(sorted(files)), tuple(sorted(folders)))


class Snapshot(NamedTuple):
    """Signatures of files and digests of folders, by absolute path."""

    files: dict[str, str]
    folders: dict[str, str]
    parents: list[str]
    """The files' folders, whose times move when a file is replaced by an older one."""

    def is_current(self) -> bool:
        return all(signature(path) == seen for path, seen in self.files.items()) and all(
            list_folder(path).digest() == seen for path, seen in self.folders.items()
        )

    def paths_to_watch(self) -> list[str]:
        """Existing paths whose times move when the snapshot goes out of date."""
        present = {path for path, seen in self.files.items() if seen}
        folders = {*self.parents, *self.folders}
        return sorted(present | set(map(nearest_existing, folders)))


def nearest_existing(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


class Watcher:
    """Looks at the disk on behalf of a configure, and remembers what it saw."""

    def __init__(self) -> None:
        self._files: dict[str, str] = {}
        self._parents: set[str] = set()
        self._listings: dict[str, Listing] = {}

    def file(self, path: str, *, with_folder: bool = True) -> str:
        """Watches a file, which need not exist, and returns its signature."""
        if with_folder:
            self._parents.add(path.rpartition("/")[0] or "/")
        if path not in self._files:
            self._files[path] = signature(path)
        return self._files[path]

    def written(self, path: str) -> None:
        """Watches a file from now on, since the configure itself has just written it."""
        self._files.pop(path, None)
        self.file(path)

    def fingerprint(self, paths: Iterable[str]) -> str:
        """Watches files, and returns a short text that changes when any of them does."""
        signatures = " ".join(self.file(os.path.realpath(path)) + self.file(path) for path in paths)
        return f"{zlib.crc32(signatures.encode()):08x}"

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = list_folder(folder)
        return self._listings[folder]

    def existing_files(self) -> list[str]:
        return [path for path, seen in self._files.items() if seen]

    def snapshot(self) -> Snapshot:
        digests = {path: listing.digest() for path, listing in self._listings.items()}
        return Snapshot(dict(self._files), digests, sorted(self._parents))
