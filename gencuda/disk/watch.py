"""Looks at the disk on behalf of a configure, and keeps a trace of what it saw."""

import os
from collections.abc import Iterable

from gencuda.actions.traces import MISSING, Files, Listing, Trace, list_folder, signature

_LARGEST_READ = 4 << 20
"""Configuring again takes less time than reading a compiler would, so a larger file counts by its signature alone."""


class Watcher:
    def __init__(self) -> None:
        self.trace = Trace()
        self._listings: dict[str, Listing] = {}

    def file(self, path: str, *, is_own: bool = False) -> bool:
        """Watches a file, and returns whether it exists. `is_own` says that the configure has just written it."""
        if is_own or path not in self.trace.files:
            status = (files := Files(os.curdir, is_own=is_own)).status(path)
            is_large = status and status.st_size > _LARGEST_READ
            self.trace.files[path] = (signature(path), "") if is_large else files.state(path)
        return self.trace.files[path][1] != MISSING

    def files(self, paths: Iterable[str]) -> tuple[str, ...]:
        """Watches files, and returns those that exist."""
        return tuple(filter(self.file, paths))

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = list_folder(folder)
            self.trace.listings[folder] = self._listings[folder].digest()
        return self._listings[folder]
