"""Times commands."""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple


class Sample(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the whole machine, which must be otherwise idle, so that sccache's server counts."""
    megabytes: float
    """The peak resident size of the largest process."""

    def then(self, later):
        return Sample(self.seconds + later.seconds, self.cpu_seconds + later.cpu_seconds, max(self[2], later[2]))


def _busy_seconds():
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def measure(commands, environment, limit, expected_status=0):
    """Runs the commands in turn; None if one is still running after `limit` seconds."""
    started, busy, peak = time.perf_counter(), _busy_seconds(), 0
    for command in commands:
        with tempfile.TemporaryFile() as log:
            # Through GNU time, because a child's own figure would start at this process's size.
            argv = ["time", "--format=%M", *map(str, command)]
            process = subprocess.Popen(
                argv, env=os.environ | environment, stdout=log, stderr=log, start_new_session=True
            )
            timer = threading.Timer(limit, os.killpg, (process.pid, signal.SIGTERM))
            timer.start()
            status = process.wait()
            timer.cancel()
            if status == -signal.SIGTERM:
                return None
            log.seek(0)
            output = log.read().decode(errors="replace")
        if status != expected_status:
            sys.exit(f"{command} failed:\n{output}")
        peak = max(peak, int(output.split()[-1]))
    return Sample(time.perf_counter() - started, _busy_seconds() - busy, peak / 1024)


def take_turns(runs, rounds):
    """By name, the seconds of each round. `runs` holds functions that return a sample."""
    seconds = {name: [] for name in runs}
    for number in range(rounds):
        for name in list(runs)[:: -1 if number % 2 else 1]:
            seconds[name].append(runs[name]().seconds)
    return seconds


def print_ratios(title, seconds, reference):
    """Ratios are taken within each round, because a machine's speed drifts."""
    print(f"\n| {title} | Median | As long as '{reference}' |\n|---|---|---|")
    for name, times in seconds.items():
        ratio = statistics.median(own / other for own, other in zip(times, seconds[reference], strict=True))
        print(f"| {name} | {statistics.median(times):.3g} s | {ratio:.2f}x |", flush=True)
