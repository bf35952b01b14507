"""Lets the compiles of another tool's build remember for one another that the cache has failed."""

import os
import time

from gencuda.disk.files import digest, write_if_changed
from gencuda.steps.this_build import ThisBuild

_REMEMBERED_SECONDS = 60
"""There is no telling where such a build ends."""


class OneCompile(ThisBuild):
    def __init__(self, state: str, cache_folder: str) -> None:
        super().__init__(state)
        self._cache_folder = cache_folder

    def _shared_marker(self, topic: str) -> str:
        """Other settings, such as a new token, get another try."""
        settings = sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith("GENCUDA_CACHE"))
        return f"{self._cache_folder}/notes-1/{digest(topic, *settings)[:16]}"

    def has_noted(self, topic: str) -> bool:
        try:
            return 0 <= time.time() - os.path.getmtime(self._shared_marker(topic)) < _REMEMBERED_SECONDS
        except OSError:
            return super().has_noted(topic)

    def note_once(self, topic: str, message: str) -> None:
        if self.has_noted(topic):
            return
        super().note_once(topic, message)
        try:
            write_if_changed(self._shared_marker(topic), "")
            os.utime(self._shared_marker(topic))
        except OSError:
            pass
