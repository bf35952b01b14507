"""Fingerprints where they pay, threads, the quick profile and shared PTX."""

import re
import sys

import pytest

from gencuda.staged.positions import without_positions
from gencuda.staged.verified import VERIFIED
from tests import tools
from tests.cache.building import build_afresh, checkout, outcomes
from tests.staged.test_early_stops import Spied, assert_as_plain_nvcc
from tests.workspace import KERNEL

SOURCE = '#include "shared.cuh"\n__global__ void kernel(int* p) { *p = used(*p); }\nint main() {}'
HEADER = "__device__ inline int used(int x) { return x + 1; }\n"
UNUSED = "inline int on_the_host() { return 1; }\n__device__ inline int unused() { return 2; }\n"
LARGE = """
template <int N> __global__ void rounds(unsigned* p) {
  unsigned x = p[threadIdx.x];
#pragma unroll
  for (int i = 0; i < 600; ++i) asm volatile("/* PADDING */ mad.lo.u32 %0, %0, %0, %1;" : "+r"(x) : "r"(N + i));
  p[threadIdx.x] = x;
}
template <int... N> void launch(unsigned* p) { (rounds<N><<<1, 1>>>(p), ...); }
int main() {
  unsigned *p, expected = 3;
  if (cudaMallocManaged(&p, 4)) return 2;
  *p = expected;
  launch<1, 2, 3, 4>(p);
  for (unsigned n = 1; n < 5; ++n) for (unsigned i = 0; i < 600; ++i) expected = expected * expected + n + i;
  return cudaDeviceSynchronize() || *p != expected;
}
""".replace("PADDING", "x" * 500)
"""Over a megabyte of PTX, which is quick to compile."""

KEEP_BUSY = """
import os, subprocess, sys
seconds = int(sys.argv[1]) * float(open("../cudafe-seconds").read())
status = subprocess.call(sys.argv[2:])
while sum(os.times()[:4]) < seconds:
    pass
sys.exit(status)
"""


def with_a_slow_optimiser(project, times):
    """A toolkit whose optimiser works until it has taken that many times as long as cudafe++ did."""
    spied = Spied(project)
    real = f"{tools.toolkit().root}/nvvm/bin/cicc"
    timed = "import os, sys; status = os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])\n"
    timed += 'open("../cudafe-seconds", "w").write(str(sum(os.times()[:4]))); sys.exit(status)'
    project.write({"../work.py": KEEP_BUSY, "../timed.py": timed})
    cudafe = f"{tools.toolkit().root}/bin/cudafe++"
    project.script("../toolkit/bin/cudafe++", f'exec "{sys.executable}" -IS ../timed.py "{cudafe}" "$@"')
    project.script(
        "../toolkit/nvvm/bin/cicc",
        f"""
        case "$*" in *" -lto "*) echo front >>"{spied.log}"; exec "{real}" "$@";; esac
        echo optimiser >>"{spied.log}"
        exec "{sys.executable}" ../work.py {times} "{real}" "$@"
        """,
    )
    return spied


def cicc_runs(spied, files):
    ran = spied.after(files)
    return ran.get("optimiser", 0), ran.get("front", 0), ran.get("ptxas", 0)


@pytest.mark.thorough
def test_a_light_source_takes_no_fingerprint(project):
    spied = with_a_slow_optimiser(project, 1)
    project.manifest("pipeline: staged\nsources: a.cu\narches: 80").write({"a.cu": SOURCE}).configure(*spied.flags)
    assert cicc_runs(spied, {"shared.cuh": HEADER}) == (1, 0, 1)
    assert cicc_runs(spied, {"shared.cuh": UNUSED + HEADER}) == (1, 0, 0)


