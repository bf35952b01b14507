"""Stated limits, and large projects below them. `benchmarks/` has their times."""

import re

import pytest

from benchmarks.limits import CASES, chain
from tests import tools


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_with_a_position(project, name):
    text, words = CASES[name]
    project.manifest(text(), *(f"s{number}.c" for number in range(101)))
    assert re.match(rf"gencuda\.yaml:\d+:\d+: error: .*{words}", project.refusal())


@pytest.mark.thorough
def test_a_chain_2000_deep_links_in_order(project):
    project.manifest(chain(2000), "s0.c").configure()
    command = project.ninja("-t", "commands", "-s", "build/bin/app").out
    assert "@build/bin/app.rsp" in command
    assert project.edges()["bin/app"].inputs[1:] == tuple(f"build/lib/liblibrary{n}.a" for n in reversed(range(2000)))


def test_settings_pass_along_a_public_chain_2000_deep(project):
    text = chain(2000, "public: {{deps: [{}]}}").replace("public: {deps: []}", "public: {defines: DEEPEST}")
    assert "-DDEEPEST" in project.manifest(text, "s0.c").edges()["obj/app/s0.c.o"].flags


@pytest.mark.parametrize(("count", "digits"), [(200, 150), pytest.param(5000, 1, marks=pytest.mark.slow)])
def test_many_objects_link_through_response_files(project, count, digits):
    """One real object stands for them all: a compiler that copies it saves the compiles."""
    numbers = [str(number).zfill(digits) for number in range(count)]
    project.write({"empty.c": "", "main.c": "int main(void) { return 5; }"}).run(
        "gcc", "-c", "empty.c", "-o", "empty.o"
    )
    project.script("copy-cc", 'for last; do :; done; exec cp empty.o "$last"')
    project.manifest(
        f"""
        toolchains: {{copier: {{c: ./copy-cc, cxx: g++}}}}
        targets:
          many: {{type: objects, toolchain: copier, sources: {{files: empty.c, matrix: {{n: {numbers}}}}}}}
          archive: {{type: static_library, deps: many}}
          app: {{sources: main.c, deps: many}}
        """
    ).build()
    project.run("build/bin/app", status=5)
    assert tools.output("ar", "t", project / "build/lib/libarchive.a").count("\n") == count
    assert "@build/bin/app.rsp" in project.ninja("-t", "commands", "-s", "build/bin/app").out


def test_a_long_device_link_goes_through_an_archive(project, monkeypatch):
    monkeypatch.setattr("gencuda.graph.links._LONG_LINE", 10)
    files = {
        "a.cu": "__device__ int f(); __global__ void k() { f(); } int main() {}",
        "b.cu": "__device__ int f() { return 1; }",
    }
    assert (
        "device-link.o.a" in project.write(files | {"gencuda.yaml": "sources: '*.cu'\nrdc: true\narches: 80"}).build()
    )
    assert "Function _Z1kv" in tools.output(tools.need("cuobjdump"), "-res-usage", project / "build/bin/demo")


def test_flags_too_long_for_a_command_are_refused(project):
    assert (
        "more than a command may hold" in project.manifest(f"sources: a.c\ndefines: X={'y' * 130_000}", "a.c").refusal()
    )
