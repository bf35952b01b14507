"""The build's helper process, through real Ninja runs."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN

HOLDING = 'case "$*" in *" -c "*a.cpp*) echo $$ >>began; while [ -e hold ]; do sleep 0.02; done;; esac; exec g++ "$@"'


def wait_until(holds):
    for _ in range(3000):
        if holds():
            return
        time.sleep(0.01)
    pytest.fail("it did not happen")


def is_alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture
def held(project):
    """A build whose first compile waits for as long as the file `hold` is there."""
    project.manifest("sources: [a.cpp, b.cpp]", "b.cpp", "hold", "began").write({"a.cpp": MAIN})
    project.configure("--host-compiler", project.script("../g++", HOLDING))
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([tools.need("ninja"), "-j1"], cwd=project.root, **quiet) as ninja:
        wait_until((project / "began").read_text)
        helper, _, folder = (project / "build/.gencuda/helper").read_text().strip().split(" ", 2)
        ninja.helper, ninja.folder, ninja.tool = int(helper), Path(folder), int((project / "began").read_text())
        yield ninja
        (project / "hold").unlink(missing_ok=True)


def test_only_its_user_can_reach_it_and_it_leaves_nothing_behind(project, held):
    assert (held.folder.stat().st_mode & 0o777, held.folder.stat().st_uid) == (0o700, os.getuid())
    (project / "hold").unlink()
    assert held.wait() == 0
    wait_until(lambda: not is_alive(held.helper) and not held.folder.exists())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_it_ends_with_ninja_and_so_do_its_tools(project, held, ending):
    held.send_signal(ending)
    wait_until(lambda: not is_alive(held.helper) and not is_alive(held.tool))
    (project / "hold").unlink()
    assert "demo" in project.make()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_helper_loses_nothing(project, held, ending):
    os.kill(held.helper, ending)
    wait_until(lambda: not is_alive(held.tool))
    (project / "hold").unlink()
    assert held.wait() == 0, held.stdout.read()
    project.run("build/bin/demo")
    assert project.make() == set()
    subprocess.run(["rm", "-rf", held.folder], check=True)


def test_a_second_ninja_waits_and_then_has_nothing_to_do(project, held):
    with subprocess.Popen(
        [tools.need("ninja")], cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as other:
        assert b"waiting for another gencuda" in other.stderr.readline()
        (project / "hold").unlink()
        assert b"no work to do" in other.communicate()[0]


def test_a_build_works_where_no_helper_can_be_started(project):
    project.write({"gencuda.yaml": "type: generated\ncommand: touch $(out)\noutputs: o"}).configure()
    assert project.make(env={"TMPDIR": "/nonexistent"}) == {"o"}


@pytest.mark.parametrize(
    ("jobs", "pool", "tokens", "expected"),
    [("-j1", "", None, 1), ("-j3", "", None, 3), ("-j3", "pools: {two: 2}\npool: two", None, 2), ("", "", 1, 2)],
)
def test_arches_run_side_by_side_within_the_limits(project, jobs, pool, tokens, expected):
    log = project / "log"
    noting = f'case "$*" in *" -E "*a.cu*) echo 1 >>"{log}"; sleep 0.2; echo -1 >>"{log}"; exit 1;; esac; exec g++ "$@"'
    project.write({"a.cu": KERNEL}).manifest(f"type: objects\nsources: a.cu\narches: [75, 80, 90]\n{pool}")
    project.configure("--pipeline", "staged", "--host-compiler", project.script("../../g++", noting))
    os.mkfifo(fifo := project / "../../slots")
    os.write(pipe := os.open(fifo, os.O_RDWR), b"+" * (tokens or 0))
    environment = {"MAKEFLAGS": f"-j2 --jobserver-auth=fifo:{fifo.resolve()}"} if tokens else {}
    project.run(tools.packaged_ninja(), *filter(None, [jobs]), env=environment, status=1)
    changes = list(map(int, log.read_text().split()))
    assert max(sum(changes[:end]) for end in range(len(changes))) == expected
    os.write(pipe, b".")
    assert os.read(pipe, 9) == b"+" * (tokens or 0) + b"."
    os.close(pipe)


def test_the_client_also_runs_under_bash(project):
    project.write({"gencuda.yaml": "sources: a.c", "a.c": "#warning take care\n" + MAIN}).configure()
    text = (project / "build.ninja").read_text().replace("run = /bin/sh", "run = /bin/bash --posix")
    assert (
        "take care"
        in project.write({"bash.ninja": text.replace("build build.ninja:", "build bash.ninja:")})
        .ninja("-f", "bash.ninja")
        .out
    )
    project.run("build/bin/demo")


@pytest.mark.parametrize("on_signal", ["", "exit 0"])
def test_a_tool_that_catches_the_signal_ends_too_and_is_not_trusted(project, on_signal):
    script = f'trap "{on_signal}" TERM; echo half >"$1"; echo $$ >began; while [ -e hold ]; do sleep 0.02; done'
    project.manifest("type: generated\ncommand: sh make.sh $(out)\noutputs: o", "hold", "began")
    project.write({"make.sh": script}).configure()
    try:
        with subprocess.Popen([tools.need("ninja")], cwd=project.root, stdout=subprocess.DEVNULL) as ninja:
            wait_until((project / "began").read_text)
            ninja.kill()
        wait_until(lambda: not is_alive(int((project / "began").read_text())))
    finally:
        (project / "hold").unlink()
    assert project.make() == {"o"}


def test_a_build_ends_although_the_helpers_folder_was_removed(project, held):
    shutil.rmtree(held.folder)
    (project / "hold").unlink()
    assert held.wait(30) == 0, held.stdout.read()
    assert project.make() == set()


def test_a_client_that_cannot_write_its_request_does_not_wait_for_ever(project, held):
    blocked = f'mkdir "{held.folder}/$$"; exec sh build/.gencuda/run tool made touch made'
    with subprocess.Popen(["timeout", "30", "sh", "-c", blocked], cwd=project.root) as client:
        wait_until(lambda: not is_alive(held.helper))
        (project / "hold").unlink()
    assert (client.returncode, held.wait(30)) == (0, 0)


def test_a_command_pasted_just_after_ninja_has_ended_is_run(project, held):
    os.kill(held.helper, signal.SIGSTOP)
    held.kill()
    held.wait()
    with subprocess.Popen(["sh", "build/.gencuda/run", "tool", "made", "touch", "made"], cwd=project.root) as client:
        time.sleep(0.2)
        os.kill(held.helper, signal.SIGCONT)
    assert client.returncode == 0
