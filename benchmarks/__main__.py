"""Compares gencuda with CMake and Meson, and prints Markdown tables: python -m benchmarks."""

import argparse
import compileall
import contextlib
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.cases import build_cases, configure_cases
from benchmarks.contenders import REPOSITORY, contenders
from benchmarks.workloads import BUILD_WORKLOADS, configure_workload

CONFIGURE_SIZES = {"configure-5": 5, "configure-1k": 1_000, "configure-10k": 10_000, "configure-100k": 100_000}


def cell(samples, baseline, limit):
    if not samples:
        return "-"
    if None in samples:
        return f"over {limit} s"
    parts = [f"{statistics.median(sample.seconds for sample in samples):.2f} s"]
    if baseline and None not in baseline and samples is not baseline:
        # Within each round, because a machine's speed drifts.
        ratios = [theirs.seconds / ours.seconds for theirs, ours in zip(baseline, samples, strict=True)]
        parts.append(f"{statistics.median(ratios):.2f}x")
    if megabytes := max(sample.megabytes for sample in samples):
        parts.append(f"{megabytes:.0f} MB")
    return ", ".join(parts)


def one_round(entrants, cases, workload, folder, arguments):
    """Every tool runs a case before any runs the next."""
    with contextlib.ExitStack() as stack:
        running = {}
        for entrant in entrants:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
            stack.enter_context(entrant.running(scratch))
            running[entrant.name] = cases(entrant, workload, scratch, arguments)
        while running:
            for name, remaining in list(running.items()):
                if samples := next(remaining, None):
                    yield from ((name, case, sample) for case, sample in samples.items())
                else:
                    del running[name]


def compare(name, entrants, arguments):
    if name in CONFIGURE_SIZES:
        cases, workload = configure_cases, configure_workload(CONFIGURE_SIZES[name])
        entrants = [entrant for entrant in entrants if entrant.projectable]
    else:
        cases, workload = build_cases, BUILD_WORKLOADS[name]
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(arguments.rounds):
            late = {tool for row in results.values() for tool, samples in row.items() if None in samples}
            in_time = [entrant for entrant in entrants if entrant.name not in late]
            order = in_time[::-1] if number % 2 else in_time
            for tool, case, sample in one_round(order, cases, workload, folder, arguments):
                results[case][tool].append(sample)
                figure = cell([sample], [], arguments.limit)
                print(f"{name}, round {number + 1}, {case}, {tool}: {figure}", file=sys.stderr)
    print(f"\n| {name} | {' | '.join(entrant.name for entrant in entrants)} |\n|---|{'---|' * len(entrants)}")
    for case, row in results.items():
        cells = (cell(row[entrant.name], row[entrants[0].name], arguments.limit) for entrant in entrants)
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


def main():
    names, tools = [*BUILD_WORKLOADS, *CONFIGURE_SIZES], list(contenders(0))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the workloads to run")
    parser.add_argument("--tools", nargs="+", choices=tools, default=tools, help="the ratios are to the first")
    parser.add_argument("--rounds", type=int, default=3, help="how many runs each median is taken from")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--limit", type=int, default=300, help="seconds after which a configure is given up")
    parser.add_argument("--clean-only", action="store_true", help="leave out the incremental builds")
    arguments = parser.parse_args()
    entrants = [contenders(arguments.jobs)[tool] for tool in arguments.tools]
    for program in ("ninja", "nvcc", "time", *(program for entrant in entrants for program in entrant.programs)):
        if not shutil.which(program):
            sys.exit(f"the benchmarks need {program} on PATH")
    compileall.compile_dir(REPOSITORY / "gencuda", quiet=1)  # As pip does when it installs.
    for name in arguments.only:
        compare(name, entrants, arguments)


main()
