"""Tools wait for memory, and one that is killed gets another try."""

import os
import sys

import pytest

from gencuda.execute.memory import free_memory
from tests.workspace import KERNEL

SOURCES = {f"{name}.c": f"int {name};" for name in "abc"}
MANIFEST = "type: objects\nsources: '*.c'"


def compiler(project, body):
    """Runs `body` before each compile, between two lines in a log."""
    log = project / "log"
    text = f'case "$*" in *" -c "*.c*) echo + >>"{log}"; trap \'echo - >>"{log}"\' EXIT; {body};; esac; g++ "$@"'
    return project.script("tools/g++", text)


def most_at_once(project):
    marks = (project / "log").read_text().split()
    (project / "log").unlink()
    return max(marks[:end].count("+") - marks[:end].count("-") for end in range(len(marks)))


def test_steps_that_took_much_memory_are_not_run_together(project):
    hungry = f'"{sys.executable}" -c \'import time; held = b"x" * (300 << 20); time.sleep(0.5)\''
    flags = ("--host-compiler", compiler(project, hungry))
    project.write(SOURCES).manifest(MANIFEST)
    for memory, expected in (("auto", 3), ("700M", 2)):
        project.configure(*flags, "--memory", memory)
        project.write(SOURCES).ninja("-j3")
        assert most_at_once(project) == expected


@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_a_tool_that_is_killed_twice_is_reported_as_that(project, pipeline):
    host = project.script(
        "tools/g++", 'case "$*" in *" -"[cS]" -x c++"*.cpp*) echo >>log; kill -9 $$;; esac; exec g++ "$@"'
    )
    project.write({"a.cu": KERNEL}).manifest("type: objects\nsources: a.cu\narches: 80")
    project.configure("--host-compiler", host, "--pipeline", pipeline)
    assert "was killed twice, most likely for lack of memory" in project.ninja(status=None).out
    assert (project / "log").read_text() == "\n\n"


def test_gcc_s_report_of_a_killed_cc1_is_understood(project):
    killer = project.script("killer", 'case "$*" in *a.c*) kill -9 $$;; esac; exec "$@"')
    project.write(SOURCES).manifest(f"type: objects\nsources: a.c\nflags: {{c: [-wrapper, '{killer}']}}").configure()
    assert "was killed twice" in project.ninja(status=1).out


@pytest.mark.parametrize(
    ("groups", "files", "megabytes"),
    [
        ("0::/", {}, 1000),
        ("0::/a/b", {"a/memory.max": 600, "a/memory.current": 200, "a/b/memory.max": "max"}, 400),
        ("0::/gone", {"memory.max": 600, "memory.current": 500, "memory.stat": f"inactive_file {300 << 20}"}, 400),
        ("4:memory:/a\n0::/", {"memory/a/memory.limit_in_bytes": 300, "memory/a/memory.usage_in_bytes": 100}, 200),
        ("0::/a", {"a/memory.max": 900, "a/memory.high": 500, "a/memory.current": 200}, 300),
        ("4:memory:/a", {"memory/memory.stat": f"hierarchical_memory_limit {700 << 20}"}, 700),
        ("4:memory:/\n3:cpu:/a", {"memory/memory.limit_in_bytes": 1 << 43}, 1000),
    ],
)
def test_free_memory_is_the_least_that_the_machine_and_its_cgroups_have(project, groups, files, megabytes):
    texts = {
        f"sys/fs/cgroup/{name}": f"{value << 20 if isinstance(value, int) else value}\n"
        for name, value in files.items()
    }
    project.write(texts | {"proc/self/cgroup": groups, "proc/meminfo": "MemTotal: 9 kB\nMemAvailable: 1024000 kB"})
    assert free_memory(os.fspath(project.root)) == megabytes << 20