@pytest.mark.thorough
def test_a_middling_source_takes_none_until_its_first_edit_and_needs_no_cache(project):
    spied = with_a_slow_optimiser(project, 8)
    project.manifest("pipeline: staged\nsources: a.cu\narches: 80").write({"a.cu": SOURCE})
    project.configure(*spied.flags, "--cache", "off")
    assert cicc_runs(spied, {"shared.cuh": HEADER}) == (1, 0, 1)
    assert cicc_runs(spied, {"shared.cuh": UNUSED + HEADER}) == (0, 2, 0)
    assert cicc_runs(spied, {"shared.cuh": HEADER + UNUSED + "struct More {};"}) == (0, 1, 0)


@pytest.mark.slow
def test_a_heavy_source_s_fingerprint_serves_another_arch_and_another_checkout(project):
    spied = with_a_slow_optimiser(project, 60)
    by_arch = "#ifdef __CUDA_ARCH__\nconstexpr int arch = __CUDA_ARCH__;\n#endif\n"
    project.manifest("pipeline: staged\nname: app\nsources: a.cu\narches: [80, 86]")
    project.write({"a.cu": SOURCE}).configure(*spied.flags)
    project.write({"shared.cuh": by_arch + HEADER}).ninja("-j1")
    assert spied.log.read_text().split().count("optimiser") == 1
    build_afresh(other := checkout(project, "other"), *spied.flags)
    spied.project = other
    assert cicc_runs(spied, {"shared.cuh": UNUSED + by_arch + HEADER})[::2] == (0, 0)


@pytest.mark.thorough
def test_a_skipped_optimiser_s_arch_can_later_give_the_stubs(project, monkeypatch):
    monkeypatch.setenv("GENCUDA_FINGERPRINT", "always")
    project.manifest("pipeline: staged\nsources: a.cu").write({"a.cu": SOURCE, "shared.cuh": HEADER})
    project.build("--arches", "80,90", "--cache", "off")
    project.write({"shared.cuh": UNUSED + HEADER}).ninja()
    assert "cicc for 80, 90 skipped, since the device code was the same" in project.call("explain").out
    project.configure("--arches", "80", "--cache", "off")
    project.ninja()
    assert outcomes(project)["a.cu 80.cicc"] == "same-code"
    staged = (project / "build/bin/demo").read_bytes()
    project.build("--arches", "80", "--pipeline", "nvcc")
    assert (project / "build/bin/demo").read_bytes() == staged


@pytest.mark.thorough
@pytest.mark.parametrize(("scope", "outcome"), [("", "same-code"), ("namespace", "ran")])
def test_a_longer_module_id_matters_only_where_it_is_in_names(project, monkeypatch, scope, outcome):
    """The id ends in the name of the source's first definition, or in a hash of a long one."""
    monkeypatch.setenv("GENCUDA_FINGERPRINT", "always")
    kernel = "template <int N> __global__ void k(int* p) { *p = N; }"
    source = (f"namespace {{ {kernel} }}" if scope else kernel) + "\nint main() { k<1><<<1, 1>>>(0); }"
    build_afresh(project.manifest("pipeline: staged\nsources: a.cu\narches: 80").write({"a.cu": source}))
    project.write({"a.cu": "int now_the_first() { return 1; }\n" + source}).ninja()
    assert outcomes(project)["a.cu 80.cicc"] == outcome
    assert_as_plain_nvcc(project)


@pytest.mark.thorough
def test_a_warning_that_only_one_arch_gives_keeps_its_true_position(project, monkeypatch):
    monkeypatch.setenv("GENCUDA_FINGERPRINT", "always")
    warned = "#if __CUDA_ARCH__ == 800\n__device__ inline void f() { int idle; }\n#endif\n" + HEADER
    project.manifest("pipeline: staged\nsources: a.cu\narches: [80, 90]").write({"a.cu": SOURCE, "shared.cuh": warned})
    assert "shared.cuh(2): warning" in build_afresh(project)
    assert "shared.cuh(4): warning" in project.write({"shared.cuh": UNUSED + warned}).ninja().out
    assert outcomes(project)["a.cu 80.cicc"] == "same-code"


