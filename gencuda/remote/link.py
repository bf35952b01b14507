"""Joins a build to its farm. gRPC takes long to load, so that waits until a stage is really sent."""

import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from gencuda.actions.action import Action, Result
from gencuda.cache.server import use_installed_packages
from gencuda.remote.blobs import FarmError
from gencuda.remote.here import TOPIC, Here
from gencuda.remote.settings import FarmSettings

if TYPE_CHECKING:
    from gencuda.remote.farm import Farm


class Link:
    def __init__(self, settings: FarmSettings, here: Here) -> None:
        self.settings, self._here = settings, here
        self._farm: Farm | None = None
        self._connecting = threading.Lock()
        self._is_broken = here.notes.has_noted(TOPIC)  # Under the launcher, an earlier compile may have failed.

    @property
    def is_working(self) -> bool:
        return not self._is_broken and not (self._farm and self._farm.is_given_up)

    def run(self, action: Action, folder: str, run_here: Callable[[], Result]) -> Result:
        with self._connecting:
            if self.is_working and not self._farm:
                self._connect()
        return self._farm.run(action, folder, run_here) if self._farm else run_here()

    def stop(self) -> None:
        self._is_broken = True
        if self._farm:
            self._farm.stop()

    def _connect(self) -> None:
        use_installed_packages()
        try:
            from gencuda.remote.farm import Farm

            self._farm = Farm(self.settings, self._here)
        except (ImportError, FarmError) as error:
            self._is_broken = True
            lacking = f"cannot be reached (gencuda[remote] is not installed for {sys.executable})"
            self._here.note_fault(self.settings, str(error) if isinstance(error, FarmError) else lacking)
