"""Runs Ninja."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import IO

from gencuda.disk.layout import Layout
from gencuda.disk.locks import CLAIM_VARIABLE
from gencuda.execute.jobserver import inherited_descriptors, jobserver_paths, make_flags
from gencuda.focus.patterns import Focus
from gencuda.remote.settings import LOCAL_JOBS_VARIABLE, read_farm_settings
from gencuda.steps.check import read_settings
from gencuda.toolchain.ninja_program import find_ninja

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
    # The helper takes the jobserver's slots, since Ninja before 1.13 knows none, and no Ninja that of make before 4.4.
    jobserver, most = jobserver_paths(), [int(word[2:]) for word in make_flags() if re.fullmatch(r"-j[0-9]+", word)]
    jobs = jobs or ([os.cpu_count(), *most][-1] if jobserver else 1 if most == [1] else None)
    if remote_jobs := _remote_jobs(layout):
        jobs = jobs or len(os.sched_getaffinity(0)) + 1
        environment[LOCAL_JOBS_VARIABLE], jobs = str(jobs), jobs + remote_jobs
    # -C also tells editors where the paths in diagnostics start.
    options = ["-C", os.path.relpath(layout.work)] if layout.work != os.getcwd() else []
    with subprocess.Popen(
        [find_ninja(), *options, *([f"-j{jobs}"] if jobs else []), *arguments],
        env=environment,
        stdin=output and subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=inherited_descriptors(jobserver),
        preexec_fn=ending_with_us(signal.SIGTERM),
    ) as ninja:
        try:
            status = ninja.wait()
        except BaseException:
            ninja.terminate()
            ninja.wait()  # It ends its commands, and removes their half-written files.
            raise
    return status or _check_focus(layout, output)


def _remote_jobs(layout: Layout) -> int:
    with contextlib.suppress(ValueError):  # The build itself says what is wrong.
        if settings := read_settings(layout.state("")):
            return farm.jobs if (farm := read_farm_settings(settings.remote_variables, settings.remote_flags)) else 0
    return 0


def _check_focus(layout: Layout, output: IO[str] | IO[bytes] | None) -> int:
    """build.ninja has an edge for this, but Ninja runs it only when it builds everything."""
    if not (settings := read_settings(layout.state(""))) or not settings.focus:
        return 0
    from gencuda.focus.matching import complaint_about

    paths = [os.path.join(layout.work, path) for path in settings.focused_files]
    if complaint := complaint_about(Focus(settings.focus), paths):
        os.write((output or sys.stderr).fileno(), os.fsencode(f"{complaint}\n"))
    return 1 if complaint else 0


def read_graph(work: str) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Ninja's nodes: the names of those that are files or targets, and each one's inputs."""
    dot = os.fsdecode(subprocess.run([find_ninja(), "-t", "graph"], cwd=work, capture_output=True, check=False).stdout)
    inputs = defaultdict(list)
    for source, destination in re.findall(r'^"(\w+)" -> "(\w+)"', dot, re.MULTILINE):
        inputs[destination].append(source)
    return dict(re.findall(r'^"(\w+)" \[label="(.*)"\]$', dot, re.MULTILINE)), inputs
