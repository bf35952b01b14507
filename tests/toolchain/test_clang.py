"""clang as the CUDA compiler: one manifest means what it means under nvcc."""

import json
import re

import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN

CLANG = ("--cuda-compiler", "clang")
WITHOUT_NVCCS_FEATURES = ("kernels", "monorepo", "jit", "transport", "torch_axpy", "nanobind_sum")

# What a precompiled header must carry from its own passes to the source's.
HEADER = """
    #pragma once
    #include <cstdio>
    #ifdef __CUDA_ARCH__
    #include "device_only.h"
    #endif
    static __device__ int offset;
    __constant__ static int scale;
    #define SET(variable, value) cudaMemcpyToSymbol(variable, &value, sizeof value)
    #ifdef IN_HEADER
    static void set_up(int value) { SET(offset, value); SET(scale, value); }
    #endif
    template <class F> static __global__ void apply(int* p, F f) { *p = f(*p) * scale + offset; }
    static __global__ void fill(int* p) {
    #ifdef __CUDA_ARCH__
      *p = START;
    #endif
    }
    static void add_one(int* p) { apply<<<1, 1>>>(p, [] __device__(int x) { return x + 1; }); }
"""
USES_HEADER = """
    __device__ int twice(int);
    #ifndef APART
    __device__ int twice(int x) { return 2 * x; }
    #endif
    #ifndef IN_HEADER
    static void set_up(int value) { SET(offset, value); SET(scale, value); }
    #endif
    int main() {
      int *p, result = 0;
      cudaMalloc(&p, sizeof *p);
      set_up(3);
      fill<<<1, 1>>>(p);
      add_one(p);
      apply<<<1, 1>>>(p, [] __device__(int x) { return twice(x); });
      cudaMemcpy(&result, p, sizeof result, cudaMemcpyDeviceToHost);
      printf("%d %s\\n", result, cudaGetErrorName(cudaGetLastError()));
    }
"""
FILES = {
    "first.cuh": HEADER,
    "device_only.h": "#define START 1001",
    "main.cu": USES_HEADER,
    "twice.cu": "__device__ int twice(int x) { return 2 * x; }",
}


@pytest.fixture(autouse=True)
def clang():
    return tools.need("clang++-22")


def ptx_of(path):
    return tools.output(tools.need("cuobjdump"), "-all", "--dump-ptx", path)


@pytest.mark.thorough
def test_arches_defines_and_the_static_runtime(project):
    manifest = r"""
        sources: main.cu
        arches: [80-real, 90a, 86-virtual, 110-real]
        defines: {TEXT: '"a, $b \\ c"', N: 4}
        flags: {cuda: ['-DOTHER=1\,2', --extended-lambda, -Xcompiler, "-Wall,-DTHIRD=3", -Xptxas=-O2]}
    """
    main = "#include <cstdio>\n" + KERNEL + 'int main() { printf("%s %d%d%d%d", TEXT, OTHER, THIRD, N); }'
    assert "clang 22" in project.manifest(manifest).write({"main.cu": main}).configure(*CLANG).out
    assert "warning" not in project.ninja().out
    assert project.run("build/bin/demo").out == "a, $b \\ c 1234"
    assert tools.images(project / "build/bin/demo") == ({"80", "90a", "110"}, {"86"})
    assert project.call("inspect", "build/bin/demo", "--require", "80,90,120").status == 0
    assert "libcudart" not in str(tools.dynamic(project / "build/bin/demo", "NEEDED"))
    (entry,) = project.database()
    project.run(*entry["arguments"], "-fsyntax-only", "--cuda-host-only")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("{host: -ffast-math -O0}", {"sqrt.rn", "div.rn", "fma.rn"}),
        ("{cuda: --use_fast_math}", {"sqrt.approx.ftz", "div.approx.ftz", "fma.rn.ftz"}),
        ("{cuda: --fmad=false --prec-sqrt false}", {"sqrt.approx", "div.rn", "mul.rn", "add.rn"}),
        ("{cuda: --ftz=false --prec-div=true --use_fast_math}", {"sqrt.approx", "div.rn", "fma.rn"}),
        ("{cuda: --prec-div=false}", {"sqrt.rn", "div.full", "fma.rn"}),
    ],
)
def test_arithmetic_is_nvccs(project, flags, expected):
    source = "__global__ void k(float* p) { p[0] = sqrtf(p[1]); p[2] = p[3] / p[4]; p[5] = p[6] * p[7] + p[8]; }"
    project.manifest(f"type: ptx\nsources: k.cu\narches: 80\nflags: {flags}").write({"k.cu": source})
    for compiler in ("clang", "nvcc"):
        project.build("--cuda-compiler", compiler)
        text = (project / "build/device/demo.compute_80.ptx").read_text()
        assert set(re.findall(r"\b((?:sqrt|div|fma|mul|add)[a-z.]*)\.f32", text)) == expected, compiler


