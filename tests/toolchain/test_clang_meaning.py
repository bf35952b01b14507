"""Under clang, a program means what it means under nvcc, or is refused."""

import re
import shlex
from pathlib import Path

import pytest

from tests import tools
from tests.workspace import KERNEL

CLANG = ("--cuda-compiler", "clang")
thorough = pytest.mark.thorough

# Each difference between the predefined macros, by the reason why it stays.
DIFFERENT_MACROS = {
    "announces nvcc or its own features": r"__NVCC__|__NVCC_DIAG_PRAGMA_SUPPORT__|__CUDACC_DEVICE_ATOMIC_BUILTINS__",
    "skips nvcc's check of the host compiler": r"__NV_NO_HOST_COMPILER_CHECK",
    "names clang's CUDA mode": r"__CUDA__|__NVPTX__|__PTX__|__CLANG_RDC__|__CLANG_GPU_APPROX_TRANSCENDENTALS__",
}
DIFFERENT_IN_DEVICE_PASSES = {
    "describes code that the host compiler makes": (
        r"__(PIC|pic|PIE|pie|SSP_STRONG|FAST_MATH|FINITE_MATH_ONLY|NO_MATH_ERRNO|code_model_\w*)__"
        r"|__GCC_HAVE_DWARF2_CFI_ASM|__cpp_threadsafe_static_init"
    ),
    "describes types that a GPU lacks": r"__(LDBL_\w+|SIZEOF_LONG_DOUBLE|BIGGEST_ALIGNMENT|BITINT_MAXWIDTH)__",
}


@pytest.fixture(autouse=True)
def clang():
    return tools.need("clang++-22")


def macros_from(project, command):
    return dict(re.findall(r"^#define (\w+) ?(.*)", project.run(*command, "-E", "-dM", "-o", "-").out, re.MULTILINE))


def without(command, *options):
    return [word for before, word in zip(["", *command], command, strict=False) if not {before, word} & {*options}]


def predefined_macros(project, compiler, host_compiler):
    """Returns them for each pass, with the values that they have once the compiler has read its own headers."""
    project.configure("--cuda-compiler", compiler, "--host-compiler", host_compiler)
    (entry,) = project.database()
    plan = project.run(*entry["arguments"], "--dryrun" if compiler == "nvcc" else "-###").err
    commands = [shlex.split(line.removeprefix("#$")) for line in plan.splitlines() if re.search(' -E |"-cc1"', line)]
    passes = {}
    for command in (
        without(command, "-o", "-MF", "-dependency-file", "-fcuda-include-gpubinary") for command in commands
    ):
        names = macros_from(project, without(command, "-include")).keys() | {"__CUDACC__"}
        macros = {
            name: value.replace(" ", "") for name, value in macros_from(project, command).items() if name in names
        }
        passes[macros.get("__CUDA_ARCH__", "host"), "__CUDA_ARCH_SPECIFIC__" in macros] = macros
    return passes


@pytest.mark.parametrize(
    "settings",
    [
        "arches: 90a\nrdc: true\nflags: {cuda: [ALLOW, --extended-lambda, --default-stream, per-thread]}",
        pytest.param("arches: [75-virtual, 80, 90, 90a, 120a]\nflags: {cuda: [ALLOW]}", marks=thorough),
        pytest.param("arches: 80\nflags: {cuda: [ALLOW, -G, --expt-relaxed-constexpr], host: -O0 -g}", marks=thorough),
        pytest.param("arches: 80\nflags: {cuda: [ALLOW, --use_fast_math, -lineinfo]}\nstd: gnu++20", marks=thorough),
        pytest.param(
            "arches: 80\nflags: {cuda: [ALLOW, --default-stream=legacy], host: -ffast-math -pthread -fno-exceptions "
            "-fno-rtti -funsigned-char -mavx2 -fstack-protector-strong}",
            marks=thorough,
        ),
    ],
)
def test_each_difference_in_predefined_macros_is_decided(project, clang, settings):
    """nvcc gets clang as its host compiler, so that no difference is merely one between gcc and clang."""
    project.manifest("sources: k.cu\n" + settings.replace("ALLOW", "-allow-unsupported-compiler"), "k.cu")
    theirs, ours = (predefined_macros(project, compiler, clang) for compiler in ("nvcc", "clang"))
    assert ours.keys() == theirs.keys()
    assert len(ours) > 1
    undecided = {}
    for key in ours:
        reasons = DIFFERENT_MACROS | (DIFFERENT_IN_DEVICE_PASSES if key[0] != "host" else {})
        for name, _ in theirs[key].items() ^ ours[key].items():
            if not re.fullmatch("|".join(reasons.values()), name):
                undecided[key[0], name] = theirs[key].get(name), ours[key].get(name)
    assert not undecided, str(sorted(undecided.items()))


