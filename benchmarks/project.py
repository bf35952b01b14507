"""Measures gencuda on a project of your own: python -m benchmarks.project FOLDER [OPTION...] [-- CMAKE_ARGUMENT...]

The peer is CMake with Ninja if the folder has a CMakeLists.txt, and otherwise Ninja running the plain nvcc commands. A
project without a gencuda.yaml is imported. Each tool works on a copy, and builds only the objects of the CUDA sources.
"""

import argparse
import ctypes
import fnmatch
import json
import os
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.contenders import REPOSITORY

GENCUDA = (sys.executable, REPOSITORY / "gencuda")
SET_CHILD_SUBREAPER = 36


def run(*command, folder, environment=None, statuses=(0,)):
    """Returns the wall and processor seconds of the command, and of all that it leaves running."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | (environment or {}), capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode not in statuses:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    try:
        while True:
            os.wait()  # gencuda's helper, which this process has adopted.
    except ChildProcessError:
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Build:
    def __init__(self, scratch, arguments):
        self.arguments, self.root, self.folder = arguments, scratch / "source", scratch / "source/benchmark-build"
        self.environment = {"GENCUDA_CACHE": str(scratch / "cache")}
        shutil.copytree(arguments.folder, self.root, symlinks=True)

    def run(self, *command, **options):
        return run(*command, folder=self.root, environment=self.environment, **options)

    def entries(self):
        listed = json.loads((self.folder / "compile_commands.json").read_text())
        wanted = [f"*/{pattern}" for pattern in self.arguments.sources]
        return [entry for entry in listed if any(fnmatch.fnmatch(entry["file"], pattern) for pattern in wanted)]

    def build(self):
        objects = [os.path.relpath(self.folder / entry["output"], self.folder) for entry in self.entries()]
        if not objects:
            sys.exit("no source matches --sources")
        return self.run("ninja", "-C", self.folder, f"-j{self.arguments.jobs}", *objects)

    def focus(self):
        pass

    def edit(self, name, old, new):
        if old not in (text := (self.root / name).read_text()):
            sys.exit(f"{name} does not hold '{old}'")
        (self.root / name).write_text(text.replace(old, new, 1))


class Staged(Build):
    def configure(self, *flags):
        if not (self.root / "gencuda.yaml").exists():
            self.run(*GENCUDA, "import", "cmake", "--", *self.arguments.cmake, statuses=(0, 1))
        arch = ("--arches", self.arguments.arch, "--ptx", "none")
        self.run(*GENCUDA, "configure", "-B", self.folder, "--pipeline", "staged", *arch, *flags)

    def focus(self):
        self.configure(*(f"--focus={pattern}" for pattern in self.arguments.focus))
        self.build()


class PlainCommands(Staged):
    focus = Build.focus

    def build(self):
        text = "rule run\n  command = $command\n  depfile = $out.d\n  deps = gcc\n"
        for entry in self.entries():
            command = shlex.join(entry["arguments"]).replace("$", "$$")
            text += f"build {os.path.relpath(self.folder / entry['output'], self.folder)}: run\n  command = {command}\n"
        (self.folder / "plain.ninja").write_text(text)
        return self.run("ninja", "-C", self.folder, "-f", "plain.ninja", f"-j{self.arguments.jobs}")


class CMake(Build):
    def configure(self):
        settings = (f"-DCMAKE_CUDA_ARCHITECTURES={self.arguments.arch}-real", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        self.run("cmake", "-GNinja", "-B", self.folder, "-DCMAKE_BUILD_TYPE=Release", *self.arguments.cmake, *settings)


def cases(build, arguments):
    """Yields each case's name and times."""
    if arguments.commits:
        build.run("git", "checkout", "--quiet", f"{arguments.commits[0]}^")
    build.configure()
    if not arguments.only_focus:
        yield "Clean build, empty cache", build.build()
    for name, old, new in arguments.edit:
        build.edit(name, old, new)
        if not arguments.only_focus:
            yield f"{Path(name).name} edited", build.build()
    if arguments.focus:
        build.focus()
        for name, old, new in arguments.edit:
            build.edit(name, new, old)
            yield f"{Path(name).name} edited, in focus", build.build()
    for number, commit in enumerate(arguments.commits):
        for revision in [f"{commit}^"] * bool(number) + [commit]:
            build.run("git", "checkout", "--quiet", revision)
            build.configure()
            times = build.build()
        yield f"Commit {commit}", times


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.project", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sources", nargs="+", default=["*.cu"], metavar="GLOB", help="the sources to build")
    parser.add_argument("--arch", default="90")
    parser.add_argument("--edit", nargs=3, action="append", default=[], metavar=("FILE", "OLD", "NEW"))
    parser.add_argument("--focus", action="append", help="the edits are then undone under this focus")
    parser.add_argument("--only-focus", action="store_true", help="skip the whole builds; edits must reach all sources")
    parser.add_argument("--commits", nargs="+", default=[], help="each is built after its parent")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    arguments = parser.parse_args(own)
    arguments.cmake = sys.argv[len(own) + 2 :]
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)
    peer = CMake if (arguments.folder / "CMakeLists.txt").exists() else PlainCommands
    times = defaultdict(lambda: defaultdict(list))
    for number in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            tools = [(Staged, Path(first)), (peer, Path(second))][:: -1 if number % 2 else 1]
            # The tools take turns at each case, because a machine's speed drifts.
            for results in zip(*(cases(tool(folder, arguments), arguments) for tool, folder in tools), strict=True):
                for (tool, _), (case, sample) in zip(tools, results, strict=True):
                    times[case][tool].append(sample)
                    print(
                        f"round {number + 1}, {case}, {tool.__name__}: {sample[0]:.1f} s ({sample[1]:.1f})", flush=True
                    )
    print(f"\n| Case | Against {peer.__name__} | gencuda | {peer.__name__} |\n|---|---|---|---|")
    for case, samples in times.items():
        pairs = list(zip(samples[Staged], samples[peer], strict=True))
        ratios = [statistics.median(theirs[at] / ours[at] for ours, theirs in pairs) for at in (0, 1)]
        cells = (
            "{:.3g} s ({:.3g})".format(*map(statistics.median, zip(*samples[tool], strict=True)))
            for tool in (Staged, peer)
        )
        print(f"| {case} | {ratios[0]:.2f}x (**{ratios[1]:.2f}x**) | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
