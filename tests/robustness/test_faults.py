"""Kills, a full disk, a read-only folder and races: the next run always recovers."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gencuda.commands import refresh
from tests import tools

GENCUDA = (sys.executable, tools.REPOSITORY / "gencuda")


def write_version(project, number, source="a.c", extra=""):
    manifest = f"{extra}\ndefines: N={number}\ntargets:\n  lib: {{type: static_library, sources: {source}}}\n"
    manifest += "  app: {sources: main.c, deps: lib}"
    files = {source: 'int value asm("value") = N;', "main.c": "extern int value; int main(void) { return value + N; }"}
    return project.write({"gencuda.yaml": manifest} | ({} if (project / "main.c").exists() else files))


def kill_session(leader):
    """Ninja gives each command a process group of its own, so it takes the whole session to stop them."""
    while True:
        alive = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
                if int(session) == leader and state != "Z":
                    alive.append(int(path.parent.name))
                    os.kill(alive[-1], signal.SIGKILL)
        if not alive:
            return


def seconds_taken(project, command):
    started = time.monotonic()
    project.run(*command)
    return time.monotonic() - started


def kill_at_random(project, kills, seed, **version):
    """Only a kill that finds its command still running counts."""
    chance = random.Random(seed)
    configure, ninja = (*GENCUDA, "configure"), (tools.need("ninja"),)
    configure_time = seconds_taken(write_version(project, 0, **version), configure)
    ninja_time = seconds_taken(write_version(project, 1, **version), ninja)
    number = 1
    while kills:
        write_version(project, number := number + 1, **version)
        assert number < 1000, "the commands keep ending before they can be killed"
        command, seconds = chance.choice([(configure, configure_time), (ninja, ninja_time), (ninja, ninja_time)])
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=project.root, start_new_session=True, **quiet) as process:
            time.sleep(chance.uniform(0, seconds))
            kill_session(process.pid)
        kills -= process.returncode == -signal.SIGKILL
        project.make()
        project.run("build/bin/app", status=2 * number % 256)
        assert f"-DN={number}" in project.database()[0]["arguments"]


@pytest.mark.thorough
def test_some_kills(project):
    kill_at_random(project, 12, seed=1)


@pytest.mark.slow
def test_many_kills(project):
    kill_at_random(project, 80, seed=2)


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_kills_with_nvcc(project, pipeline):
    kill_at_random(project, 10, seed=3, source="a.cu", extra=f"arches: [80, 86]\npipeline: {pipeline}")


def test_a_half_written_output_is_not_trusted(project, each_ninja):
    write_version(project, 1).build()
    assert project.write({"build/lib/liblib.a": "!<ar", "build/bin/app": "\x7fEL"}).make() == {"liblib.a", "app"}


@pytest.mark.thorough
def test_a_write_that_fails_half_way_leaves_the_previous_graph(project):
    """A limit on file size stands for a full disk where none can be mounted."""
    write_version(project, 1).build()
    for blocks in (0, 1, 2, 4):
        before = (project / "build.ninja").read_bytes()
        write_version(project, 2 + blocks)
        done = project.run("sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", *GENCUDA, "configure", status=2)
        assert done.err.startswith("gencuda: error: ")
        assert done.err.endswith(": File too large\n")
        assert (project / "build.ninja").read_bytes() == before
        assert not list(project.root.rglob("*.tmp"))
        project.make()
        project.run("build/bin/app", status=2 * (2 + blocks))


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_a_disk_that_is_really_full(tmp_path, pipeline):
    in_a_namespace = (tools.need("unshare"), "--map-root-user", "--mount")
    tools.output(
        *in_a_namespace, sys.executable, "-m", "tests.robustness.full_disk", tmp_path, pipeline, cwd=tools.REPOSITORY
    )


def test_a_read_only_build_folder(project):
    write_version(project, 1).build()
    write_version(project, 2).run("chmod", "-R", "a-w", "build")
    as_user = (tools.need("setpriv"), "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    done = project.run(*as_user, *GENCUDA, "configure", status=2)
    assert done.err.startswith("gencuda: error: build/")
    assert done.err.endswith(": Permission denied\n")
    project.run("chmod", "-R", "u+w", "build")
    project.make()
    project.run("build/bin/app", status=4)


def test_a_regeneration_does_not_undo_the_configure_that_it_waited_for(project, monkeypatch):
    write_version(project, "$(n)", extra="options: {n: 1}").build()
    claimed = refresh.claimed

    def after_another_configure(layout, report):
        project.gencuda("configure", "-Dn=2")
        write_version(project, "$(n)", extra="options: {n: 1}  # Edited.")
        return claimed(layout, report)

    monkeypatch.setattr(refresh, "claimed", after_another_configure)
    assert project.call("regenerate").status == 0
    project.make()
    project.run("build/bin/app", status=4)


def test_configures_at_once_leave_one_whole_configuration(project):
    write_version(project, "$(n)", extra="options: {n: 0}")
    racers = [
        subprocess.Popen([*GENCUDA, "configure", f"-Dn={n}"], cwd=project.root, stdout=subprocess.DEVNULL)
        for n in (1, 2, 3, 4)
    ]
    assert [racer.wait() for racer in racers] == [0] * 4
    (define,) = [word for word in project.database()[0]["arguments"] if word.startswith("-DN=")]
    project.make()
    project.run("build/bin/app", status=2 * int(define[4:]))


def test_nothing_of_the_user_s_is_written_or_cleaned(project):
    write_version(project, 1).write({"build/notes.txt": "mine", "build/bin/script": "mine"})
    before = {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}
    project.build()
    project.ninja("-t", "clean")
    assert {path: path.read_bytes() for path in before} == before
    shutil.rmtree(project / "build")
    new = {path.name for path in project.root.parent.rglob("*") if path.is_file() and path not in before}
    assert new == {"build.ninja", "compile_commands.json", ".clangd"}