def ptx(project, manifest, source, compiler="clang"):
    project.manifest(f"type: ptx\nsources: k.cu\n{'' if 'arches' in manifest else 'arches: 80'}\n{manifest}")
    project.write({"k.cu": source}).build("--cuda-compiler", compiler)
    (path,) = (project / "build/device").glob("*.ptx")
    return path.read_text()


def test_a_family_arch_gets_its_macro(project, monkeypatch):
    """clang 22 has no such arch, so this looks at the flags."""
    monkeypatch.setattr("gencuda.toolchain.clang.refusals.Refusals.check", lambda *_: None)
    flags = project.manifest("sources: k.cu\narches: 100f", "k.cu").flags("k.cu", cuda_compiler="clang")
    theirs = tools.output("sh", "-c", f"{tools.need('nvcc')} --dryrun -ptx -arch=compute_100f k.cu 2>&1")
    assert [flag for flag in flags if "SPECIFIC" in flag] == re.findall(r"-D\w+SPECIFIC__=\d+", theirs)


HOST_FLAGS = (
    "-ftrapv -fwrapv -fstrict-aliasing -fno-builtin -ftrivial-auto-var-init=pattern -fno-delete-null-pointer-checks "
    "-fno-jump-tables -ffast-math -fno-unroll-loops -fno-inline -fstack-protector-all -fstrict-enums -O0 -g "
    "-finstrument-functions -fno-strict-float-cast-overflow -mllvm -nvptx-prec-divf32=0 --param ssp-buffer-size=4"
)
SENSITIVE = """
    __device__ int third(int x) { return x / 3; }
    __global__ void k(int* p, float* f, int n) {
      int local[8];
      for (int i = 0; i < n; i++) local[i & 7] = p[i] * n + third(i);
      p[0] = local[n & 7] + (n + 1 > n) + int(f[0]);
      f[1] = f[2] / f[3] + sinf(f[4]);
      memcpy(p + 4, f, 8);
      p[1] = p[0];
    }
"""


@pytest.mark.thorough
@pytest.mark.parametrize(
    "route",
    [
        "flags: {host: '%s'}",
        pytest.param("flags: {cuda: [-Xcompiler, '%s']}", marks=thorough),
        pytest.param("flags: {cuda: '-forward-unknown-to-host-compiler %s'}", marks=thorough),
    ],
)
def test_host_flags_leave_device_code_alone(project, route):
    assert ptx(project, route % HOST_FLAGS, SENSITIVE) == ptx(project, "", SENSITIVE)


def test_host_flags_reach_host_code_and_both_sides_agree_on_types(project):
    source = """
        enum E { e };
        static_assert(sizeof(E) == 1 && char(-1) > 0);
        int main(int count, char**) { return 2147483647 + count > 0; }
    """
    project.manifest("sources: k.cu\narches: 80\nflags: {host: -ftrapv -fshort-enums -funsigned-char}")
    project.write({"k.cu": source}).build(*CLANG)
    assert project.run("build/bin/demo", status=None).status < 0


@pytest.mark.thorough
@pytest.mark.parametrize("compiler", ["nvcc", "clang"])
def test_a_store_through_another_type_is_seen(project, compiler):
    source = "__global__ void k(int* i, float* f, int* out) { *i = 1; *f = 2; *out = *i; }"
    assert "ld.global" in ptx(project, "", source, compiler)


