"""What is timed. The functions yield samples by case as they go, so that the tools can take turns."""

import os
import subprocess

from benchmarks.contenders import MAJOR
from benchmarks.measure import Sample, measure, projection

ADDED_ARCH = 75  # Of no family, so it shares nothing with the others.


def build_cases(contender, workload, scratch, arguments):
    root, build = scratch / "source", scratch / "build"
    workload.write(root)
    contender.describe(root, workload.folders())
    ninja = ["ninja", "-C", build, f"-j{arguments.jobs}"]

    def timed(*commands):
        return measure(commands, contender.environment, 3600)

    timed(contender.configure(root, build, MAJOR))
    clean = {"Clean build": timed(ninja)}
    for cores in (16, 64) if contender.projectable else ():
        clean[f"Clean build, projected for {cores} cores"] = Sample(projection(build, cores), 0)
    yield clean
    if arguments.clean_only:
        return
    (root / "lib0/k0.cu").write_text(workload.text(0, kernel_edit=1))
    yield {"One kernel edited": timed(ninja)}
    (root / "lib0/k0.cu").write_text(workload.text(0, kernel_edit=1, host_edit=1))
    yield {"Host code edited": timed(ninja)}
    (root / "include/shared.cuh").touch()
    yield {"Shared header touched": timed(ninja)}
    yield {"One arch added": timed(contender.configure(root, build, (ADDED_ARCH, *MAJOR)), ninja)}


def configure_cases(contender, workload, scratch, arguments):
    root, build = scratch.parent / "source", scratch / "build"
    if not root.exists():
        workload.write(root)
    contender.describe(root, workload.folders())
    for case in ("First configure", "Configure again"):
        sample = measure([contender.configure(root, build, MAJOR)], contender.environment, arguments.limit)
        yield {case: sample}
        if not sample:
            return
    if workload.count == 10_000 and contender.name in ("CMake", "gencuda"):
        yield {"No-op ninja": no_op(build, arguments.jobs)}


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