@pytest.mark.thorough
def test_a_skipped_ptxas_still_warns(project):
    source = "__global__ void __launch_bounds__(1024, 32) k(int* p) { *p = 1; }\nint main() {}"
    project.manifest("pipeline: staged\nsources: a.cu\narches: 80").write({"a.cu": source})
    assert build_afresh(project).count("ptxas warning") == 1
    assert project.write({"a.cu": source + " int more;"}).ninja().out.count("ptxas warning") == 1
    assert outcomes(project)["a.cu 80.ptxas"] == "cached"


def test_debug_code_is_not_split(project):
    project.manifest("pipeline: staged\nsources: a.cu\nsplit_compile: true", "a.cu")
    assert project.configure("--profile", "debug").err == ""


def test_only_positions_are_erased():
    def erased(body):
        return without_positions(b'# 1 "a.cu"\n' + body, "a.cu")

    assert erased(b"int a;\nint b;") == erased(b'\n  int a;\n# 90 "a.cu" 2\n\nint b;') != erased(b"int a;\nint c;")
    assert erased(b"int a;") != erased(b'# 1 "b.h" 1 3\nint a;')
    assert b'R"x(a\n\n  )" b\n)x"' in erased(b'auto s = R"x(a\n\n  )" b\n)x";')
    assert erased(b"int a = __builtin_LINE();") is erased(b'R"(\n# 3 "x"\n)"') is None


def test_raw_strings_that_never_end_or_overlap_are_erased_safely():
    assert without_positions(b'# 1 "a.cu"\n' + b'R"a(\n' * 200_000, "a.cu").count(b"R") == 200_000
    assert b"one\n  two" in without_positions(b'# 1 "a.cu"\nf("R"(R"x()"one\n  two)x"));', "a.cu")


def machine_code(cubin):
    names = sorted(set(re.findall(r" (\.text\.\w+)", tools.output("readelf", "-SW", cubin))))
    assert len(names) == 4
    return [tools.output("readelf", "-x", name, cubin) for name in names]


def split_and_whole(project, extra, *flags):
    project.manifest(f"type: objects\nsources: a.cu\narches: 80\n{extra}").write({"a.cu": LARGE})
    found = []
    for pipeline in ("staged", "nvcc"):
        build_afresh(project, "--pipeline", pipeline, *flags)
        project.run(tools.need("cuobjdump"), "-xelf", "all", "build/obj/demo/a.cu.o")
        (cubin,) = project.root.glob("*.cubin")
        found.append((cubin.read_bytes(), machine_code(cubin)))
        cubin.unlink()
    assert found[0][1] == found[1][1]
    return [data for data, _ in found]


@pytest.mark.thorough
def test_ptxas_gets_threads_only_on_idle_cores_and_gives_the_same_bytes(project, monkeypatch):
    monkeypatch.setenv("GENCUDA_CACHE", "off")
    spied = Spied(
        project.manifest("type: objects\nsources: a.cu\narches: 80\nflags: {host: -g}").write({"a.cu": LARGE})
    )
    real = f"{tools.toolkit().root}/bin/ptxas"
    project.script("../toolkit/bin/ptxas", f'echo "$*" >../ptxas-arguments; exec "{real}" "$@"')
    project.configure(*spied.flags, "--pipeline", "staged")
    made = set()
    for jobs in (1, 2):
        project.ninja("-t", "clean")
        project.ninja(f"-j{jobs}")
        assert (project / "../ptxas-arguments").read_text().split()[-1] == f"--split-compile={jobs}"
        made.add((project / "build/obj/demo/a.cu.o").read_bytes())
    assert len(made) == 1


@pytest.mark.thorough
def test_threads_give_plain_nvccs_machine_code(project):
    split, whole = split_and_whole(project, "")
    assert (b"split-compile 1" in split, b"split-compile" in whole) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("extra", ["", "rdc: true", "split_compile: true"])
@pytest.mark.parametrize("version", VERIFIED)
def test_threads_on_each_toolkit(project, version, extra):
    split_and_whole(project, extra, "--nvcc", tools.nvcc_of(version))


