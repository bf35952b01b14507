"""Runs the actions of a plan side by side, each once those that write its inputs have ended."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

from gencuda.actions.action import Action
from gencuda.execute.executor import Job

Name = TypeVar("Name", bound=Hashable)


class _AbandonedError(Exception):
    """Another part of the plan has failed."""


class PlanRun(Generic[Name]):
    def __init__(self, job: Job, plan: Mapping[Name, Action]) -> None:
        self._job, self._plan = job, plan
        self._writers = {path: name for name, action in plan.items() for path in action.outputs}
        self._ended = {name: threading.Event() for name in plan}
        self._waiting_for: dict[Name, tuple[Name, ...]] = {
            name: tuple(self._writers[path] for path in action.inputs if path in self._writers)
            for name, action in plan.items()
        }
        self._errors: list[Exception] = []

    def run(self, perform: Callable[[Name], None]) -> None:
        """Calls `perform` for each action, in a thread of its own. The first exception ends the plan, and is raised."""
        self._job.demand = self._count_ready
        threads = [threading.Thread(target=self._take_on, args=(name, perform), daemon=True) for name in self._plan]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self._job.demand, self._job.is_cancelled = lambda: 1, False
        if self._errors:
            raise self._errors[0]

    def wait(self, name: Name, *others: Name) -> None:
        """Lets the action `name` wait for others that it has only now turned out to need."""
        self._waiting_for[name] = others
        for other in others:
            self._ended[other].wait()
        if self._errors:
            raise _AbandonedError

    def _take_on(self, name: Name, perform: Callable[[Name], None]) -> None:
        try:
            self.wait(name, *self._waiting_for[name])
            perform(name)
        except Exception as error:
            self._errors.append(error)
            self._job.is_cancelled = True
        finally:
            self._ended[name].set()

    def _count_ready(self) -> int:
        pending = {name for name, ended in self._ended.items() if not ended.is_set()}
        return max(1, sum(pending.isdisjoint(self._waiting_for[name]) for name in pending))
