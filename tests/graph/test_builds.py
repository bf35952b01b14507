"""Real compiles, and a look at what they made."""

import shutil
import subprocess

import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN


@pytest.mark.thorough
def test_clashing_names_all_build(project):
    def source(name):
        return f'extern "C" int {name}() {{ return N; }}\n'

    project.write(
        {
            "gencuda.yaml": """
                arches: 80
                targets:
                  parts: {type: static_library, sources: [a.cu, a.cpp, a.c, x/a.cu], defines: N=1}
                  one: {sources: main.cpp, deps: parts, defines: N=10, libs: m}
                  two: {sources: main.cpp, deps: parts, defines: N=20}
            """,
            "a.cu": source("p"),
            "x/a.cu": source("q"),
            "a.cpp": source("r"),
            "a.c": "int s(void) { int class = N; return class; }",
            "main.cpp": 'extern "C" int p(), q(), r(), s(); int main() { return p() + q() + r() + s() + N; }',
        }
    ).build()
    project.run("build/bin/one", status=14)
    project.run("build/bin/two", status=24)


@pytest.mark.thorough
def test_a_header_that_one_arch_includes_rebuilds_only_its_users(project, each_ninja):
    project.write(
        {
            "gencuda.yaml": "sources: ['*.cu']\narches: [80, 90]\nsystem_include_roots: sys",
            "a.cu": "#if __CUDA_ARCH__ == 800\n#include <ampere.cuh>\n#endif\n" + KERNEL,
            "b.cu": MAIN,
            "sys/ampere.cuh": "",
        }
    ).build()
    assert project.write({"sys/ampere.cuh": "// edited"}).make() == {"a.cu.o", "demo"}


@pytest.mark.thorough
def test_objects_are_reproducible_and_the_database_makes_the_same(project):
    project.write(
        {
            "gencuda.yaml": "type: static_library\nsources: [k.cu, c.cpp]\narches: 80\ndefines: {L: '1,2'}",
            "k.cu": "namespace { __global__ void k() {} }\nvoid f() { k<<<L>>>(); }",
            "c.cpp": "int g[] = {L};",
        }
    ).build()
    files = [project / f"build/{name}" for name in ("obj/demo/k.cu.o", "obj/demo/c.cpp.o", "lib/libdemo.a")]
    first = [file.read_bytes() for file in files]
    shutil.rmtree(project / "build")
    project.make()
    assert [file.read_bytes() for file in files] == first

    shutil.rmtree(project / "build")
    project.configure()
    assert [entry["output"] for entry in project.database()] == list(map(str, files[:2]))
    for entry in project.database():
        subprocess.run(entry["arguments"], cwd=entry["directory"], check=True)
    assert [file.read_bytes() for file in files[:2]] == first[:2]


def test_each_kind_of_cudart(project):
    source = "#include <cuda_runtime_api.h>\nint main() { int v; return cudaRuntimeGetVersion(&v); }"
    project.write({"gencuda.yaml": "sources: a.cpp\nlibs: cuda::runtime\ncudart: $(env.KIND)", "a.cpp": source})
    for kind in ("static", "shared"):
        project.gencuda("run", env={"KIND": kind})
        assert any("cudart" in name for name in tools.dynamic(project / "build/bin/demo", "NEEDED")) == (
            kind == "shared"
        )
    failed = project.gencuda("build", env={"KIND": "none"}, status=1)
    assert "undefined reference to `cudaRuntimeGetVersion'" in failed.out


@pytest.mark.parametrize(("profile", "stripped"), [("release", True), ("debug", False)])
def test_shared_libraries_are_stripped_in_release(project, profile, stripped):
    project.write({"gencuda.yaml": "type: shared_library\nsources: a.c", "a.c": "int a;"}).build("--profile", profile)
    assert (".symtab" not in tools.output("readelf", "-S", project / "build/lib/libdemo.so")) == stripped


def test_only_a_module_may_leave_symbols_undefined(project):
    project.write(
        {"gencuda.yaml": "type: module\nsources: a.c", "a.c": "int host(); int f() { return host(); }"}
    ).build()
    assert (project / "build/lib/demo.so").exists()
    project.manifest("type: shared_library\nsources: a.c")
    assert "undefined reference to `host'" in project.ninja(status=1).out


def test_assembly_sources_and_their_includes(project):
    tools.need("nasm")
    project.write(
        {
            "gencuda.yaml": "sources: [main.c, a.S, b.asm, c.s]\ninclude_roots: inc\ndefines: BASE=10",
            "main.c": "extern const int a, b, c; int main(void) { return a + b + c; }",
            "a.S": '#include "a.h"\n.data\n.globl a\na: .long A + BASE\n.section .note.GNU-stack',
            "b.asm": '%include "b.inc"\nsection .data\nglobal b\nb: dd B + BASE\nsection .note.GNU-stack noexec',
            "c.s": ".data\n.globl c\nc: .long 100\n.section .note.GNU-stack\n",
            "inc/a.h": "#define A 1",
            "inc/b.inc": "%define B 2",
        }
    ).build()
    project.run("build/bin/demo", status=123)
    assert project.write({"inc/a.h": "#define A 3", "inc/b.inc": "%define B 4"}).make() == {"a.S.o", "b.asm.o", "demo"}
    project.run("build/bin/demo", status=127)