@pytest.mark.thorough
@pytest.mark.parametrize("compiler", ["nvcc", "clang"])
def test_keywords_and_built_ins_that_both_compilers_follow(project, compiler):
    source = """
        #if defined(__CUDA__) && !defined(CUTLASS_GRID_CONSTANT_SUPPORTED)
        #error
        #endif
        struct Big { int values[32]; };
        __device__ __noinline__ int apart(int x) { return 3 * x; }
        __global__ void __launch_bounds__(128, 2, 4) k(const __grid_constant__ Big big, const Big** out, int* p) {
          *out = &big;
          __nv_atomic_store_n(p, apart(__nv_atomic_load_n(p + 1, __NV_ATOMIC_ACQUIRE)), __NV_ATOMIC_RELEASE);
        }
    """
    text = ptx(project, "arches: 90", source, compiler)
    marks = (
        ".maxntid 128",
        ".minnctapersm 2",
        ".maxclusterrank 4",
        "cvta.param",
        "call.uni",
        "ld.acquire",
        "st.release",
    )
    assert [mark for mark in marks if mark not in text] == []


@pytest.mark.thorough
@pytest.mark.parametrize("compiler", ["nvcc", "clang"])
def test_types_that_hold_a_long_double_have_the_hosts_layout(project, compiler):
    source = """
        #include <cstddef>
        struct Pair { long double wide; int narrow; };
        __global__ void k(int* p) { *p = 1000 * offsetof(Pair, narrow) + alignof(std::max_align_t); }
    """
    assert "16016;" in ptx(project, "", source, compiler)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("settings", "endings"),
    [
        ("flags: {cuda: --default-stream per-thread}", {"_ptsz", "_ptds"}),
        ("defines: [CUDA_API_PER_THREAD_DEFAULT_STREAM]", {"_ptsz", "_ptds"}),
        pytest.param("flags: {cuda: --default-stream per-thread --default-stream legacy}", {""}, marks=thorough),
    ],
)
def test_launches_and_other_calls_use_the_same_default_stream(project, settings, endings):
    project.manifest(f"type: static_library\nsources: k.cu\narches: 80\n{settings}")
    project.write({"k.cu": KERNEL + "void f(int* p) { cudaMemset(p, 0, 4); kernel<<<1, 1>>>(p); }"})
    for compiler in ("nvcc", "clang"):
        project.build("--cuda-compiler", compiler)
        symbols = tools.output("nm", "-u", project / "build/obj/demo/k.cu.o")
        assert set(re.findall(r"cuda(?:LaunchKernel|Memset)(\w*)", symbols)) == endings, compiler


IGNORED_BY_CLANG = {
    "__managed__": "__device__ __managed__ int v;",
    "__maxnreg__": "__global__ void __maxnreg__(32) a() {}",
    "__local_maxnreg__": "__device__ void __local_maxnreg__(32) b() {}",
    "__cluster_dims__": "__global__ void __cluster_dims__(2, 1, 1) c() {}",
    "__block_size__": "__global__ void __block_size__((32, 1, 1)) d() {}",
    "__tile__": "__tile__ void e() {}",
    "__tile_global__": "__tile_global__ void f() {}",
}


def test_keywords_that_clang_would_ignore_are_errors_even_in_a_system_header(project):
    project.manifest("sources: k.cu\narches: 90\nsystem_include_roots: lib\nflags: {cuda: -w}")
    project.write({"lib/h.h": "\n".join(IGNORED_BY_CLANG.values()), "k.cu": "#include <h.h>"}).configure(*CLANG)
    said = project.ninja(status=1).out
    assert re.findall(r"error: .*clang has no (\w+).*--cuda-compiler nvcc", said) == list(IGNORED_BY_CLANG)


def test_each_keyword_of_the_toolkit_is_decided():
    followed = "host device global shared constant grid_constant launch_bounds align no_return forceinline"
    hints = "inline_hint nv_pure"
    internal = (
        "annotate device_builtin device_builtin_texture_type device_builtin_surface_type cudart_builtin tile_builtin"
    )
    text = Path(tools.toolkit().include_roots[0], "crt/host_defines.h").read_text()
    found = set(re.findall(r"#define (\w+)\S* \\\n.*(?:__attribute__|__location__|__annotate__)\(", text))
    decided = {f"__{name}__" for name in f"{followed} {hints} {internal} location".split()}
    assert found - decided == IGNORED_BY_CLANG.keys()


