"""What a focused build compiles, says and refuses, and what its program does."""

import json
import signal
import sys

import pytest

from tests import tools
from tests.backend.environments import PYPROJECT, Environment, built, extension
from tests.cache.building import outcomes

KERNELS = """
    template <int N> __global__ void scale(int* p) { *p *= N + STEP; }
    __global__ void fill(int* p) { *p = 1; }
    void* address(int n) { return n == 2 ? (void*)scale<2> : (void*)scale<3>; }
    void launch(int way, int n, int* p) {
      void* arguments[] = {&p};
      cudaLaunchConfig_t config = {1, 1};
      cudaGraph_t graph = nullptr;
      cudaGraphNode_t node;
      cudaKernelNodeParams parameters = {address(n), 1, 1, 0, arguments};
      cudaFuncSetAttribute(scale<3>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024);
      fill<<<1, 1>>>(p);
      if (way == 0) (n == 2 ? scale<2> : scale<3>)<<<1, 1>>>(p);
      if (way == 1) cudaLaunchKernelEx(&config, n == 2 ? scale<2> : scale<3>, p);
      if (way == 2) cudaLaunchCooperativeKernel(address(n), 1, 1, arguments);
      if (way == 3) cudaGraphCreate(&graph, 0), cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
    }
"""
MAIN = """
    #include <cstdio>
    #include <cstdlib>
    #include <cuda_runtime.h>
    void launch(int, int, int*);
    void* address(int);
    int main(int, char** words) {
      int way = atoi(words[1]), n = atoi(words[2]), *p = nullptr, result = 0;
      void* arguments[] = {&p};
      cudaMalloc(&p, sizeof *p);
      printf("before\\n");
      launch(way, n, p);
      if (way == 4) cudaLaunchKernel(address(n), 1, 1, arguments);
      cudaMemcpy(&result, p, sizeof *p, cudaMemcpyDeviceToHost);
      printf("%d\\n", result);
    }
    // Without a driver, the real ones would end a launch with <<< >>> before it names its kernel.
    extern "C" int __wrap___cudaPushCallConfiguration() { return 0; }
    extern "C" int __wrap___cudaPopCallConfiguration() { return 0; }
"""
WITHOUT_A_DRIVER = "flags: {link: '-Wl,--wrap=__cudaPushCallConfiguration,--wrap=__cudaPopCallConfiguration'}"
SOURCES = {"k.cu": KERNELS.replace("STEP", "0"), "main.cpp": MAIN, "other.cu": "__global__ void other() {}"}
MANIFEST = "name: app\ntype: executable\nsources: [k.cu, other.cu, main.cpp]\narches: 80\ninstall: true\n"
NOTE = "note: this build is focused on 'scale<2>'"


def states(project):
    return {row["name"]: row["state"] for row in json.loads(project.call("kernels", "--json").out)}


def objects(project):
    return {path.name: (path.read_bytes(), path.stat().st_ino) for path in (project / "build/obj").rglob("*.o")}


def test_the_loop_from_the_first_focus_to_its_end(project):
    project.write(SOURCES).manifest(MANIFEST + WITHOUT_A_DRIVER).build()
    whole = objects(project)
    assert NOTE in project.gencuda("build", "--focus", "scale<2>").err
    assert [name for name, made in objects(project).items() if made != whole[name]] == ["k.cu.o"]
    assert states(project) == {"fill": "same", "other": "same", "scale<2>": "same", "scale<3>": "left out"}
    assert NOTE in (again := project.ninja()).err and "no work to do" in again.out
    for way in range(5):
        assert project.run("build/bin/app", way, 2).out.count("\n") == 2
        done = project.run("build/bin/app", way, 3, status=-signal.SIGABRT)
        assert done.out == "before\n" and "launched scale<3>, which --focus 'scale<2>' left out" in done.err
    assert "must hold every kernel" in project.gencuda("install", "--prefix", "there", status=2).err

    project.write({"k.cu": KERNELS.replace("STEP", "[=] { return int{p[1]}; }()")}).ninja()
    assert states(project)["scale<2>"] == "changed"
    assert [outcome for stage, outcome in outcomes(project).items() if "host compile" in stage] == ["unchanged"]

    project.write({"k.cu": SOURCES["k.cu"]})
    assert "focused" not in project.gencuda("build", "--focus", "none").err
    assert objects(project)["k.cu.o"][0] == whole["k.cu.o"][0] and objects(project)["other.cu.o"] == whole["other.cu.o"]
    assert b"gencuda" not in (project / "build/bin/app").read_bytes()


