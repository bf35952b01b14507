"""A case is one run of a program that gets a verdict: a test of the manifest, or one of GoogleTest's within it."""

import fnmatch
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gencuda.builddir.summary import Summary, TargetSummary
from gencuda.errors import UsageError, suggest
from gencuda.resolve.delivery import Test

HOW_TO_ADD_ONE = "give an executable `test: true`"
_LISTED_BY_GOOGLETEST = re.compile(r"^(?:(\S.*?\.)|  (\S.*?))(?:  # .*)?$", re.MULTILINE)


class Case(NamedTuple):
    target: TargetSummary
    test: Test
    inner: str = ""
    """GoogleTest's name for it, if it is one of those."""

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.test.name, self.inner)))

    @property
    def title(self) -> str:
        return f"{self.target.label}[{self.name}]" if self.name else self.target.label

    def command(self, under: Sequence[str] = (), more: Sequence[str] = ()) -> list[str]:
        start = self.test.command or (*(self.target.runner or ()), self.target.artifacts[0])
        only = [f"--gtest_filter={re.sub('[:-]', '?', self.inner)}"] if self.inner else []  # Those two are operators.
        return [*under, *start, *self.test.args, *more, *only]


def _matches(name: str, pattern: str) -> bool:
    """Only `*` and `?` are special, since names may hold brackets."""
    return name == pattern or fnmatch.fnmatchcase(name, pattern.replace("[", "[[]"))


class Choice:
    """The tests that a command line means. GoogleTest's cases are known only once their programs are built."""

    def __init__(self, summary: Summary, written: list[str], labels: list[str], without_labels: list[str]) -> None:
        self._labels, self._without_labels = labels, without_labels
        self._everything = [target for target in summary.targets if target.tests and target.is_wanted]
        self._patterns = {
            text: (self._targets(summary, text), text.removesuffix("]").partition("[")[2]) for text in written
        }
        known = {label for target in summary.targets for test in target.tests for label in test.labels}
        for label in (label for label in labels if not any(_matches(own, label) for own in known)):
            raise UsageError(f"no test has the label '{label}'", hint=suggest(label, known))
        self._all = [Case(target, test) for target in summary.targets for test in target.tests]
        if not written and not self._everything:
            raise UsageError("there are no tests", hint=HOW_TO_ADD_ONE)

    def _targets(self, summary: Summary, text: str) -> set[str]:
        name = text.partition("[")[0] or "*"
        if "*" in name or "?" in name:
            found = (
                target for target in self._everything if _matches(target.name, name) or _matches(target.label, name)
            )
            return {target.label for target in found}
        if not (target := summary.find(name)).tests:
            raise UsageError(f"'{target.label}' is not a test", hint=HOW_TO_ADD_ONE)
        return {target.label}

    def _has_its_labels(self, case: Case) -> bool:
        def has_any(patterns: list[str]) -> bool:
            return any(_matches(label, pattern) for label in case.test.labels for pattern in patterns)

        return (not self._labels or has_any(self._labels)) and not has_any(self._without_labels)

    def _is_meant(self, case: Case, text: str, *, may_hold_more: bool = False) -> bool:
        labels, pattern = self._patterns[text]
        is_named = not pattern or any(_matches(name, pattern) for name in (case.name, case.test.name, case.inner))
        return case.target.label in labels and (is_named or may_hold_more)

    def candidates(self) -> list[Case]:
        """Returns the tests whose programs must be built."""
        return [
            case
            for case in filter(self._has_its_labels, self._all)
            if any(self._is_meant(case, text, may_hold_more=case.test.is_googletest) for text in self._patterns)
            or (not self._patterns and case.target.is_wanted)
        ]

    def among(self, cases: list[Case]) -> list[Case]:
        for text, (labels, pattern) in self._patterns.items():
            if not any(self._is_meant(case, text) for case in cases):
                names = {case.name for case in (*cases, *self._all) if case.target.label in labels} - {""}
                owner = f"'{min(labels)}' has no test '{pattern}'" if len(labels) == 1 and pattern else ""
                raise UsageError(owner or f"no test matches '{text}'", hint=suggest(pattern, names) if pattern else "")
        if not cases:
            raise UsageError("no test has those labels")
        return [
            case for case in cases if not self._patterns or any(self._is_meant(case, text) for text in self._patterns)
        ]

    def with_their_needs(self, cases: list[Case]) -> list[Case]:
        cases, present = list(cases), {(case.target.label, case.test.name) for case in cases}
        cleaners = [case for case in self._all if case.test.cleans_up]
        for case in cases:  # It grows meanwhile.
            for other in self._all if case.test.needs else cleaners:
                is_needed = is_one_of(other, case.test.needs) or (
                    other.test.cleans_up and is_one_of(case, other.test.after)
                )
                if is_needed and (other.target.label, other.test.name) not in present:
                    present.add((other.target.label, other.test.name))
                    cases.append(other)
        return cases


def is_one_of(case: Case, titles: Sequence[str]) -> bool:
    return case.target.label in titles or f"{case.target.label}[{case.test.name}]" in titles


def googletest_cases(case: Case, more: Sequence[str]) -> Iterator[Case]:
    """Yields the cases that the program lists. If it lists none, the whole program runs, which shows why."""
    try:
        listed = subprocess.run(
            [*case.command(more=more), "--gtest_list_tests"],
            cwd=case.test.folder,
            env=os.environ | dict(case.test.env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=case.test.timeout,
            check=True,
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        listed = ""
    suite, names = "", []
    for new_suite, name in _LISTED_BY_GOOGLETEST.findall(listed):
        suite = new_suite or suite
        names += [suite + name] if suite and name else []
    yield from [case._replace(inner=name) for name in names] or [case]
