"""`gencuda test` runs a build's tests."""

import json
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable

from gencuda.builddir.summary import read_summary
from gencuda.cli.build import make
from gencuda.cli.configure import open_build
from gencuda.cli.output import coloured
from gencuda.cli.under import command_under, is_debugger
from gencuda.disk.files import write_if_changed
from gencuda.disk.layout import Layout
from gencuda.disk.locks import CLAIM_VARIABLE
from gencuda.report.junit import Outcome, junit_text
from gencuda.testing.cases import Case, Choice, googletest_cases
from gencuda.testing.running import Manner, run_cases, visible_gpus, why_not

_WORDS = {"passed": "PASS", "failed": "FAIL", "skipped": "SKIP"}
_FAILED_FILE = "failed-tests.json"


def test(arguments: Namespace) -> int:
    with open_build(arguments) as layout:
        return _test(layout, arguments)


def _test(layout: Layout, arguments: Namespace) -> int:
    summary, failed_before = read_summary(layout), set(layout.recall(_FAILED_FILE) or ())
    choice = Choice(summary, arguments.targets, arguments.labels, arguments.without_labels)
    under, jobs = (
        command_under(arguments.under, summary.toolkit_programs),
        arguments.jobs or len(os.sched_getaffinity(0)),
    )
    manner = Manner(jobs, under, is_debugger(under), arguments.program_arguments, summary.has_stubs)
    candidates = choice.candidates()
    gpus = visible_gpus() if any(case.test.may_use_a_gpu for case in candidates) else []

    def build(cases: Iterable[Case]) -> None:
        if goals := list(dict.fromkeys(case.target.label for case in cases)):
            make(layout, goals, arguments, to_stderr=arguments.list)

    def inner_cases(case: Case) -> Iterable[Case]:
        return (
            googletest_cases(case, manner.arguments)
            if case.test.is_googletest and not why_not(case, manner, gpus)
            else [case]
        )

    if arguments.list or arguments.failed or not candidates:
        built = [case for case in candidates if case.test.is_googletest]
    else:
        built = choice.with_their_needs(candidates)
    build(built)
    os.environ[CLAIM_VARIABLE] = layout.work  # A test may run gencuda on this build.
    cases = choice.among([inner for case in candidates for inner in inner_cases(case)])
    if arguments.failed:
        cases = [case for case in cases if case.title in failed_before]
    if arguments.list:
        print(*(f"{case.title}\n" for case in cases), sep="", end="")
        return 0
    cases = choice.with_their_needs(cases)
    build(case for case in cases if case.target.label not in {other.target.label for other in built})

    outcomes: list[Outcome] = []
    for outcome in (outcome for _ in range(arguments.repeat) for outcome in run_cases(cases, manner, gpus)):
        outcomes.append(outcome)
        word = coloured(_WORDS[outcome.status], outcome.status, sys.stdout)
        print(f"{word} {outcome.label} ({outcome.reason or f'{outcome.seconds:.2f} s'})", flush=True)
        if outcome.output and (outcome.status == "failed" or arguments.verbose or under):
            print(outcome.output.rstrip("\n"), flush=True)
    failed = {outcome.label for outcome in outcomes if outcome.status == "failed"}
    failed |= failed_before - {outcome.label for outcome in outcomes}
    write_if_changed(layout.state(_FAILED_FILE), json.dumps(sorted(failed)))
    if arguments.junit:
        write_if_changed(os.path.abspath(arguments.junit), junit_text(summary.name, outcomes))
    counts = Counter(outcome.status for outcome in outcomes)
    print(", ".join(f"{counts[status]} {status}" for status in _WORDS))
    return 1 if counts["failed"] else 0
