"""Compares gencuda with CMake and Meson, and prints Markdown tables: python -m benchmarks."""

import argparse
import compileall
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.contenders import MAJOR, REPOSITORY, contenders
from benchmarks.measure import Sample, measure, projection
from benchmarks.workloads import BUILD_WORKLOADS, configure_workload

CONFIGURE_SIZES = {"configure-5": 5, "configure-1k": 1_000, "configure-10k": 10_000, "configure-100k": 100_000}
ADDED_ARCH = 75  # Of no family, so it shares nothing with the others.


def build_cases(contender, workload, scratch, arguments):
    root, build = scratch / "source", scratch / "build"
    workload.write(root)
    contender.describe(root, workload.folders())
    ninja = ["ninja", "-C", build, f"-j{arguments.jobs}"]

    def timed(*commands):
        return measure(commands, contender.environment, 3600)

    timed(contender.configure(root, build, MAJOR))
    yield "Clean build", timed(ninja)
    if contender.projectable:
        for cores in (16, 64):
            yield f"Clean build, projected for {cores} cores", Sample(projection(build, cores), 0)
    if arguments.clean_only:
        return
    (root / "lib0/k0.cu").write_text(workload.text(0, kernel_edit=1))
    yield "One kernel edited", timed(ninja)
    (root / "lib0/k0.cu").write_text(workload.text(0, kernel_edit=1, host_edit=1))
    yield "Host code edited", timed(ninja)
    (root / "include/shared.cuh").touch()
    yield "Shared header touched", timed(ninja)
    yield "One arch added", timed(contender.configure(root, build, (ADDED_ARCH, *MAJOR)), ninja)


def configure_cases(contender, workload, scratch, arguments):
    root, build = scratch.parent / "source", scratch / "build"
    if not root.exists():
        workload.write(root)
    contender.describe(root, workload.folders())
    first = measure([contender.configure(root, build, MAJOR)], contender.environment, arguments.limit)
    yield "First configure", first
    if first:
        yield (
            "Configure again",
            measure([contender.configure(root, build, MAJOR)], contender.environment, arguments.limit),
        )
    if first and workload.count == 10_000 and contender.name in ("CMake", "gencuda"):
        yield "No-op ninja", no_op(build, arguments.jobs)


def no_op(build, jobs):
    """Ten thousand real compiles would take hours, so a stand-in for nvcc writes the objects and depfiles."""
    stand_in = build / "stand-in"
    stand_in.write_text(
        "#!/bin/sh\nwhile [ $# -gt 0 ]; do case $1 in -o) out=$2;; -MF) deps=$2;; -c) src=$2;; esac; shift; done\n"
        ': > "$out"; echo "$out : $src" > "$deps"\n'
    )
    stand_in.chmod(0o755)
    for file in (build / "build.ninja", *build.glob("CMakeFiles/rules.ninja")):
        status = file.stat()
        lines = [_with_stand_in(line, stand_in) for line in file.read_text().split("\n")]
        file.write_text("\n".join(lines))
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    ninja = ["ninja", "-C", build, f"-j{jobs}"]
    measure([ninja], {}, 3600)
    if "no work to do" not in subprocess.run(ninja, capture_output=True, text=True).stdout:
        raise SystemExit(f"{build} is not up to date after a build")
    return sorted(measure([ninja], {}, 3600) for _ in range(9))[4]


def _with_stand_in(line, stand_in):
    if not line.startswith("  command = ") or "bin/nvcc " not in line:
        return line
    return f"  command = {stand_in} " + line.partition("bin/nvcc ")[2].partition(" && ")[0]


def cell(samples, baseline, limit):
    if not samples:
        return "-"
    if None in samples:
        return f"over {limit} s"
    seconds = statistics.median(sample.seconds for sample in samples)
    parts = [f"{seconds:.2f} s"]
    if baseline and None not in baseline and samples is not baseline:
        parts.append(f"{statistics.median(sample.seconds for sample in baseline) / seconds:.2f}x")
    if megabytes := max(sample.megabytes for sample in samples):
        parts.append(f"{megabytes:.0f} MB")
    return ", ".join(parts)


def compare(name, arguments):
    entrants = contenders(arguments.jobs)
    if name in CONFIGURE_SIZES:
        cases, workload = configure_cases, configure_workload(CONFIGURE_SIZES[name])
        entrants = [entrant for entrant in entrants if entrant.projectable]
    else:
        cases, workload = build_cases, BUILD_WORKLOADS[name]
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as shared:
        # In turn within each round, so that a slow spell of the machine hits them all.
        for _ in range(arguments.rounds):
            for entrant in entrants:
                if any(None in row[entrant.name] for row in results.values()):
                    continue
                with tempfile.TemporaryDirectory(dir=shared) as scratch, entrant.running(Path(scratch)):
                    for case, sample in cases(entrant, workload, Path(scratch), arguments):
                        results[case][entrant.name].append(sample)
    print(f"\n| {name} | {' | '.join(entrant.name for entrant in entrants)} |\n|---|{'---|' * len(entrants)}")
    for case, row in results.items():
        cells = (cell(row[entrant.name], row[entrants[0].name], arguments.limit) for entrant in entrants)
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


def main():
    names = [*BUILD_WORKLOADS, *CONFIGURE_SIZES]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", action="append", choices=names, help="a workload to run; all, by default")
    parser.add_argument("--rounds", type=int, default=3, help="how many runs each median is taken from")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--limit", type=int, default=90, help="seconds after which a configure is given up")
    parser.add_argument("--clean-only", action="store_true", help="leave out the incremental builds")
    arguments = parser.parse_args()
    compileall.compile_dir(REPOSITORY / "gencuda", quiet=1)  # As pip does when it installs.
    for name in arguments.only or names:
        compare(name, arguments)


main()
