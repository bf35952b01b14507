"""Runs cases, and gives each its verdict."""

import contextlib
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

from gencuda.disk.watch import Watcher
from gencuda.ninja.run import ending_with_us
from gencuda.report.junit import Outcome
from gencuda.resolve.delivery import Test
from gencuda.testing.cases import Case, is_one_of
from gencuda.testing.sharing import Sharing
from gencuda.toolchain.gpus import ask_driver
from gencuda.toolchain.machine import Machine

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_KEPT_OUTPUT = 1 << 20


class Manner(NamedTuple):
    jobs: int
    under: list[str]
    is_debugger: bool
    arguments: list[str]
    """They go to every test."""
    has_stubs: bool


def visible_gpus() -> list[str]:
    """Returns the entries of the user's CUDA_VISIBLE_DEVICES up to the first invalid one, or else all GPUs' numbers."""
    count = len(ask_driver(Machine(Watcher())).gpus)
    given = [entry.strip() for entry in os.environ.get(_VISIBLE, "").split(",") if entry.strip()]
    return given[:count] or list(map(str, range(count)))


def why_not(case: Case, manner: Manner, gpus: Sequence[str]) -> str:
    test = case.test
    if test.is_disabled or "DISABLED_" in (part[:9] for part in re.split(r"[./]", case.inner)):
        return (
            "" if case.inner and "--gtest_also_run_disabled_tests" in case.command((), manner.arguments) else "disabled"
        )
    if (test.gpu or test.gpus) and manner.has_stubs:
        return "needs a GPU, and this build is made from stubs"
    if case.target.runner is None and not test.command:
        return "its toolchain's code does not run here, and it has no runner"
    if (test.gpu or test.gpus) and not gpus:
        return "needs a GPU, and this machine has none"
    return f"needs {test.gpus} GPUs, and has {len(gpus)}" if test.gpus > len(gpus) else ""


def run_cases(cases: Sequence[Case], manner: Manner, gpus: Sequence[str]) -> Iterator[Outcome]:
    """Yields each outcome as it arrives."""
    reasons = {case.title: why_not(case, manner, gpus) for case in cases}
    yield from (Outcome(title, "skipped", reason) for title, reason in reasons.items() if reason)
    sharing = Sharing(
        [case for case in cases if not reasons[case.title]], 1 if manner.is_debugger else manner.jobs, gpus
    )
    ended, leaders, failed, running = queue.Queue[tuple[Case, Outcome]](), set[int](), list[Case](), 0

    def run(case: Case, variables: dict[str, str]) -> None:
        try:
            ended.put((case, _run(case, manner, variables, leaders)))
        except OSError as error:
            ended.put((case, Outcome(case.title, "failed", f"cannot start {error.filename}: {error.strerror}")))

    try:
        while True:
            for case, own in sharing.ready():
                running += 1
                variables = os.environ | ({_VISIBLE: ",".join(own)} if own else {}) | dict(case.test.env)
                if lacking := next((other for other in failed if is_one_of(other, case.test.needs)), None):
                    ended.put((case, Outcome(case.title, "failed", f"not run, since {lacking.title} failed")))
                elif manner.is_debugger:
                    ended.put((case, _debug(case, manner, variables)))
                else:
                    threading.Thread(target=run, args=(case, variables), daemon=True).start()
            if not running:
                break
            case, outcome = ended.get()
            running -= 1
            sharing.end(case)
            failed += [case] if outcome.status == "failed" else []
            yield outcome
        yield from (Outcome(case.title, "failed", "not run: tests wait for each other") for case in sharing.waiting)
    finally:
        for leader in list(leaders):  # Tests have sessions of their own, so Ctrl-C does not reach them.
            _kill_group(leader)


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _debug(case: Case, manner: Manner, variables: dict[str, str]) -> Outcome:
    """A debugger needs the terminal, and Ctrl-C is meant for it."""
    command = case.command([manner.under[0], "--return-child-result", *manner.under[1:]], manner.arguments)
    started, handler = time.monotonic(), signal.signal(signal.SIGINT, lambda *_: None)
    status = subprocess.run(command, cwd=case.test.folder, env=variables, check=False).returncode
    signal.signal(signal.SIGINT, handler)
    return Outcome(case.title, *_verdict(status, case.test._replace(matches=()), ""), "", time.monotonic() - started)


def _run(case: Case, manner: Manner, variables: dict[str, str], leaders: set[int]) -> Outcome:
    started, test = time.monotonic(), case.test
    # A file, since a child that a test leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            case.command(manner.under, manner.arguments),
            cwd=test.folder,
            env=variables | {"PWD": test.folder},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=ending_with_us(signal.SIGKILL),
        )
        leaders.add(process.pid)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(None if manner.under else test.timeout)  # Such a tool slows a program many times over.
        status = process.returncode
        _kill_group(process.pid)
        process.wait()
        leaders.discard(process.pid)
        output = _text(log, is_whole=bool(test.matches or test.must_not_match or test.skip_matches))
    if case.inner and status == 0 and "\n[  SKIPPED ] " in output:
        verdict = "skipped", output.partition(": Skipped\n")[2].partition("\n")[0] or "GTEST_SKIP"
    elif case.inner and status == 0 and "[==========] Running 0 tests" in output:
        verdict = "failed", "GoogleTest did not find this case"
    else:
        # Patterns see what CTest's would: whole lines that end in a line feed.
        lines = output.replace("\r\n", "\n")
        verdict = _verdict(status, test, lines and lines.removesuffix("\n") + "\n")
    return Outcome(case.title, *verdict, output[-_KEPT_OUTPUT:], time.monotonic() - started)


def _text(log: IO[bytes], *, is_whole: bool) -> str:
    log.seek(0 if is_whole else max(0, log.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
    return log.read().decode(errors="replace")


def _verdict(status: int | None, test: Test, output: str) -> tuple[str, str]:
    """The rules are CTest's. A time-out or a signal is a failure even where one is expected."""

    def first_match(patterns: Sequence[str]) -> str | None:
        return next((pattern for pattern in patterns if re.search(pattern, output, re.DOTALL)), None)

    if status is None:
        return "failed", f"timed out after {test.timeout:g} s"
    if status < 0:
        return "failed", f"killed by signal {-status} ({signal.strsignal(-status)})"
    if status == test.skip_status or first_match(test.skip_matches) is not None:
        return "skipped", output.strip().rpartition("\n")[2] or f"exit status {status}"
    if (unwanted := first_match(test.must_not_match)) is not None:
        problem = f"its output matches '{unwanted}'"
    elif test.matches and first_match(test.matches) is None:
        problem = f"its output does not match '{test.matches[0]}'"
    else:
        problem = f"exit status {status}" if status and not test.ignores_status else ""
    if test.fails:
        problem = "" if problem else "it was expected to fail"
    return ("failed", problem) if problem else ("passed", "")
