"""Which of nvcc's tools really run after each kind of change."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests import tools

SOURCE = """\
#include "shared.cuh"
__global__ void kernel(int* p) { *p = VALUE + 1; }
int main() { return 10; }
"""


class Spied:
    """A project built by a toolkit of links, whose cicc, ptxas and host compiler log their calls."""

    def __init__(self, project):
        self.project = project
        real, fake = Path(tools.toolkit().root), project / "../toolkit"
        self.log = project / "../calls"
        shutil.copytree(real, fake, symlinks=True, copy_function=os.symlink, ignore=lambda *_: ["include", "targets"])
        for name in ("include", "targets"):
            if (real / name).exists():
                (fake / name).symlink_to(real / name)
        for name in ("nvvm/bin/cicc", "bin/ptxas", "bin/cudafe++"):
            (fake / name).unlink()
            project.script(f"../toolkit/{name}", f'echo {Path(name).name} >>"{self.log}"; exec "{real / name}" "$@"')
        kinds = '*" -E "*.cpp*) ;; *" -E "*.cu*) echo preprocess;; *" -"[cS]" -x c++"*.cpp*) echo host;;'
        note = f'case "$*" in {kinds} esac >>"{self.log}"'
        host = project.script("../spy/g++", f'{note}; exec g++ "$@"')
        self.flags = ("--nvcc", fake / "bin/nvcc", "--host-compiler", host)

    def after(self, files):
        self.log.write_text("")
        self.made = self.project.write(files).make()
        assert not [*(self.project / "build").rglob("*.ii"), *(self.project / "build").rglob("*.cpp")]
        return dict(Counter(self.log.read_text().split()))


@pytest.fixture(autouse=True)
def no_cache(plain_environment, monkeypatch):
    monkeypatch.setenv("GENCUDA_CACHE", "off")
    monkeypatch.setenv("GENCUDA_FINGERPRINT", "never")


def manifest(arches, extra=""):
    return {"gencuda.yaml": f"pipeline: staged\nsources: a.cu\narches: [{arches}]\n{extra}"}


@pytest.fixture
def spied(project):
    spied = Spied(project)
    project.write(manifest("80, 86") | {"a.cu": SOURCE, "shared.cuh": "#define VALUE 1"}).configure(*spied.flags)
    return spied


def test_each_change_runs_only_what_it_must(spied, each_ninja):
    assert spied.after({}) == {"preprocess": 3, "cudafe++": 1, "cicc": 1, "ptxas": 2, "host": 1}
    assert spied.after({"shared.cuh": "#define VALUE 1"}) == {}
    assert spied.after({"shared.cuh": "#define VALUE 1 // why"}) == {"preprocess": 3}
    assert "demo" not in spied.made
    assert spied.after({"a.cu": SOURCE.replace("10", "11")}) == {"preprocess": 3, "cudafe++": 1, "cicc": 1, "host": 1}
    spied.project.run("build/bin/demo", status=11)
    assert spied.after({"shared.cuh": "#define VALUE 2"})["ptxas"] == 2
    added = spied.after(manifest("80, 86, 89"))
    # nvcc names the host code after the highest arch.
    assert added == {"preprocess": 4, "ptxas": 1, "cudafe++": 1, "host": 1}
    assert tools.images(spied.project / "build/bin/demo") == ({"80", "86", "89"}, {"89"})


def assert_as_plain_nvcc(project):
    """The plain command is in the database, and writes the same object."""
    (entry,) = project.database()
    staged = Path(entry["output"]).read_bytes()
    project.run(*entry["arguments"])
    assert Path(entry["output"]).read_bytes() == staged


def test_a_kernel_edit_runs_no_host_compiler_unless_positions_are_kept(spied):
    spied.after(manifest("80"))
    longer = SOURCE.replace("*p = VALUE + 1;", "\n\n*p = VALUE + 2;\n")
    assert spied.after({"a.cu": longer}) == {"preprocess": 2, "cudafe++": 1, "cicc": 1, "ptxas": 1}
    assert_as_plain_nvcc(spied.project)
    spied.after(manifest("80", "flags: {host: -g}"))
    assert spied.after({"a.cu": SOURCE})["host"] == 1


def test_an_unused_include_root_runs_no_device_tool(spied):
    spied.after(manifest("80"))
    assert spied.after({"more/.keep": ""} | manifest("80", "system_include_roots: more")) == {"preprocess": 2}


def test_a_warning_of_the_host_compiler_keeps_its_true_position(project):
    warned = SOURCE.replace("return 10;", "unsigned u = 1; volatile int i = 2; return u < i;")
    project.write(manifest("80", "flags: {host: -Wsign-compare}") | {"a.cu": warned, "shared.cuh": "#define VALUE 1"})
    project.configure()
    assert "a.cu:3:" in project.ninja().out
    assert "a.cu:4:" in project.write({"a.cu": warned.replace("VALUE + 1;", "VALUE + 2;\n")}).ninja().out


@pytest.mark.thorough
def test_arches_part_and_share_again_with_small_and_large_ptx(project, each_ninja):
    def version(value, rounds):
        body = f'_Pragma("unroll") for (int i = 0; i < {rounds}; ++i) p[i] = p[i + 1] * {value};'
        kernel = f"__global__ void k(volatile int* p) {{\n#ifdef __CUDA_ARCH__\n{body}\n#endif\n}}"
        return {"a.cu": kernel}

    project.write(manifest("80, 86", "type: objects") | version(3, 1)).configure()
    for value, rounds in (("__CUDA_ARCH__", 200), (3, 200), ("__CUDA_ARCH__", 200), (3, 1)):
        project.write(version(value, rounds)).make()
        assert tools.output(tools.need("cuobjdump"), "-ptx", project / "build/obj/demo/a.cu.o").count(", 860;") == (
            rounds * (value != 3)
        )
    assert_as_plain_nvcc(project)


@pytest.mark.thorough
def test_a_host_compiler_s_error_is_printed_once(project):
    project.write(manifest("80, 90") | {"a.cu": SOURCE, "shared.cuh": "#define VALUE 1"}).build()
    project.write({"a.cu": SOURCE.replace("return", 'asm("nonsense"); return')})
    assert project.ninja(status=1).out.count("no such instruction") == 1


@pytest.mark.thorough
@pytest.mark.parametrize("arches", ["80", "80, 86"])
def test_a_clean_runs_every_tool_again(spied, arches):
    first = spied.after(manifest(arches))
    spied.project.ninja("-t", "clean")
    assert spied.after({}) | {"preprocess": 0} == first | {"preprocess": 0}


def test_text_that_asks_for_the_time_is_never_taken_from_the_store(spied):
    files = {"shared.cuh": "#define VALUE sizeof __TIME__"}
    spied.after(manifest("80") | files)
    assert spied.after(files)["preprocess"] >= 2


def test_code_that_asks_cicc_for_its_arch_is_not_shared(spied):
    asks = 'extern "C" __device__ int __nvvm_reflect(const char*);\n#define VALUE __nvvm_reflect("__CUDA_ARCH")'
    assert spied.after({"shared.cuh": asks})["cicc"] == 2


@pytest.mark.thorough
def test_a_moved_line_counts_where_line_numbers_are_kept(spied):
    spied.after(manifest("80", "flags: {cuda: -lineinfo}"))
    assert spied.after({"a.cu": "// moved\n" + SOURCE})["ptxas"] == 1


@pytest.mark.thorough
def test_nothing_is_shared_under_debug(spied):
    assert spied.after(manifest("80, 86", "flags: {cuda: -G}"))["cicc"] == 2


@pytest.mark.thorough
def test_what_a_killed_compile_left_is_not_trusted(project):
    project.write(manifest("80, 86") | {"a.cu": SOURCE, "shared.cuh": "#define VALUE 1"}).configure()
    project.write({f"build/obj/demo/a.cu.o.stages/{name}": "half" for name in ("80.ptx", "80.stub.c")}).make()
    assert os.listdir(project / "build/obj/demo") == ["a.cu.o"]
    assert_as_plain_nvcc(project)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("int f() { return nonsense; }", 'a.cu(1): error: identifier "nonsense" is undefined'),
        ("#include <nowhere.h>", "nowhere.h: No such file"),
        ("int h(); __global__ void k() { h(); }", "calling a __host__ function"),
    ],
)
def test_an_error_is_printed_once_and_again_on_the_next_run(project, line, words):
    project.write(manifest("80, 86, 90") | {"a.cu": line}).configure()
    assert [project.ninja("-k0", "-j6", status=1).out.count(words) for _ in range(2)] == [1, 1]


def test_the_database_keeps_the_plain_command(project):
    project.manifest("sources: a.cu\narches: major", "a.cu")
    assert "--pipeline staged is usually faster" in project.configure().out
    plain = project.database()
    project.configure("--pipeline", "staged")
    assert project.database() == plain


@pytest.mark.thorough
def test_edges_that_another_configuration_lacked_are_not_trusted_on_return(project, each_ninja):
    """Ninja finds them up to date, though the other build has since overwritten what they made."""
    project.write({"a.cu": "__global__ void kernel(int* p) { *p = X; }\nint main() {}"})
    first = manifest("80, 90", "defines: X=1111")
    project.write(first).build()
    built = (project / "build/bin/demo").read_bytes()
    project.write(manifest("80", "defines: X=2222")).make()
    project.write(first).make()
    assert (project / "build/bin/demo").read_bytes() == built
