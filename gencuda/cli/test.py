"""`gencuda test`."""

import os
import sys
from argparse import Namespace
from collections import Counter

from gencuda.builddir.summary import Summary, TargetSummary, read_summary
from gencuda.cli.build import make
from gencuda.cli.configure import open_build
from gencuda.cli.output import coloured
from gencuda.commands.test import run_tests
from gencuda.disk.files import write_if_changed
from gencuda.disk.layout import Layout
from gencuda.disk.locks import CLAIM_VARIABLE
from gencuda.errors import UsageError, suggest
from gencuda.report.junit import junit_text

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
    make(layout, [target.label for target in targets], arguments)

    os.environ[CLAIM_VARIABLE] = layout.work  # A test may run gencuda on this build.
    outcomes = []
    for outcome in run_tests(targets, summary.has_stubs, arguments.jobs):
        outcomes.append(outcome)
        word = coloured(_WORDS[outcome.status], outcome.status, sys.stdout)
        print(f"{word} {outcome.label} ({outcome.reason or f'{outcome.seconds:.2f} s'})", flush=True)
        if outcome.output and (outcome.status == "failed" or arguments.verbose):
            print(outcome.output.rstrip("\n"), flush=True)
    if arguments.junit:
        write_if_changed(os.path.abspath(arguments.junit), junit_text(summary.name, outcomes))
    counts = Counter(outcome.status for outcome in outcomes)
    print(", ".join(f"{counts[status]} {status}" for status in _WORDS))
    return 1 if counts["failed"] else 0