def test_split_compile_and_quick_reach_both_pipelines_alike(project):
    project.manifest("type: objects\nsources: a.cu\narches: 80\nsplit_compile: true\nflags: {ptxas: -O3}")
    project.write({"a.cu": KERNEL})
    made = []
    for pipeline in ("nvcc", "staged"):
        assert project.configure("--profile", "quick", "--pipeline", pipeline).err == ""
        project.make()
        made.append((project / "build/obj/demo/a.cu.o").read_bytes())
    assert made[0] == made[1]
    assert {"--split-compile=8", "--Ofast-compile=max"} <= set(project.database()[0]["arguments"])


def test_quick_yields_to_device_debugging(project):
    flags = project.manifest("sources: a.cu\nflags: {cuda: -G}", "a.cu").flags("a.cu", profile="quick")
    assert "--Ofast-compile=max" not in flags


def test_a_manifest_s_own_quick_adds_to_the_built_in_one(project):
    project.manifest("sources: a.cu\nprofiles: {quick: {defines: MINE}}", "a.cu")
    assert {"--Ofast-compile=max", "-O1", "-DMINE"} <= set(project.flags("a.cu", profile="quick"))


@pytest.mark.slow
def test_a_toolkit_without_the_flags_says_so(project):
    project.manifest("sources: a.cu\nsplit_compile: true").write({"a.cu": KERNEL + "int main() {}"})
    notes = project.configure("--profile", "quick", "--nvcc", tools.nvcc_of("12.0")).err
    assert ("lacks --Ofast-compile" in notes, "split_compile has no effect" in notes) == (True, True)
    assert "demo" in project.make()


@pytest.mark.thorough
@pytest.mark.parametrize("extra", ["", "rdc: true"])
def test_share_ptx_compiles_a_family_once_whatever_its_text(project, extra):
    spied = Spied(project)
    source = "__global__ void k(int* p) {\n#ifdef __CUDA_ARCH__\n*p = __CUDA_ARCH__;\n#endif\n}\nint main() {}"
    project.manifest(f"sources: a.cu\narches: [80, 86, 89]\nshare_ptx: true\n{extra}").write({"a.cu": source})
    made = []
    for pipeline in ("nvcc", "staged"):
        assert project.configure(*spied.flags, "--pipeline", pipeline).err == ""
        assert spied.after({})["cicc"] == 1
        made.append((project / "build/bin/demo").read_bytes())
    assert made[0] == made[1]
    assert tools.images(project / "build/bin/demo") == ({"80", "86", "89"}, {"80"})


@pytest.mark.gpu
@pytest.mark.parametrize("flags", [(), ("--profile", "quick"), ("--arches", "80,86,89")])
@pytest.mark.parametrize("extra", ["", "split_compile: true", "share_ptx: true\nrdc: true"])
def test_threads_and_the_cache_give_a_program_that_runs(project, monkeypatch, extra, flags):
    monkeypatch.setenv("GENCUDA_FINGERPRINT", "always")
    hidden = LARGE.replace("template <int N> __global__", "namespace { template <int N> __global__")
    hidden = hidden.replace("template <int... N>", "} int defined_first() { return 0; }\ntemplate <int... N>")
    build_afresh(
        project.manifest(f"pipeline: staged\nname: app\nsources: a.cu\n{extra}").write({"a.cu": hidden}), *flags
    )
    build_afresh(other := checkout(project, "other"), *flags)
    assert outcomes(other)["a.cu"] == "cached"
    other.run("build/bin/app")
    other.write({"a.cu": "int now_the_first() { return 1; }\n" + hidden}).ninja()
    assert "same-code" in outcomes(other).values()
    other.run("build/bin/app")


@pytest.mark.gpu
@pytest.mark.parametrize("example", ["saxpy", "monorepo", "transport"])
def test_the_examples_pass_from_a_warm_cache(project, example):
    project.example(example).gencuda("build", "--pipeline", "staged")
    other = checkout(project, "other/demo")
    assert other.gencuda("test", "--pipeline", "staged").out.endswith(" 0 failed, 0 skipped\n")
    assert "cached" in outcomes(other).values()