@pytest.mark.thorough
def test_rdc_across_an_archive_that_holds_one_source_twice(project):
    manifest = """
        arches: 80
        rdc: true
        targets:
          lib: {type: static_library, sources: [{files: f.cu, matrix: {n: [1, 2]}, defines: {F: f$(n)}}]}
          app: {sources: main.cu, deps: lib}
    """
    main = "__device__ int f1(), f2();\n__global__ void k(int* p) { *p = f1() + f2(); }\n" + MAIN
    project.manifest(manifest).write({"f.cu": "__device__ int F() { return 1; }", "main.cu": main}).build(*CLANG)
    assert tools.images(project / "build/bin/app") == ({"80"}, {"80"})
    assert project.call("inspect", "build/bin/app", "--require", "80,120").status == 0


@pytest.mark.parametrize("profile", ["release", pytest.param("debug", marks=pytest.mark.thorough)])
def test_device_files(project, profile):
    manifest = """
        arches: [80]
        targets: {one: {type: cubin, sources: k.cu}, both: {type: fatbin, sources: k.cu, ptx: 75}}
    """
    project.manifest(manifest).write({"k.cu": KERNEL}).build(*CLANG, "--profile", profile)
    assert tools.images(project / "build/device/both.fatbin") == ({"80"}, {"75"})
    sections = tools.output("readelf", "-SW", project / "build/device/one.sm_80.cubin")
    assert (".text._Z6kernelPi" in sections, ".debug_info" in sections) == (True, profile == "debug")


@pytest.mark.thorough
@pytest.mark.parametrize("header", ["precompiled_header: first.cuh", "flags: {host: -include first.cuh}"])
def test_a_header_that_only_a_device_pass_reads_is_never_stale(project, header):
    project.manifest(f"sources: main.cu\narches: 80\npipeline: staged\n{header}").write(FILES)
    headers = {"first.h.host.pch", "first.h.sm_80.pch"} if "precompiled" in header else set()
    assert project.build(*CLANG) == {"main.cu.o", "demo", *headers}
    first = (project / "build/bin/demo").read_bytes()
    assert all(path.stat().st_size for path in project.root.rglob("*.pch"))
    assert "1001" in ptx_of(project / "build/bin/demo")
    assert project.write({"device_only.h": "#define START 1002"}).make() == {
        *("main.cu.o", "demo", *headers - {"first.h.host.pch"})
    }
    assert "1002" in ptx_of(project / "build/bin/demo")
    project.write({"device_only.h": FILES["device_only.h"]}).make()
    assert "came from the cache" in project.call("explain").out
    assert (project / "build/bin/demo").read_bytes() == first
    assert project.write({"main.cu": USES_HEADER + "// edited"}).make() == {"main.cu.o", "demo"}


@pytest.mark.thorough
def test_a_header_whose_host_code_sets_a_device_variable_is_only_included(project):
    manifest = "type: ptx\nsources: main.cu\narches: 80\nprecompiled_header: first.cuh\ndefines: [IN_HEADER]"
    project.manifest(manifest).write(FILES).configure(*CLANG)
    assert "first.cuh is included rather than precompiled" in project.ninja().out
    assert "ld.const.b32" in (project / "build/device/demo.compute_80.ptx").read_text()


