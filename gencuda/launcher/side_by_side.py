"""Runs a compile's stages in several processes, as far as `--threads` and the build's jobserver allow."""

import _signal  # type: ignore[import-not-found]
import os
import select
import sys
from collections.abc import Callable

from gencuda.staged.stages.tools import ToolFailedError
from gencuda.steps.job_slots import jobserver


class Workers:
    def __init__(self, threads: str | None) -> None:
        """Before any file is opened, since that could take the number of a pipe that make has closed."""
        pipes, processors = jobserver(), len(os.sched_getaffinity(0))
        self._most = (int(threads) or processors) if threads else processors if pipes else 1
        # Opened anew, so that it does not block here and still does for its other users.
        self._jobserver = os.open(pipes[0], os.O_RDWR | os.O_NONBLOCK) if pipes else None
        self._tokens: list[bytes] = []
        self._running: dict[int, int] = {}
        """Each worker's process, by a pipe that closes when it ends."""

    def run(self, stages: list[str], here: Callable[[str], object], in_a_worker: Callable[[str], object]) -> None:
        if self._most == 1:
            for stage in stages:
                here(stage)
            return
        waiting, has_failed = stages[::-1], False
        try:
            while self._running or (waiting and not has_failed):
                has_room = bool(waiting) and not has_failed and len(self._running) < self._most
                if has_room and self._has_a_slot():
                    self._start(in_a_worker, waiting.pop())
                    continue
                self._give_back_spare_slots()
                tokens = [self._jobserver] if has_room and self._jobserver is not None else []
                for ended in self._running.keys() & select.select([*self._running, *tokens], [], [])[0]:
                    os.close(ended)
                    has_failed |= bool(os.waitpid(self._running.pop(ended), 0)[1])
        finally:
            while self._running:
                os.kill(worker := self._running.popitem()[1], _signal.SIGTERM)
                os.waitpid(worker, 0)
            self._give_back_spare_slots()
        if has_failed:
            raise ToolFailedError

    def _has_a_slot(self) -> bool:
        """This process was started with one."""
        if self._jobserver is not None and len(self._running) > len(self._tokens):
            try:
                self._tokens.append(os.read(self._jobserver, 1))
            except BlockingIOError:
                return False
        return True

    def _give_back_spare_slots(self) -> None:
        while self._jobserver is not None and self._tokens and len(self._tokens) >= len(self._running):
            os.write(self._jobserver, self._tokens.pop())

    def _start(self, work: Callable[[str], object], stage: str) -> None:
        reader, writer = os.pipe()
        sys.stderr.flush()
        if worker := os.fork():
            os.close(writer)
            self._running[reader] = worker
            return
        status = 1
        try:
            work(stage)
            status = 0
        except (ToolFailedError, OSError) as error:
            sys.stderr.write(f"{error}\n" if str(error) else "")
        finally:
            sys.stderr.flush()
            os._exit(status)