@pytest.mark.parametrize("cudart", ["static", pytest.param("shared", marks=pytest.mark.thorough)])
def test_a_program_ends_on_a_shared_librarys_kernel_and_on_a_general_graph_node(project, cudart):
    main = """
        #include <cuda_runtime.h>
        void* address(int);
        int main(int, char** words) {
          cudaGraphNode_t node;
          cudaGraphNodeParams general = {cudaGraphNodeTypeKernel};
          general.kernel.func = address(*words[2] - '0');
          if (*words[1] == '0') cudaLaunchKernel(general.kernel.func, 0, 0, nullptr);
          if (*words[1] == '1') cudaGraphAddNode(&node, nullptr, nullptr, nullptr, 0, &general);
          if (*words[1] == '2') cudaGraphNodeSetParams(nullptr, &general);
          if (*words[1] == '3') cudaGraphExecNodeSetParams(nullptr, nullptr, &general);
        }
    """
    project.write(SOURCES | {"main.cpp": main}).manifest(f"""
        arches: 80
        cudart: {cudart}
        flags: {{link: "-Wl,--as-needed"}}
        targets:
          k: {{type: shared_library, sources: k.cu}}
          app: {{type: executable, sources: main.cpp, deps: k, libs: "cuda::runtime"}}
    """).gencuda("build", "--focus", "scale<2>")
    for way in range(4):
        project.run("build/bin/app", way, 2)
        assert "launched scale<3>" in project.run("build/bin/app", way, 3, status=-signal.SIGABRT).err


@pytest.mark.thorough
def test_a_cubin_is_listed_whole_and_a_kernel_that_comes_back_is_new(project):
    project.write(SOURCES).manifest("""
        arches: 80
        targets:
          object: {type: objects, sources: k.cu}
          image: {type: cubin, sources: k.cu}
    """)
    for focus, state in (("scale<2>", "left out"), ("none", "new")):
        project.gencuda("build", "--focus", focus)
        rows = json.loads(project.call("kernels", "scale<3>", "--json").out)
        assert [row["state"] for row in rows if row["target"] == "object"] == [state]
        assert all(row["registers"] for row in rows if row["target"] == "image") and rows[1:]


def test_a_pattern_that_matches_nothing_shows_near_names(project):
    project.write(SOURCES).manifest(MANIFEST).configure("--focus", "scale<2>", "--focus", "scael<3>")
    complaint = "'scael<3>' matches no kernel that has been built\nhint: the nearest are:\n  scale<3>\n"
    assert complaint in project.ninja(status=1).out
    assert complaint in project.gencuda("run", "--", "0", "2", status=1).err


@pytest.mark.thorough
def test_no_focused_result_is_served_to_another_build(project):
    project.write(SOURCES).manifest(MANIFEST + "pipeline: staged")
    for folder, focus, left_out in (("a", "scale<2>", b"Li3E"), ("b", "scale<3>", b"Li2E"), ("c", "none", None)):
        project.gencuda("build", "-B", folder, "--focus", focus)
        marked = (project / folder / "bin/app").read_bytes().split(b"gencuda-left-out:_Z5scaleI")[1:]
        assert [part[:4] for part in marked] == ([left_out] if left_out else [])


def test_a_kernel_whose_code_may_differ_is_named_and_one_that_device_code_launches_stays(project):
    source = """
        __device__ __noinline__ int helper(int x) { return x * x; }
        template <int N> __global__ void k(int* p) { *p = N == 1 ? helper(*p) : N; if (N == 2) k<3><<<1, 1>>>(p); }
        template __global__ void k<1>(int*);
        template __global__ void k<2>(int*);
        template __global__ void k<4>(int*);
    """
    project.write({"k.cu": source}).manifest("type: objects\nsources: k.cu\narches: 80\nrdc: true")
    said = project.gencuda("build", "--focus", "k<1>", "--focus", "k<2>").out
    assert said.count("warning") == 1 and "the machine code of k<1> may differ" in said
    assert [name for name, state in states(project).items() if state == "left out"] == ["k<4>"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("helper", "reason"),
    [
        ("int& at(int n) { static int kept = 1, other; return kept; }", "has a static variable"),
        ("int& at(int n) { extern __shared__ __align__(1024) int big[]; return big[n]; }", "no longer in use"),
    ],
)
def test_what_left_out_kernels_took_with_them_is_said(project, helper, reason):
    body = "__shared__ int own[4]; own[*p] = 1; __syncthreads(); if constexpr (N == 2) at(*p) = 2; *p = own[1];"
    source = f"__device__ {helper}\ntemplate <int N> __global__ void k(int* p) {{ {body} }}\nauto a = k<1>, b = k<2>;"
    project.write({"k.cu": source}).manifest("type: objects\nsources: k.cu\narches: 80")
    said = project.gencuda("build", "--focus", "k<1>").out
    assert "the machine code of k<1> may differ" in said and reason in said


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (("--focus", "<int>"), "does not begin with a kernel's name"),
        (("--focus", "k<1>", "--launcher", "ccache"), "a launcher wraps whole nvcc commands"),
        (("--focus", "k<1>", "--cuda-compiler", "clang"), "clang cannot leave kernels out"),
    ],
)
def test_refusals(project, flags, reason):
    assert reason in project.write(SOURCES).manifest(MANIFEST).refusal(*flags)