@pytest.mark.parametrize("compiler", ["nvcc", "clang"])
def test_nvccs_variables_stand_before_and_after_the_manifests_flags(project, monkeypatch, compiler):
    monkeypatch.setenv("NVCC_PREPEND_FLAGS", "-DFIRST=1 -DONLY=1 -Iearly -std=c++14 --use_fast_math")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-DLAST=4 -UGONE -Ilate -Xcompiler -DHOST=5 --threads 2")
    project.write({"early/a.h": "#define A 6", "own/a.h": "#define A 0", "own/b.h": "#define B 7", "late/b.h": ""})
    source = """
        #include <a.h>
        #include <b.h>
        #ifdef GONE
        #error
        #endif
        static_assert(ONLY == 1 && FIRST == 2 && LAST == 4 && HOST == 5 && A == 6 && B == 7 && __cplusplus == 201703);
        __global__ void k(float* p) { p[0] = p[1] / p[2]; }
    """
    manifest = "include_roots: own\ndefines: {FIRST: 2, LAST: 3, GONE: 1}\nflags: {cuda: --ftz=false}"
    assert "div.approx.f32" in ptx(project, manifest, source, compiler)


@pytest.mark.thorough
@pytest.mark.parametrize("variable", ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAFLAGS"])
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--restrict", "nothing like '--restrict'"),
        ("-rdc=true", "use rdc instead"),
        ("-Xcompiler -fno-gnu-unique", "does not take '-fno-gnu-unique'"),
    ],
)
def test_a_flag_in_a_variable_that_clang_cannot_follow_is_refused(project, monkeypatch, variable, flags, words):
    monkeypatch.setenv(variable, flags)
    said = project.manifest("sources: k.cu", "k.cu").refusal(*CLANG)
    assert words in said
    assert f"' in {variable}" in said


@pytest.mark.thorough
@pytest.mark.parametrize(
    "flag", ["-funsigned-bitfields", "-fsingle-precision-constant", "-fexec-charset=latin1", "@more"]
)
def test_cxxflags_that_change_meaning_are_not_left_out(project, monkeypatch, flag):
    monkeypatch.setenv("CXXFLAGS", f"-fno-gnu-unique {flag}")
    assert f"'{flag}' in CXXFLAGS\n" in project.manifest("sources: k.cu", "k.cu", "more").refusal(*CLANG)


@pytest.mark.parametrize(("variable", "start"), [("NVCC_CCBIN", ""), ("NVCC_APPEND_FLAGS", "-ccbin ")])
def test_the_host_compiler_named_for_nvcc_gives_the_cxx_library(project, monkeypatch, variable, start):
    compiler = tools.extra("gxx15", "g++")
    monkeypatch.setenv(variable, start + compiler)
    project.manifest("sources: k.cu\narches: 80").write({"k.cu": KERNEL + "static_assert(_GLIBCXX_RELEASE == 15);"})
    project.configure(*CLANG)
    project.run(*project.database()[0]["arguments"], "-fsyntax-only", "--cuda-host-only")


@pytest.mark.gpu
@pytest.mark.parametrize("compiler", ["nvcc", "clang"])
def test_a_launch_from_a_kernel_on_a_gpu(project, compiler):
    """Libraries launch from device code once they see `__CUDACC_RDC__`."""
    source = """
        #include <cstdio>
        __global__ void child(int* p, char small, double wide) { atomicAdd(p, small + int(wide)); }
        __global__ void parent(int* p) {
        #ifdef __CUDACC_RDC__
          child<<<2, 3>>>(p, 1, 6.0);
        #endif
        }
        int main() {
          int* p;
          cudaMallocManaged(&p, sizeof *p);
          *p = 0;
          parent<<<1, 1>>>(p);
          const char* status = cudaGetErrorName(cudaDeviceSynchronize());
          printf("%d %s", *p, status);
        }
    """
    project.manifest("sources: k.cu\nrdc: true").write({"k.cu": source})
    project.build("--cuda-compiler", compiler, "--arches", "native")
    assert project.run("build/bin/demo").out == "42 cudaSuccess"
