"""Times commands, and projects a Ninja log onto more cores."""

import functools
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from typing import NamedTuple


class Sample(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""


def measure(commands, environment, limit, expected_status=0):
    """Runs the commands in turn; None if one is still running after `limit` seconds."""
    started, peak = time.perf_counter(), 0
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
    return Sample(time.perf_counter() - started, peak / 1024)


def projection(build, cores):
    """A lower bound for the clean build in the log: the longer of its critical path and its work per core."""
    seconds = {}
    for line in (build / ".ninja_log").read_text().splitlines()[1:]:
        start, end, _, output, _ = line.split("\t")
        seconds[output] = (int(end) - int(start)) / 1000
    graph = subprocess.run(["ninja", "-C", build, "-t", "graph"], capture_output=True, text=True, check=True).stdout
    names = dict(re.findall(r'^"(\w+)" \[label="(.*)"\]$', graph, re.MULTILINE))
    inputs = defaultdict(list)
    for source, destination in re.findall(r'^"(\w+)" -> "(\w+)"', graph, re.MULTILINE):
        inputs[destination].append(source)

    @functools.cache
    def finish(node):
        return seconds.get(names.get(node), 0) + max(map(finish, inputs[node]), default=0)

    return max(max(map(finish, names)), sum(seconds.values()) / cores)