@pytest.mark.thorough
def test_so_is_one_with_a_namespace_cuda_and_a_qualifier_from_a_define(project):
    header = "namespace cuda { static WHERE int v = 1; inline void set(int x) { cudaMemcpyToSymbol(v, &x, 4); } }"
    project.manifest("type: ptx\nsources: k.cu\narches: 80\nprecompiled_header: c.cuh\ndefines: [WHERE=__constant__]")
    project.write({"c.cuh": header, "k.cu": "__global__ void k(int* p) { *p = cuda::v; }"}).build(*CLANG)
    assert "ld.const" in (project / "build/device/demo.compute_80.ptx").read_text()


def test_a_new_header_that_hides_another_is_noticed(project):
    project.manifest("type: ptx\nsources: k.cu\narches: 80\nsystem_include_roots: [early, late]", "early/.keep")
    project.write({"late/n.h": "#define N 1001", "k.cu": "#include <n.h>\n__global__ void k(int* p) { *p = N; }"})
    project.build(*CLANG)
    project.write({"early/n.h": "#define N 1002"}).make()
    assert "1002" in (project / "build/device/demo.compute_80.ptx").read_text()


def test_a_condition_and_checks_let_one_manifest_serve_both(project, clang, monkeypatch):
    manifest = """
        sources: k.cu
        arches: 80
        checks: {keeps: {flag: --keep, language: cuda}, fast: {flag: --use_fast_math, language: cuda}}
        defines: {ANSWERS: $(keeps)$(fast)}
        when:
          - {if: {cuda_compiler: nvcc}, flags: {cuda: [--restrict]}}
          - {if: {cuda_compiler: clang}, flags: {cuda: [-fcuda-short-ptr]}}
    """
    project.manifest(manifest, "k.cu")
    monkeypatch.setenv("CUDACXX", clang)
    assert {"-fcuda-short-ptr", "-DANSWERS=01"} < set(project.flags("k.cu"))
    project.manifest(re.sub(r".*(checks|defines):.*\n", "", manifest))
    assert "--restrict" in project.flags("k.cu", cuda_compiler="nvcc")
    assert "--restrict" in project.flags("k.cu", nvcc=tools.need("nvcc"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("flags: {cuda: [-O2, --keep]}", ("2:21", "nothing like '--keep'", "cuda_compiler: nvcc")),
        ("flags: {cuda: [-odir, x]}", ("nothing like '-odir'",)),
        ("flags: {cuda: [-Xcudafe, --short_enums]}", ("nothing like '-Xcudafe --short_enums'",)),
        ("flags: {cuda: [-arch=sm_80]}", ("use arches instead",)),
        ("flags: {host: [-fno-gnu-unique]}", ("2:16", "does not take '-fno-gnu-unique'")),
        ("packages: [openmp]", ("runtime library for '-fopenmp'", "--host-compiler")),
        ("arches: [80, 100f]", ("2:14", "cannot compile for 100f")),
        ("flags: {cuda: [-Werror, -Wall, -fgpu-rdc]}", ("'-fgpu-rdc'", "use rdc instead")),
        ("flags: {cuda: [--coverage]}", ("runtime library for '--coverage'",)),
        ("lto: true", ("2:1", "use rdc")),
        ("type: optixir", ("OptiX IR",)),
    ],
)
def test_what_clang_cannot_do_is_refused_at_configure(project, line, words):
    said = project.manifest(f"sources: k.cu\n{line}", "k.cu").refusal(*CLANG)
    assert [word for word in words if word not in said] == [], said


def test_rdc_objects_that_no_one_link_can_serve_are_refused(project, clang):
    manifest = """
        arches: 80
        rdc: true
        toolchains: {llvm: {cuda_compiler: clang}}
        targets:
          lib: {type: static_library, sources: k.cu, toolchain: llvm}
          app: {sources: k.cu, deps: lib}
    """
    assert "rdc objects of both clang and nvcc" in project.manifest(manifest).write({"k.cu": KERNEL}).refusal()
    project.write({"own.cu": "__attribute__((device)) void f() {}"})
    flags = ["-nocudainc", "-nocudalib", "--offload-arch=sm_80", "-fgpu-rdc", "--offload-new-driver"]
    project.run(clang, f"--cuda-path={tools.toolkit().root}", *flags, "-c", "own.cu")
    assert "own.o holds rdc code in clang's own format" in project.manifest("sources: k.cu\nlibs: own.o").refusal()