def test_an_export_refuses_a_focus_from_the_environment(project):
    project.write(SOURCES).manifest("name: k\ntype: static_library\nsources: k.cu")
    done = project.gencuda("export", "cargo", "k", "-B", "out", env={"GENCUDA_FOCUS": "scale<2>"}, status=2)
    assert "GENCUDA_FOCUS cannot be used, because an export must hold every kernel" in done.err


def test_under_the_launcher(project):
    start = f"import sys; sys.path.insert(0, '{tools.REPOSITORY}'); from gencuda.launcher.main import program"
    command = [sys.executable, "-c", f"{start}; sys.exit(program())", tools.toolkit().nvcc, "-arch=sm_80", "-c", "k.cu"]
    said = project.write(SOURCES).run(*command, env={"GENCUDA_FOCUS": "scale<2>"}).err
    assert NOTE in said and "touch k.cu" in said
    project.run(tools.toolkit().nvcc, "k.o", "main.cpp", "-o", "app")
    assert "launched scale<3>" in project.run("./app", 1, 3, status=-signal.SIGABRT).err
    assert project.run(*command).err == "" and b"gencuda" not in (project / "k.o").read_bytes()


@pytest.mark.thorough
def test_an_editable_install_follows_the_variable_and_a_wheel_refuses_it(project, tmp_path, monkeypatch):
    manifest = "version: 1\ntype: python_extension\nmodule: my_op._C\nsources: [a.c, k.cu]\narches: 80"
    files = {"pyproject.toml": PYPROJECT, "a.c": extension("_C", "1"), "my_op/__init__.py": "from ._C import value"}
    project.write(SOURCES | files).manifest(manifest)
    (environment := Environment(tmp_path / "venv")).install(built(project, "build_editable"))
    for focus in ("scale<2>", "scale<2>", ""):
        code = "import my_op; print(my_op._C.__file__)"
        _, printed, said = project.run(environment.python, "-I", "-c", code, env={"GENCUDA_FOCUS": focus})
        library = project / printed.strip()
        assert (NOTE in said) == (b"gencuda-left-out" in library.read_bytes()) == bool(focus)
    code = "import gencuda.backend as backend; backend.build_wheel('.', {'focus': 'scale<2>'})"
    done = project.run(sys.executable, "-c", code, env={"PYTHONPATH": str(tools.REPOSITORY)}, status=None)
    assert done.status and "a wheel must hold every kernel" in done.err


@pytest.mark.thorough
def test_load_says_that_it_is_focused(project):
    import gencuda

    code = {"a.c": extension("focused", "1"), "k.cu": SOURCES["k.cu"]}
    with pytest.warns(UserWarning, match=NOTE):
        module = gencuda.load("focused", code=code, arches=80, focus="scale<2>")
    with open(module.__file__, "rb") as file:
        assert b"gencuda-left-out" in file.read()


@pytest.mark.gpu
def test_on_a_gpu_a_kept_kernel_runs_and_a_left_out_one_ends_the_program(project):
    project.write(SOURCES).manifest(MANIFEST).gencuda("build", "--arches", "native", "--focus", "scale<2>")
    for way in range(5):
        assert project.run("build/bin/app", way, 2).out == f"before\n{1 if way == 3 else 2}\n"
        assert "launched scale<3>" in project.run("build/bin/app", way, 3, status=-signal.SIGABRT).err
