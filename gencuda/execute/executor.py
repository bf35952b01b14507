"""Decides when each action of a build may run: within its slots, its pools, a jobserver and the memory.

A job is the work of one step, and may have several actions waiting at once. Earlier jobs go first, so that few are
half done. Each caller waits in its own thread.
"""

import bisect
import contextlib
import itertools
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gencuda.actions.action import Action, Result
from gencuda.cache.settings import shown_size
from gencuda.execute.jobserver import Jobserver
from gencuda.execute.memory import UNLIMITED, Peaks, free_memory
from gencuda.execute.processes import ToolFailedError, ran_out_of_memory

_POLL_SECONDS = 0.01
"""Nobody tells the executor when another program frees memory or a slot."""


class Limits(NamedTuple):
    slots: int
    cores: int
    memory: int = 0
    """In bytes, or 0 for all that is free."""
    pools: Mapping[str, int] = {}
    jobserver: Jobserver | None = None


class Job:
    def __init__(self, number: int, name: str, pool: str) -> None:
        self.number, self.name, self.pool = number, name, pool
        self.demand: Callable[[], int] = lambda: 1
        """Returns how many slots it could use just now."""
        self.is_cancelled = False


class _Request:
    def __init__(self, job: Job, rank: int, memory: int, most_threads: int) -> None:
        self.job, self.order, self.memory, self.most_threads = job, (job.number, rank), memory, most_threads
        self.slots = 0
        self.admitted = threading.Event()


class Executor:
    def __init__(
        self, runner: Callable[[Action], Result], limits: Limits, peaks: Peaks, free: Callable[[], int] = free_memory
    ) -> None:
        self._runner, self._limits, self._peaks, self._free = runner, limits, peaks, free
        # It is measured before the first tool starts, since a running one has yet to reach its peak.
        self._memory = limits.memory or free()
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._jobs: list[Job] = []
        self._waiting: list[_Request] = []
        self._running: list[_Request] = []
        self._is_stopped = False
        threading.Thread(target=self._poll, daemon=True).start()

    @contextlib.contextmanager
    def job(self, name: str, pool: str = "") -> Iterator[Job]:
        with self._lock:
            self._jobs.append(job := Job(next(self._numbers), name, pool))
        try:
            yield job
        finally:
            with self._lock:
                self._jobs.remove(job)

    def spare_slots(self) -> int:
        """Returns the number of cores that nothing is waiting for. It is negative if work is queuing."""
        with self._lock:
            in_threads = sum(request.slots - 1 for request in self._running)
            return min(self._limits.slots, self._limits.cores) - sum(job.demand() for job in self._jobs) - in_threads

    def has_an_idle_slot(self) -> bool:
        with self._lock:
            used = sum(request.slots for request in self._running)
            return not self._waiting and used < min(self._limits.slots, self._limits.cores)

    def run(self, job: Job, action: Action, name: str = "", rank: int = 0) -> Result:
        """Waits for the action's turn, and runs it. `name` tells it from the job's others. A low rank goes first."""
        name, tool = f"{job.name} {name}", os.path.basename(action.arguments[0])
        result = self._run_in_turn(_Request(job, rank, self._peaks.expected(name, tool), action.most_threads), action)
        remark = f"'{tool}' died from signal {-result.status}" if result.status < 0 else ""
        if ran_out_of_memory(result):
            result = self._run_in_turn(_Request(job, rank, UNLIMITED, 1), action)
            remark = f"gencuda: note: {tool} was killed, most likely for lack of memory, so it ran again alone"
        if ran_out_of_memory(result):
            remark = (
                f"gencuda: error: {tool} was killed twice, most likely for lack of memory. The second time it ran "
                f"alone, and held {shown_size(result.peak)}\nhint: free some memory, add swap, or split the source"
            )
        self._peaks.remember(name, tool, result.peak)
        return result._replace(remark=remark)

    def stop(self) -> None:
        """Starts nothing more, and gives the jobserver its slots back."""
        with self._lock:
            self._is_stopped = True
            self._admit()

    def _run_in_turn(self, request: _Request, action: Action) -> Result:
        with self._lock:
            bisect.insort(self._waiting, request, key=lambda waiting: waiting.order)
            self._admit()
        request.admitted.wait()
        if not request.slots:
            raise ToolFailedError
        try:
            *arguments, last = action.arguments
            threads = str(request.slots) if action.most_threads else ""
            started = time.monotonic()
            result = self._runner(action._replace(arguments=(*arguments, last + threads)))
        finally:
            with self._lock:
                self._running.remove(request)
                self._admit()
        return result._replace(wall=time.monotonic() - started, threads=request.slots)

    def _admit(self) -> None:
        in_pool = Counter[str]()
        for request in self._running:
            in_pool[request.job.pool] += request.slots
        for request in list(self._waiting):
            pool, used = request.job.pool, sum(in_pool.values())
            if not self._is_stopped and not request.job.is_cancelled:
                if not (room := self._limits.pools.get(pool, UNLIMITED) - in_pool[pool]):
                    continue
                # Nothing passes an action that is waiting for memory, or small ones would do so for ever.
                if used >= self._limits.slots or not self._fits(request.memory):
                    break
                threads = min(request.most_threads, 1 + self.spare_slots(), room) if request.most_threads else 1
                request.slots = self._secure(min(used + max(threads, 1), self._limits.slots)) - used
                if request.slots <= 0:
                    request.slots = 0
                    break
                in_pool[pool] += request.slots
                self._running.append(request)
            self._waiting.remove(request)
            request.admitted.set()
        self._secure(0 if self._is_stopped else sum(in_pool.values()))

    def _fits(self, size: int) -> bool:
        """An action that would fit nowhere runs alone. Other programs may have taken memory since the build began."""
        taken = sum(request.memory for request in self._running)
        return not taken or (taken + size <= self._memory and bool(self._limits.memory or size <= self._free()))

    def _secure(self, slots: int) -> int:
        """Returns how many of that many slots the jobserver allows."""
        if not (jobserver := self._limits.jobserver):
            return slots
        own = len(self._jobs) if jobserver.each_job_has_a_slot else 1
        return min(slots, own + jobserver.hold(max(slots - own, 0)))

    def _poll(self) -> None:
        while not self._is_stopped:
            time.sleep(_POLL_SECONDS)
            with self._lock:
                self._admit()
