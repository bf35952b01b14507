"""`gencuda test` runs a build's tests."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from gencuda.builddir.summary import Summary, TargetSummary, read_summary
from gencuda.cli.build import make
from gencuda.cli.configure import open_build
from gencuda.cli.output import coloured
from gencuda.cli.under import command_under, is_debugger
from gencuda.disk.files import write_if_changed
from gencuda.disk.layout import Layout
from gencuda.disk.locks import CLAIM_VARIABLE
from gencuda.disk.watch import Watcher
from gencuda.errors import UsageError, suggest
from gencuda.ninja.run import ending_with_us
from gencuda.report.junit import Outcome, junit_text
from gencuda.resolve.delivery import Test
from gencuda.toolchain.gpus import gpus
from gencuda.toolchain.machine import Machine

SKIP_STATUS = 77
_KEPT_OUTPUT = 1 << 20
_WORDS = {"passed": "PASS", "failed": "FAIL", "skipped": "SKIP"}
_HOW = "give an executable `test: true`"


def test(arguments: Namespace) -> int:
    with open_build(arguments) as layout:
        return _test(layout, arguments)


def _chosen(summary: Summary, written: str) -> TargetSummary:
    """`TARGET[NAME]` is one of a list of tests."""
    label, bracket, name = written.removesuffix("]").partition("[")
    target = summary.find(label)
    if not bracket:
        return target
    if not (tests := tuple(test for test in target.tests if test.name == name)):
        raise UsageError(f"'{label}' has no test '{name}'", hint=suggest(name, (test.name for test in target.tests)))
    return target._replace(tests=tests)


def _test(layout: Layout, arguments: Namespace) -> int:
    summary = read_summary(layout)
    named: dict[str, TargetSummary] = {}
    for target in (_chosen(summary, name) for name in arguments.targets):
        earlier = named.get(target.label, target).tests
        named[target.label] = target._replace(tests=(*earlier, *(test for test in target.tests if test not in earlier)))
    targets = list(named.values()) or [target for target in summary.targets if target.tests and target.is_wanted]
    if not targets:
        raise UsageError("there are no tests", hint=_HOW)
    for target in targets:
        if not target.tests:
            raise UsageError(f"'{target.label}' is not a test", hint=_HOW)
    under = command_under(arguments.under, summary.toolkit_programs)
    make(layout, [target.label for target in targets], arguments)

    os.environ[CLAIM_VARIABLE] = layout.work  # A test may run gencuda on this build.
    outcomes = []
    for outcome in _run_tests(targets, summary.has_stubs, arguments.jobs, under):
        outcomes.append(outcome)
        word = coloured(_WORDS[outcome.status], outcome.status, sys.stdout)
        print(f"{word} {outcome.label} ({outcome.reason or f'{outcome.seconds:.2f} s'})", flush=True)
        if outcome.output and (outcome.status == "failed" or arguments.verbose or under):
            print(outcome.output.rstrip("\n"), flush=True)
    if arguments.junit:
        write_if_changed(os.path.abspath(arguments.junit), junit_text(summary.name, outcomes))
    counts = Counter(outcome.status for outcome in outcomes)
    print(", ".join(f"{counts[status]} {status}" for status in _WORDS))
    return 1 if counts["failed"] else 0


def _run_tests(
    targets: Sequence[TargetSummary], has_stubs: bool, jobs: int | None, under: list[str]
) -> Iterator[Outcome]:
    """Yields each outcome as it arrives."""
    tests = [(target, test) for target in targets for test in target.tests]
    has_gpu = any(test.gpu for _, test in tests) and bool(gpus(Machine(Watcher())))
    running: set[int] = set()
    pool = ThreadPoolExecutor(jobs or len(os.sched_getaffinity(0)))
    try:
        futures = []
        for target, test in tests:
            if test.gpu and has_stubs:
                yield Outcome(_title(target, test), "skipped", "needs a GPU, and this build is made from stubs")
            elif target.runner is None:
                yield Outcome(
                    _title(target, test), "skipped", "its toolchain's code does not run here, and it has no runner"
                )
            elif test.gpu and not has_gpu:
                yield Outcome(_title(target, test), "skipped", "needs a GPU, and this machine has none")
            elif is_debugger(under):
                yield _debug(target, test, under)
            else:
                futures.append(pool.submit(_run, target, test, under, running))
        yield from (future.result() for future in as_completed(futures))
    finally:
        # Tests have sessions of their own, so Ctrl-C does not reach them.
        pool.shutdown(wait=False, cancel_futures=True)
        for leader in list(running):
            _kill_group(leader)


def _title(target: TargetSummary, test: Test) -> str:
    return f"{target.label}[{test.name}]" if test.name else target.label


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _debug(target: TargetSummary, test: Test, under: list[str]) -> Outcome:
    """A debugger needs the terminal, and Ctrl-C is meant for it."""
    program, started = target.artifacts[0], time.monotonic()
    command = [under[0], "--return-child-result", *under[1:], *(target.runner or ()), program, *test.args]
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    status = subprocess.run(command, cwd=os.path.dirname(program), env=os.environ | test.env, check=False).returncode
    signal.signal(signal.SIGINT, handler)
    return Outcome(_title(target, test), *_verdict(status, test, ""), "", time.monotonic() - started)


def _run(target: TargetSummary, test: Test, under: list[str], running: set[int]) -> Outcome:
    program, started = target.artifacts[0], time.monotonic()
    # A file, since a child that a test leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                [*under, *(target.runner or ()), program, *test.args],
                cwd=os.path.dirname(program),
                env=os.environ | test.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=ending_with_us(signal.SIGKILL),
            )
        except OSError as error:
            return Outcome(_title(target, test), "failed", f"cannot start {error.filename}: {error.strerror}")
        running.add(process.pid)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(None if under else test.timeout)  # Such a tool slows a program many times over.
        status = process.returncode
        _kill_group(process.pid)
        process.wait()
        running.discard(process.pid)
        log.seek(max(0, log.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
        output = log.read().decode(errors="replace")
    return Outcome(_title(target, test), *_verdict(status, test, output), output, time.monotonic() - started)


def _verdict(status: int | None, test: Test, output: str) -> tuple[str, str]:
    if status is None:
        return "failed", f"timed out after {test.timeout:g} s"
    if status == SKIP_STATUS:
        return "skipped", output.strip().rpartition("\n")[2] or f"exit status {SKIP_STATUS}"
    if status < 0:
        return "failed", f"killed by signal {-status} ({signal.strsignal(-status)})"
    return ("failed", f"exit status {status}") if status else ("passed", "")
