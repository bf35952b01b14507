"""Runs an action on the farm, and here if anything goes wrong there.

Nothing tells a slow farm from a dead worker or an endless queue, and no time limit fits every stage. So an action that
has been away for long also starts here, if a slot is idle, and the first result counts.
"""

import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from gencuda.actions.action import Action, Place, Result
from gencuda.cache.settings import is_read_only
from gencuda.disk.files import write_if_changed
from gencuda.remote.blobs import Blob, FarmError
from gencuda.remote.connection import Connection
from gencuda.remote.here import Here
from gencuda.remote.parcel import Parcel, libraries_of
from gencuda.remote.settings import FarmSettings

_MOST_FAILURES_IN_A_ROW = 3
_POLL_SECONDS = 0.2


class _Trip:
    """One action's way to the farm and back."""

    def __init__(self) -> None:
        self.left = time.monotonic()
        self.changed = threading.Event()
        """It is set when the trip ends, when the farm is given up, and when a run here ends."""
        self.parcel: Parcel | None = None
        self.call: Any = None
        self.was_cached = self.is_executing = self.is_abandoned = False
        self.files: dict[str, bytes] = {}
        self.result: Result | None = None
        self.error: FarmError | None = None

    @property
    def has_succeeded(self) -> bool:
        return bool(self.result and not self.result.status)

    def follow(self, call: Any) -> None:
        self.call = call
        if self.is_abandoned:
            call.cancel()

    def abandon(self) -> None:
        self.is_abandoned = True
        if self.call:
            self.call.cancel()


class Farm:
    def __init__(self, settings: FarmSettings, here: Here) -> None:
        self._settings, self._here, self._may_store, cores = settings, here, not is_read_only(), here.cores
        self._connection = Connection(settings)
        self._slots = threading.Semaphore(settings.jobs or cores)
        self._racing = threading.Semaphore(cores)
        self._packing = threading.Semaphore(cores)
        """Packing reads an action's inputs, so it counts as local work."""
        self._libraries = functools.cache(
            lambda tool: libraries_of(os.fsdecode(here.run(Action(("ldd", tool))).printed))
        )
        self._trips: set[_Trip] = set()
        self._failures, self._last_progress = 0, 0.0
        self.is_given_up = False

    def run(self, action: Action, folder: str, run_here: Callable[[], Result]) -> Result:
        """Returns the action's result from the farm, or else from `run_here`. Its files all lie in `folder`."""
        with self._slots:
            trip, local = _Trip(), None
            self._trips.add(trip)
            try:
                if not self.is_given_up:
                    threading.Thread(target=self._travel, args=(trip, action, folder), daemon=True).start()
                    local = self._wait(trip, action, run_here)
            finally:
                self._trips.remove(trip)
                trip.abandon()
        if trip.result and trip.has_succeeded and not local:
            self._failures, self._last_progress = 0, time.monotonic()
            for path, contents in trip.files.items():
                write_if_changed(os.path.abspath(path), contents)
            return trip.result
        local = local or run_here()
        if trip.result and trip.result.status and not local.status:
            said = os.fsdecode(trip.result.printed).strip().partition("\n")[0][:200] or f"status {trip.result.status}"
            self._failed(f"could not run {os.path.basename(action.arguments[0])} ({said})")
        elif (not self._settings.jobs or trip.was_cached) and not local.status:
            self._store(trip, local)  # This also mends a cached result whose files were evicted.
        return local

    def stop(self) -> None:
        self.is_given_up = True
        for trip in list(self._trips):
            trip.changed.set()
        self._connection.close()

    def _travel(self, trip: _Trip, action: Action, folder: str) -> None:
        def note_start() -> None:
            trip.is_executing, self._last_progress = True, time.monotonic()

        try:
            with self._packing:
                libraries = self._libraries(action.arguments[0])
                paths = (*action.tools, *libraries.values())
                tools = {path: Blob(self._here.tool_digest(path), os.path.getsize(path), path) for path in paths}
                trip.parcel = parcel = Parcel(action, folder, libraries, tools, self._settings.platform)
            answer, place = self._connection.cached_result(parcel.key), Place.FARMS_CACHE
            trip.was_cached = bool(answer and not answer.exit_code)  # Some farms remember failures too.
            if not trip.was_cached and self._settings.jobs:
                self._connection.upload([*parcel.description, *parcel.inputs])
                answer, place = self._connection.execute(parcel.key, trip.follow, note_start), Place.FARM
            if answer and (trip.was_cached or place is Place.FARM):
                trip.files, result = parcel.unpack(answer, self._connection.download)
                trip.result = result._replace(place=place, wall=time.monotonic() - trip.left)
        except FarmError as error:
            trip.error = error
        except (OSError, UnicodeError):
            pass  # A file has gone, or its name is no text. The run here shows what that means.
        finally:
            trip.changed.set()

    def _wait(self, trip: _Trip, action: Action, run_here: Callable[[], Result]) -> Result | None:
        """Returns the result of a run here, if one was begun and the farm was not sooner."""
        trip.changed.wait(self._settings.patience)
        local = None
        while not trip.changed.is_set():
            if self._here.has_an_idle_slot() and self._racing.acquire(blocking=False):
                try:
                    local = self._race(trip, action, run_here)
                finally:
                    self._racing.release()
            trip.changed.wait(_POLL_SECONDS)
        if trip.error and trip.was_cached:  # One damaged result says nothing of the others.
            self._here.note_fault(self._settings, str(trip.error))
        elif trip.error:
            self._failed(str(trip.error))
        elif local and not trip.result:
            if self._last_progress < trip.left and not any(other.is_executing for other in list(self._trips)):
                self._failed("is not starting any stage: it is slow or full, or no worker matches", is_final=True)
            elif not self.is_given_up:
                self._here.note_fault(self._settings, "was slower than this machine, or lost a worker")
        return local

    def _race(self, trip: _Trip, action: Action, run_here: Callable[[], Result]) -> Result | None:
        has_ended, was_beaten = threading.Event(), threading.Event()

        def end_the_loser() -> None:
            trip.changed.wait()
            while trip.has_succeeded and not has_ended.is_set():
                was_beaten.set()
                self._here.end(action)
                has_ended.wait(_POLL_SECONDS)

        (watcher := threading.Thread(target=end_the_loser, daemon=True)).start()
        try:
            local = run_here()
        finally:
            has_ended.set()
            trip.changed.set()
            watcher.join()
        return None if was_beaten.is_set() else local

    def _store(self, trip: _Trip, result: Result) -> None:
        """Gives the farm's cache a result from here, and waits for that no longer than the patience."""
        if not (parcel := trip.parcel) or not self._may_store or self.is_given_up:
            return
        (answer, blobs), problems = parcel.pack(result), ["is too slow"]

        def send() -> None:
            try:
                self._connection.upload(blobs, even_if_there=trip.was_cached)
                self._connection.store_result(parcel.key, answer)
                problems.clear()
            except FarmError as error:
                problems[0] = str(error)

        (sending := threading.Thread(target=send, daemon=True)).start()
        sending.join(max(self._settings.patience, 1))
        for problem in problems[:1]:
            self._may_store = False
            self._here.note_fault(self._settings, problem, "this build sends it no results")

    def _failed(self, what: str, *, is_final: bool = False) -> None:
        if not self.is_given_up:
            self._here.note_fault(self._settings, what)
            self._failures += 1
            if is_final or self._failures >= _MOST_FAILURES_IN_A_ROW:
                self.stop()