def test_a_wrong_compiler_is_named(project):
    project.manifest("sources: k.cu", "k.cu")
    old = project.script("clang-old", "echo clang version 17.0.6")
    assert "need 22 or later" in project.refusal("--cuda-compiler", old)
    assert "cannot find clang-99" in project.refusal("--cuda-compiler", "clang-99")
    assert "--cuda-compiler is 'icx'" in project.refusal("--cuda-compiler", "icx")


def test_a_launcher_is_kept_from_cuda_sources(project):
    said = project.manifest("sources: [k.cu, a.cpp]", "k.cu", "a.cpp").configure(
        *CLANG, "--launcher", tools.need("ccache")
    )
    assert "CUDA sources are compiled without it" in said.err
    commands = project.ninja("-t", "commands").out.splitlines()
    assert [line.count("ccache") for line in commands if "compile-clang" in line] == [0]


def test_an_error_is_the_compilers_and_leaves_nothing(project):
    project.manifest("sources: k.cu\narches: 80").write({"k.cu": "__global__ void k() { nonsense; }"}).configure(*CLANG)
    assert project.ninja(status=1).out.count("undeclared identifier 'nonsense'") == 1
    assert {path.suffix for path in (project / "build/obj/demo").iterdir()} <= {".d"}
    assert json.loads(project.call("doctor", "--json", *CLANG).out)


@pytest.mark.parametrize(
    "name", ["saxpy", *(pytest.param(name, marks=pytest.mark.thorough) for name in WITHOUT_NVCCS_FEATURES)]
)
def test_examples_build(project, name):
    project.example(name).build(*CLANG, "--arches", "80")
    assert any("clang" in entry["arguments"][0] for entry in project.database())


@pytest.mark.gpu
@pytest.mark.parametrize(
    "header",
    [
        "flags: {host: -include first.cuh}",
        "precompiled_header: first.cuh",
        "precompiled_header: first.cuh\nflags: {cuda: -DIN_HEADER}",
        "precompiled_header: first.cuh\nflags: {cuda: -G --default-stream per-thread}",
    ],
)
@pytest.mark.parametrize("sources", ["sources: main.cu", "sources: '*.cu'\nrdc: true\ndefines: [APART]"])
@pytest.mark.parametrize("arches", ["native", "75-virtual"])
def test_results_on_a_gpu(project, header, sources, arches):
    project.manifest(f"{sources}\n{header}").write(FILES).build(*CLANG, "--arches", arches)
    assert project.run("build/bin/demo").out == f"{((1001 + 1) * 3 + 3) * 2 * 3 + 3} cudaSuccess\n"


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["saxpy", "monorepo", "jit", "transport"])
@pytest.mark.parametrize("has_header", [False, True])
def test_examples_on_a_gpu(project, name, has_header):
    manifest = project.example(name) / "gencuda.yaml"
    if has_header:
        block = '  - {if: {language: cuda}, precompiled_header: "<cuda_fp16.h>"}\n'
        text = manifest.read_text()
        manifest.write_text(
            text.replace("\nwhen:\n", f"\nwhen:\n{block}") if "\nwhen:\n" in text else f"{text}when:\n{block}"
        )
    said = project.gencuda("test", *CLANG).out
    assert "passed" in said
    assert "skipped" not in said.replace("0 skipped", "")
    assert bool(list(project.root.rglob("*.pch"))) == has_header


@pytest.mark.gpu
@pytest.mark.parametrize("rdc", ["true", "false"])
def test_thrust_on_a_gpu(project, rdc):
    header = "#pragma once\n#include <thrust/device_vector.h>\n#include <thrust/sort.h>\n#include <thrust/sequence.h>"
    main = """
        int main() {
          thrust::device_vector<int> values(100000);
          thrust::sequence(values.begin(), values.end());
          thrust::sort(values.begin(), values.end(), thrust::greater<int>());
          printf("%d %d", int(values[0]), thrust::reduce(values.begin(), values.begin() + 2));
        }
    """
    project.manifest(f"sources: main.cu\nprecompiled_header: t.cuh\nrdc: {rdc}")
    project.write({"t.cuh": header, "main.cu": main}).build(*CLANG, "--arches", "native")
    assert project.run("build/bin/demo").out == "99999 199997"
