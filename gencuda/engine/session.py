"""A session is what the steps of one build share: the executor, the cache, and what is known of files and compilers."""

import json
import os
import threading
import time

from gencuda.actions.traces import Files, FileState, digest
from gencuda.cache.results import Cache
from gencuda.cache.settings import LOCATION_VARIABLE, OFF, TOKEN_VARIABLE, Settings, checked_location
from gencuda.engine.settings import BuildSettings
from gencuda.execute.executor import Executor, Limits
from gencuda.execute.memory import Peaks
from gencuda.execute.processes import Processes
from gencuda.focus.patterns import Focus
from gencuda.inputs.compilers import Compilers
from gencuda.remote import settings as farm_settings
from gencuda.remote.here import Here
from gencuda.remote.link import Link

_TOOL_STATES = digest("the states of tools")
_MOST_TOOL_STATES = 200


class Notes:
    """Collects what is said only once in a build, until the next step to end prints it."""

    def __init__(self) -> None:
        self._messages: dict[str, str] = {}
        self._printed = 0
        self._taking = threading.Lock()

    def note_once(self, topic: str, message: str) -> None:
        self._messages.setdefault(topic, f"gencuda: note: {message}")

    def has_noted(self, topic: str) -> bool:
        return topic in self._messages

    def take_unprinted(self) -> list[str]:
        with self._taking:
            messages = list(self._messages.values())[self._printed :]
            self._printed += len(messages)
        return messages


class Session:
    def __init__(self, settings: BuildSettings, limits: Limits, compilers: Compilers, state: str, notes: Notes) -> None:
        """`state` is the build's state folder. It is empty under another build tool."""
        self.settings, self.compilers, self.state, self.notes = settings, compilers, state, notes
        self.work, self.started = os.getcwd(), time.monotonic()
        self.variables = {**settings.variables, TOKEN_VARIABLE: None, farm_settings.TOKEN_VARIABLE: None}
        self.focus = Focus(settings.focus)
        self.known: dict[str, FileState] = {}
        self.between_tools = self.files()
        """The files as they have been since a tool last ended. A run of cache hits looks at each only once."""
        self.processes = Processes(os.environ)
        farm = self._read_farm_settings()
        if farm and state:  # Ninja's own -j then says only how many steps may be under way.
            slots = os.environ.pop(farm_settings.LOCAL_JOBS_VARIABLE, None) or min(limits.slots, limits.cores + 1)
            limits = limits._replace(slots=int(slots))
        limits = limits._replace(memory=settings.memory, pools=settings.pools)
        self.executor = Executor(self.processes.run, limits, Peaks(state and f"{state}/peaks.json"))
        self.cache_settings = self._read_cache_settings()
        self._tool_states: dict[str, FileState] | None = None
        self._hashing = threading.Lock()
        here = Here(
            notes,
            limits.cores,
            self._tool_digest,
            self.processes.run,
            self.processes.end,
            self.executor.has_an_idle_slot,
        )
        self.farm = Link(farm, here) if farm else None

    def files(self, *, is_own: bool = False) -> Files:
        return Files(self.work, self.known, is_own=is_own)

    def cache(self) -> Cache | None:
        return Cache(self.cache_settings, self.notes) if self.cache_settings else None

    def know_tools(self, paths: tuple[str, ...]) -> None:
        """Takes the digests of compilers from the cache, since reading them would take longer than a cache hit."""
        if not (cache := self.cache()):
            return
        with self._hashing:
            if self._tool_states is None:
                self._tool_states = json.loads(cache.get_local(_TOOL_STATES) or b"{}")
            files, earlier = self.files(), self._tool_states
            states = {path: files.state(path, earlier.get(path, ("", ""))) for path in paths}
            if any(state[0] != earlier.get(path, [""])[0] for path, state in states.items()):
                self._tool_states = dict(list((earlier | states).items())[-_MOST_TOOL_STATES:])
                cache.put(_TOOL_STATES, json.dumps(self._tool_states).encode(), is_local=True)

    def stop(self) -> None:
        self.executor.stop()
        self.processes.stop()
        if self.farm:
            self.farm.stop()

    def _tool_digest(self, path: str) -> str:
        self.know_tools((path,))
        return self.files().digest(path).removesuffix("x")  # That letter marks a program.

    def _read_farm_settings(self) -> farm_settings.FarmSettings | None:
        try:
            return farm_settings.read_farm_settings(self.settings.remote_variables, self.settings.remote_flags)
        except ValueError as error:
            self.notes.note_once("farm-settings", f"this build uses no farm: {error}")
            return None

    def _read_cache_settings(self) -> Settings | None:
        from_shell = "" if self.settings.cache_is_fixed else os.environ.get(LOCATION_VARIABLE, "")
        try:
            settings = Settings(checked_location(from_shell) or self.settings.cache)
        except ValueError as error:
            if self.settings.cache != OFF or from_shell:
                self.notes.note_once("settings", f"this build uses no cache: {error}")
            return None
        return None if settings.is_off else settings
