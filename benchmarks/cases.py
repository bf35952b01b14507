"""What is timed. The functions yield samples by case as they go, so that the tools can take turns."""

import shutil
import subprocess

from benchmarks.measure import measure
from benchmarks.workloads import HEADER

BUILD_CASES = ("comment", "edits", "checkout", "branch", "settings")
"""What `--cases` chooses from. A clean build always comes first, and `comment` is the first of the edits."""


def build_cases(contender, workload, scratch, arguments):
    root = scratch / "first"
    workload.write(root)
    contender.describe(root, workload.folders())

    def configure(arches=workload.arches, *, is_debug=False):
        return measure([contender.configure(root, root / "build", arches, is_debug)], contender.environment, 3600)

    def build(files=None):
        for name, text in (files or {}).items():
            (root / name).write_text(text)
        return measure([["ninja", "-C", root / "build", f"-j{arguments.jobs}"]], contender.environment, 3600)

    configure()
    yield {"Clean build, empty cache": build()}
    edited = {}
    for case, name, old, new in workload.edits[: None if "edits" in arguments.cases else "comment" in arguments.cases]:
        if name == HEADER and not contender.takes_every_case and workload.count > 4 * arguments.jobs:
            continue
        text = (root / name).read_text()
        assert old in text
        edited.setdefault(name, text)
        yield {case: build({name: text.replace(old, new)})}
    if not contender.takes_every_case:
        return
    if "branch" in arguments.cases and edited:
        yield {"Back to the previous branch": build(edited)}
    if "settings" in arguments.cases:
        configure(is_debug=True).then(build())
        yield {"Back to the previous profile": configure().then(build())}
        configure(workload.arches[-1:]).then(build())
        yield {"Back to the previous arch list": configure().then(build())}
    if "checkout" in arguments.cases:
        root = shutil.copytree(
            root, scratch / "second", ignore=shutil.ignore_patterns("build"), copy_function=shutil.copy
        )
        configured, built = configure(), build()
        yield {"Fresh checkout at another path": built, "The same, with its configure": configured.then(built)}


def configure_cases(contender, workload, scratch, arguments):
    root, build = scratch.parent / "source", scratch / "build"
    if not root.exists():
        workload.write(root)
    contender.describe(root, workload.folders())
    for case in ("First configure", "Configure again"):
        command = contender.configure(root, build, workload.arches, False)
        yield {case: (sample := measure([command], contender.environment, arguments.limit))}
        if not sample:
            return
    if workload.count == 1_000 and contender.name in ("CMake", "gencuda plain", "Earlier gencuda plain"):
        yield {"No-op ninja": no_op(contender, root, scratch, workload, arguments.jobs)}


def no_op(contender, root, scratch, workload, jobs):
    """Real compiles would take long, so a wrapper around nvcc gives empty objects, and one real compile's headers."""
    nvcc, wrapper, build = shutil.which("nvcc"), scratch / "nvcc", scratch / "no-op"
    headers = subprocess.run([nvcc, "-M", root / "lib0/k0.cu"], capture_output=True, text=True, check=True).stdout
    (scratch / "headers").write_text(headers.partition("\n")[2])
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *" -c "*/lib*/k*.cu*) ;; *) exec {nvcc} "$@";; esac\n'
        "while [ $# -gt 0 ]; do case $1 in -o) out=$2;; -MF) deps=$2;; -c) src=$2;; esac; shift; done\n"
        f': >"$out"; {{ echo "$out : $src \\\\"; cat {scratch}/headers; }} >"$deps"\n'
    )
    wrapper.chmod(0o755)
    ninja = ["ninja", "-C", build, f"-j{jobs}"]
    measure([contender.configure(root, build, workload.arches, False), ninja], {"CUDACXX": str(wrapper)}, 3600)
    if "no work to do" not in subprocess.run(ninja, capture_output=True, text=True).stdout:
        raise SystemExit(f"{build} is not up to date after a build")
    return sorted(measure([ninja], {}, 3600) for _ in range(9))[4]
