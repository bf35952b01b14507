"""A small project on disk, and the ways to drive gencuda and Ninja over it."""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from typing import NamedTuple

from gencuda.cli.main import main
from gencuda.disk.layout import Layout
from gencuda.disk.watch import Watcher
from gencuda.graph.build import build_graph
from gencuda.manifest.request import Request
from gencuda.resolve.project import resolve_project
from gencuda.toolchain.machine import Machine
from tests import tools

MAIN = "int main() { return 0; }\n"
NOTHING_TO_DO = "[0/1] CHECK\nninja: no work to do.\n"
KERNEL = "__global__ void kernel(int* p) { *p = 1; }\n"


class Done(NamedTuple):
    status: int
    out: str
    err: str


class Workspace:
    def __init__(self, root):
        self.root = root
        self.ninja_program = None
        self.notices = []
        root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.root / name

    def write(self, files):
        time.sleep(0.012)  # File times tick every few milliseconds, and Ninja must see this as later.
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return self

    def manifest(self, text, *empty_files):
        return self.write({"gencuda.yaml": text} | dict.fromkeys(empty_files, ""))

    def script(self, name, text):
        self.write({name: "#!/bin/sh\n" + textwrap.dedent(text)})
        (self / name).chmod(0o755)
        return str(self / name)

    def example(self, name):
        leftovers = shutil.ignore_patterns("build", "build.ninja", "compile_commands.json", ".clangd", "target")
        shutil.copytree(tools.REPOSITORY / "projects" / name, self.root, ignore=leftovers, dirs_exist_ok=True)
        return self

    def call(self, *arguments, folder="."):
        """Runs the command line in this process, which is quick but captures nothing of a child's output."""
        out, err, before = io.StringIO(), io.StringIO(), os.getcwd()
        os.chdir(self / folder)
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                return Done(main(list(map(str, arguments))), out.getvalue(), err.getvalue())
        finally:
            os.chdir(before)

    def configure(self, *arguments, folder="."):
        done = self.call("configure", *arguments, folder=folder)
        assert done.status == 0, done.err
        return done

    def refusal(self, *arguments):
        done = self.call("configure", *arguments)
        assert done.status == 2, done
        return done.err

    def run(self, *command, folder=".", status=0, env=None):
        environment = os.environ | (env or {})
        done = subprocess.run(
            list(map(str, command)), cwd=self / folder, env=environment, capture_output=True, text=True
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def gencuda(self, *arguments, **options):
        return self.run(sys.executable, tools.REPOSITORY / "gencuda", *arguments, **options)

    def ninja(self, *arguments, **options):
        return self.run(self.ninja_program or tools.need("ninja"), *arguments, **options)

    def make(self, *arguments, folder=".", env=None):
        """Runs Ninja, sees a second run do nothing, and returns the names of the files that the first one made."""
        log = self.ninja(*arguments, folder=folder, env=env).out
        again = self.ninja(*arguments, "-d", "explain", folder=folder)
        assert again.out == NOTHING_TO_DO, f"{log}{again.err}"
        return {os.path.basename(path) for path in re.findall(r"^\[\d+/\d+\] [A-Z]+ '?(.*?)'?$", log, re.MULTILINE)}

    def build(self, *arguments):
        self.configure(*arguments)
        return self.make()

    def database(self, folder="."):
        return json.loads((self / folder / "compile_commands.json").read_text())

    def resolve(self, folder=".", **flags):
        self.layout = Layout.of(str(self / folder), None)
        return resolve_project(self.layout, Request(**flags), Machine(Watcher()), self.notices.append)

    def edges(self, folder=".", **flags):
        """The graph's edges by first output, less the leading `build/`; nothing is written."""
        graph = build_graph(self.resolve(folder, **flags), self.layout)
        return {edge.outputs[0].removeprefix("build/"): edge for section in graph.sections for edge in section.edges}

    def flags(self, source, **flags):
        (edge,) = [edge for edge in self.edges(**flags).values() if edge.inputs == (source,)]
        return list(edge.flags)
