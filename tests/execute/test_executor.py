"""The executor's rules, with a runner that starts no process."""

import os
import queue
import signal
import threading
import time

import pytest

from gencuda.actions.action import Action, Result
from gencuda.execute.executor import Executor, Limits
from gencuda.execute.jobserver import Jobserver
from gencuda.execute.memory import Peaks
from gencuda.execute.plans import PlanRun
from gencuda.execute.processes import ToolFailedError

GIGABYTE = 1 << 30


class Bench:
    """Each action runs until the test ends it."""

    def __init__(self, slots, free=lambda: 100 * GIGABYTE, **limits):
        self.running, self.results, self.peaks = {}, {}, Peaks()
        self.executor = Executor(self._run, Limits(slots, limits.pop("cores", slots), **limits), self.peaks, free)

    def _run(self, action):
        ending = self.running["".join(action.arguments)] = queue.Queue()
        return ending.get()

    def start(self, name, pool="", gigabytes=0, threads=0):
        """Returns once the action is running or waiting."""
        if gigabytes:
            self.peaks.remember(f"{name} ", name, gigabytes * GIGABYTE)

        def work():
            with self.executor.job(name, pool) as job:
                self.results[name] = self.executor.run(job, Action((name,), most_threads=threads))

        threading.Thread(target=work, daemon=True).start()
        requests = self.executor._waiting, self.executor._running
        self._wait_until(lambda: any(request.job.name == name for part in requests for request in list(part)))
        return self

    def end(self, name, **result):
        self._wait_until(lambda: name in self.running)
        self.running.pop(name).put(Result(**result))
        return self

    def runs(self, *names):
        self._wait_until(lambda: set(self.running) == set(names) and len(self.executor._running) == len(names))
        return True

    def _wait_until(self, holds):
        for _ in range(5000):
            with self.executor._lock:
                if holds():
                    return
            time.sleep(0.001)
        pytest.fail(f"running: {sorted(self.running)}")


def test_no_more_run_than_there_are_slots_and_earlier_jobs_go_first():
    bench = Bench(2).start("a").start("b").start("c").start("d")
    assert bench.runs("a", "b") and bench.end("b").runs("a", "c")


def test_a_full_pool_holds_back_only_its_own():
    bench = Bench(3, pools={"heavy": 1}).start("a", "heavy").start("b", "heavy").start("c")
    assert bench.runs("a", "c") and bench.end("a").runs("b", "c")


def test_a_hungry_action_waits_and_is_not_passed():
    bench = Bench(4, memory=10 * GIGABYTE).start("a", gigabytes=6).start("b", gigabytes=6).start("c")
    assert bench.runs("a") and bench.end("a").runs("b", "c")


def test_one_that_fits_nowhere_runs_alone():
    bench = Bench(4, memory=GIGABYTE).start("a", gigabytes=6).start("b")
    assert bench.runs("a") and bench.end("a").runs("b")


def test_memory_that_another_program_takes_is_waited_for():
    free = [10 * GIGABYTE]
    bench = Bench(4, lambda: free[0]).start("a")
    free[0] = GIGABYTE
    assert bench.start("b", gigabytes=2).runs("a")
    free[0] = 10 * GIGABYTE
    assert bench.runs("a", "b")


def test_a_killed_action_runs_once_more_alone():
    bench = Bench(2).start("a").start("b")
    assert bench.end("a", status=-signal.SIGKILL).runs("b") and bench.end("b").runs("a")
    bench.end("a", status=-signal.SIGKILL)._wait_until(lambda: "a" in bench.results)
    assert "was killed twice" in bench.results["a"].remark


def test_threads_take_only_idle_cores_and_count_as_slots():
    bench = Bench(6, cores=4).start("a").start("ptxas", threads=8)
    assert bench.runs("a", "ptxas3")
    assert bench.start("b", threads=8).start("c").start("d").runs("a", "ptxas3", "b1", "c")


def test_slots_come_from_the_jobserver_and_go_back(tmp_path):
    os.mkfifo(path := tmp_path / "slots")
    pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    bench = Bench(8, jobserver=Jobserver(str(path))).start("a").start("b").start("c")
    assert bench.runs("a")
    os.write(pipe, b"+")
    assert bench.runs("a", "b") and bench.end("a").runs("b", "c") and bench.end("b").runs("c")
    assert os.read(pipe, 9) == b"+"
    os.close(pipe)


PLAN = {
    "text": Action(("text",), outputs=("ii",)),
    "left": Action(("left",), inputs=("ii",), outputs=("l",)),
    "right": Action(("right",), inputs=("ii",), outputs=("r",)),
    "last": Action(("last",), inputs=("l", "r", "source")),
}


def run_plan(bench):
    errors = queue.Queue()

    def work():
        with bench.executor.job("object") as job:

            def perform(name):
                if bench.executor.run(job, PLAN[name], name).status:
                    raise ToolFailedError(name)

            try:
                PlanRun(job, PLAN).run(perform)
                errors.put("")
            except ToolFailedError as error:
                errors.put(str(error))

    threading.Thread(target=work, daemon=True).start()
    return errors


def test_a_plan_runs_side_by_side_in_the_order_of_its_files():
    errors = run_plan(bench := Bench(4))
    assert bench.runs("text") and bench.end("text").runs("left", "right")
    assert bench.executor.spare_slots() == 2
    assert bench.end("left").runs("right") and bench.end("right").runs("last")
    assert bench.end("last") and errors.get() == ""


def test_a_failure_ends_the_plan_once_what_is_running_has_ended():
    errors = run_plan(bench := Bench(4))
    assert bench.end("text").runs("left", "right") and bench.end("left", status=1).runs("right")
    assert errors.empty() and bench.end("right") and errors.get() == "left" and bench.runs()
