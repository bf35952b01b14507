"""Runs Ninja."""

import contextlib
import os
import re
import signal
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from gencuda.disk.layout import Layout
from gencuda.steps import job_slots
from gencuda.toolchain.ninja_program import find_ninja

CLAIM_VARIABLE = "GENCUDA_CLAIMED"
"""Names the build folder that the command above this process holds, so that a regeneration does not wait for it."""

_SET_PARENT_DEATH_SIGNAL = 1


def ending_with_us(with_signal: int) -> Callable[[], object]:
    """A `preexec_fn`, for the case that gencuda is killed outright."""
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_SET_PARENT_DEATH_SIGNAL, int(with_signal))


def run_ninja(
    layout: Layout, arguments: Sequence[str], jobs: int | None, output: IO[str] | IO[bytes] | None = None
) -> int:
    """Returns its status. Without `output` it keeps the terminal, and with it its progress line."""
    environment = os.environ | {CLAIM_VARIABLE: layout.work}
    if os.environ.get("NO_COLOR"):  # Only on a dumb terminal does Ninja remove the compilers' colours.
        environment["TERM"] = "dumb"
    with _job_slots() as (pipes, descriptors, most):
        if pipes:
            environment[job_slots.VARIABLE] = "\n".join(pipes)
        # -C also tells editors where the paths in diagnostics start.
        options = ["-C", os.path.relpath(layout.work)] if layout.work != os.getcwd() else []
        options += [f"-j{jobs or most}"] if jobs or most else []
        with subprocess.Popen(
            [find_ninja(), *options, *arguments],
            env=environment,
            stdin=output and subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=descriptors,
            preexec_fn=ending_with_us(signal.SIGTERM),
        ) as ninja:
            try:
                return ninja.wait()
            except BaseException:
                ninja.terminate()
                ninja.wait()  # It ends its commands, and removes their half-written files.
                raise


@contextlib.contextmanager
def _job_slots() -> Iterator[tuple[list[str], list[int], int]]:
    """The pipes of the jobserver above us, if there is one; their descriptors; and its number of jobs.

    Steps take the slots, since Ninja before 1.13 knows no jobserver, and no Ninja knows that of make before 4.4.
    """
    flags, paths = job_slots.make_flags(), job_slots.jobserver()
    shared = [int(os.path.basename(path)) for path in paths if paths[1:]]
    if not paths:
        yield [], [], 1 if "-j1" in flags.split() else 0
        return
    own = os.pipe()  # Holds the one slot that this process was started with.
    os.write(own[1], b"+")
    most = re.search(r"(?:^|\s)-j([0-9]+)", flags)
    try:
        yield [f"/proc/self/fd/{own[0]}", paths[0]], [*own, *shared], int(most[1]) if most else os.cpu_count() or 1
    finally:
        os.close(own[0])
        os.close(own[1])


def read_graph(work: str) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Ninja's nodes: the names of those that are files or targets, and each one's inputs."""
    dot = os.fsdecode(subprocess.run([find_ninja(), "-t", "graph"], cwd=work, capture_output=True, check=False).stdout)
    inputs = defaultdict(list)
    for source, destination in re.findall(r'^"(\w+)" -> "(\w+)"', dot, re.MULTILINE):
        inputs[destination].append(source)
    return dict(re.findall(r'^"(\w+)" \[label="(.*)"\]$', dot, re.MULTILINE)), inputs
