"""init, doctor, describe, help and colour."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest

from gencuda.toolchain.gpus import DriverReport
from tests import tools
from tests.workspace import MAIN


def test_init_makes_a_project_that_builds_and_overwrites_nothing(project):
    project.write({".gitignore": "mine"})
    assert project.call("init").status == 0
    assert "no usable GPU" in project.gencuda("run", "--arches", "80", status=77).out
    assert "already has a manifest" in project.call("init").err
    assert (project / ".gitignore").read_text() == "mine"


def test_init_describes_existing_sources(project):
    project.write(
        {
            "api/maths/twice.cuh": "__device__ int twice(int);",
            "lib/twice.cu": '#include <maths/twice.cuh>\n#include "body.cu"\n// int main() {}',
            "lib/body.cu": "__device__ int twice(int x) { return 2 * x; }",
            "apps/one.cu": '#include "maths/twice.cuh"\n__global__ void k(int* p) { *p = twice(1); }\n' + MAIN,
            "apps/two words.cpp": MAIN,
        }
    ).call("init")
    assert {"libcommon.a", "one", "two words", "device-link.o"} <= project.build("--arches", "80")


def findings(project, *flags):
    done = project.call("doctor", "--json", *flags)
    return done.status, [(item["status"], item["text"], item["fix"]) for item in json.loads(done.out)]


def test_doctor_lists_toolkits_and_gives_a_fix_for_each_problem(project, monkeypatch):
    other = project.script("other/nvcc", "echo release 12.1, V12.1.105")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{project / 'other'}")
    monkeypatch.setattr("gencuda.cli.doctor.ask_driver", lambda _: DriverReport("11.4", [(35, "K40"), (80, "A100")]))
    status, found = findings(project, "--nvcc", tools.toolkit().nvcc)
    text = "\n".join(text for _, text, _ in found)
    assert status == 0
    for words in (
        "), chosen",
        f"CUDA 12.1.105 ({other}), also found",
        "newer than the driver",
        "K40 is sm_35",
        "A100 (sm_80)",
    ):
        assert words in text

    future = project.script("g++-99", 'exec g++ -w -U__GNUC__ -D__GNUC__=99 "$@"')
    status, broken = findings(project, "--host-compiler", future)
    assert status == 2
    assert [fix for level, text, fix in broken if level == "error" and "does not support gcc 99" in text]
    assert all(fix for level, _, fix in found + broken if level != "ok")


def test_describe_says_where_each_setting_came_from(project):
    project.example("monorepo").configure("--arches", "80", "-D", "field=koalabear")
    overview = project.call("describe").out
    assert re.search(r"field=koalabear +babybear\|koalabear +The prime field", overview)
    assert "    needs libs/domain:domain, libs/horner:horner\n" in overview
    text = project.call("describe", "prover").out
    assert re.search(r"defines +FIELD_KOALABEAR +libs/field/gencuda.yaml:8:28", text)
    assert re.search(r"flags.host +-O3 +built in", text)
    (settings,) = [
        group["settings"] for group in json.loads(project.call("describe", "prover", "--json").out)["compiles"]
    ]
    assert settings["include_roots"][0] == {
        "value": str(project / "libs/prover/include"),
        "origin": "libs/prover/gencuda.yaml:6:19",
    }
    assert settings["flags.host"][-1] == {"value": "-Wall", "origin": "gencuda.yaml:11:16"}


def test_every_command_s_help_has_an_example(project):
    commands = re.findall(r"^    ([a-z-]+)\s", project.gencuda("--help").out, re.MULTILINE)
    assert len(commands) == 18
    assert [name for name in commands if f"example: gencuda {name}" not in project.gencuda(name, "--help").out] == []


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_colours_on_a_terminal(project, no_colour):
    project.write({"gencuda.yaml": "sources: a.c", "a.c": "int main() { return nonsense; }"})
    ours, theirs = pty.openpty()
    command = [sys.executable, tools.REPOSITORY / "gencuda", "build"]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_colour}
    subprocess.run(command, cwd=project.root, env=environment, stdout=theirs, stderr=theirs, check=False)
    screen = b""
    while b"the build failed" not in screen:
        screen += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    # gencuda's own colour, the compiler's, and Ninja's redrawn progress line.
    signs = (b"\x1b[1;31merror", b"\x1b[01;31m", b"\x1b[K")
    assert [sign in screen for sign in signs] == [not no_colour] * 3
    assert "\x1b" not in "".join(project.gencuda("build", status=1)[1:])
