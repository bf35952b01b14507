"""`gencuda-launcher`, against the nvcc that it stands in for."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests import tools
from tests.workspace import KERNEL

SOURCE = """
    #include "shared.h"
    #include <vendor.h>
    #if __CUDA_ARCH__ == 900
    #include "hopper only.h"
    #elif !defined(__CUDA_ARCH__)
    #include "host.h"
    #endif
    __global__ void kernel(int* p) { *p = SHARED; }
    """
HEADERS = {"inc/shared.h": "#define SHARED 1\n", "sys/vendor.h": "", "inc/hopper only.h": "", "inc/host.h": ""}
INCLUDES = ("-Iinc", "-isystem", "sys")


def gencode(*arches):
    return [f"--generate-code=arch=compute_{arch},code=sm_{arch}" for arch in arches]


@pytest.fixture
def launcher(project):
    start = f"import sys; sys.path.insert(0, '{tools.REPOSITORY}'); from gencuda.launcher.main import program"
    return project.script("../bin/gencuda-launcher", f'exec {sys.executable} -c "{start}; sys.exit(program())" "$@"')


@pytest.fixture
def nvcc():
    return tools.toolkit().nvcc


def stats(project):
    return json.loads(project.call("cache", "stats", "--json").out)


def machine_code(path):
    return tools.output(tools.need("cuobjdump"), "--extract-elf", "all", path, cwd=path.parent) and [
        (cubin.read_bytes(), cubin.unlink())[0] for cubin in sorted(path.parent.glob("*.cubin"))
    ]


def test_object_and_depfile_are_those_of_nvcc_from_every_route(project, launcher, nvcc):
    project.write({"k.cu": SOURCE, **HEADERS, "options": '-I"inc" -isystem sys\n-MD -MT "a b"'})
    command = [nvcc, "--options-file", "options", *gencode(80, 86, 90), "-t2", "-MF", "k.dep", "-c", "k.cu"]
    project.run(*command)
    expected = machine_code(project / "k.o"), (project / "k.dep").read_text()
    assert len(expected[0]) == 3 and "hopper\\ only.h" in expected[1]
    files = set(os.listdir(project.root))

    def launched():
        for name in ("k.o", "k.dep"):
            (project / name).unlink()
        assert project.run(launcher, *command) == (0, "", "")
        assert set(os.listdir(project.root)) == files
        return machine_code(project / "k.o"), (project / "k.dep").read_text()

    assert launched() == expected
    stages = stats(project)["stages"]
    assert launched() == expected and stats(project)["compiles"]["hits"] == 1

    project.write({"inc/shared.h": '// A comment.\n#include "empty.h"\n#define SHARED 1\n', "inc/empty.h": ""})
    code, depfile = launched()
    assert code == expected[0] and "inc/empty.h" in depfile and stats(project)["stages"] == stages

    project.write({"inc/hopper only.h": "#undef SHARED\n#define SHARED 2\n"})
    assert [ours == theirs for ours, theirs in zip(launched()[0], expected[0], strict=True)] == [True, True, False]
    assert stats(project)["passed_on"] == {}


@pytest.mark.thorough
def test_a_depfile_without_system_headers_and_a_header_that_comes_to_hide_another(project, launcher, nvcc):
    project.write({"src/k.cpp": SOURCE, **HEADERS, "out/.keep": ""})
    command = [nvcc, *INCLUDES, "-MMD", "-MP", "-x", "cu", "-arch=sm_80", "-dc", "src/k.cpp", "--output-file=out/k.o"]
    project.run(*command)
    expected = (project / "out/k.d").read_text()
    (project / "out/k.d").unlink()
    project.run(launcher, *command)
    assert (project / "out/k.d").read_text() == expected and "vendor.h" not in expected
    project.write({"src/shared.h": "#error hidden no more"})
    assert "hidden no more" in project.run(launcher, *command, status=1).err
    assert sorted(os.listdir(project / "out")) == [".keep", "k.d"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--version", "it compiles no object"),
        ("-c absent.cu", "it does not have exactly one CUDA source"),
        ("-c k.cu -std=c++1", "nvcc refuses the command"),
        ("-c k.cu -optf absent", "an options file is missing, or holds escapes"),
        ("-c k.cu -optf escapes", "an options file is missing, or holds escapes"),
        ("-c k.cu -o absent/k.o", "the source or object has an unusual path"),
        ("-c k.cu --keep", "gencuda does not know all that a flag does"),
        ("-c k.cu -Xcompiler -MMD", "gencuda does not know all that a flag does"),
    ],
)
def test_anything_else_gets_the_compilers_own_output_and_status(project, launcher, nvcc, arguments, reason):
    project.write({"k.cu": "#error stop here", "escapes": r"-DA=\"x\""})
    command = [nvcc, *arguments.split()]
    assert project.run(launcher, *command, status=None) == project.run(*command, status=None)
    assert stats(project)["passed_on"] == {reason: 1}
    assert f"1  {reason}" in project.call("cache", "stats").out


def test_another_program_sees_the_signals_that_it_was_given(project, launcher):
    command = ["sh", "-c", "grep SigIgn /proc/self/status; exit 7"]
    assert project.run(launcher, *command, status=7) == project.run(*command, status=7)
    assert "cannot run 'absent'" in project.run(launcher, "absent", status=127).err
    assert "usage:" in project.run(launcher, status=2).err


@pytest.mark.thorough
@pytest.mark.parametrize(("flags", "tokens", "at_once"), [((), None, 1), (("-t", "2"), 0, 1), (("-t", "3"), 1, 2)])
def test_arches_run_side_by_side_only_as_far_as_allowed(project, launcher, nvcc, flags, tokens, at_once):
    """The host compiler notes when it starts and ends."""
    log = project / "log"
    noting = f'case "$*" in *" -E "*k.cu\\ *) echo 1 >>"{log}"; sleep 0.3; echo -1 >>"{log}"; esac\nexec g++ "$@"'
    project.write({"k.cu": KERNEL})
    os.mkfifo(fifo := project / "../../slots")
    pipe = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"+" * (tokens or 0))
    environment = {} if tokens is None else {"MAKEFLAGS": f"-j2 --jobserver-auth=fifo:{fifo.resolve()}"}
    host = project.script("../../g++", noting)
    project.run(launcher, nvcc, "-ccbin", host, *gencode(80, 86, 89), *flags, "-c", "k.cu", env=environment)
    changes = list(map(int, log.read_text().split()))
    assert max(sum(changes[:end]) for end in range(len(changes))) == at_once
    os.write(pipe, b".")
    assert os.read(pipe, 10) == b"+" * (tokens or 0) + b"."
    os.close(pipe)


def test_an_interrupted_compile_leaves_nothing(project, launcher, nvcc):
    project.write({"k.cu": KERNEL})
    command = [launcher, nvcc, *gencode(80, 90), "-t2", "-c", "k.cu"]
    with subprocess.Popen(command, cwd=project.root, start_new_session=True, stderr=subprocess.PIPE) as process:
        while not (project / "k.o.stages/module_id").exists() and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGTERM)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 143 and os.listdir(project.root) == ["k.cu"]


@pytest.mark.thorough
@pytest.mark.parametrize("generator", ["Ninja", pytest.param("Unix Makefiles", marks=pytest.mark.gpu)])
def test_under_cmake(project, launcher, nvcc, generator):
    lists = """
        cmake_minimum_required(VERSION 3.24)
        project(demo CUDA)
        add_executable(demo main.cu twice.cu)
        target_include_directories(demo PRIVATE inc)
        set_target_properties(demo PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES 80)
        """
    main = """
        __device__ int twice(int);
        __managed__ int result;
        __global__ void kernel() { result = twice(21); }
        int main() { kernel<<<1, 1>>>(); return cudaDeviceSynchronize() || result != 42; }
        """
    twice = '#include "two.h"\n__device__ int twice(int x) { return TWO * x; }'
    project.write({"CMakeLists.txt": lists, "main.cu": main, "twice.cu": twice, "inc/two.h": "#define TWO 3"})
    cmake = tools.need("cmake")
    settings = (f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}", f"-DCMAKE_CUDA_COMPILER={nvcc}")
    project.run(cmake, "-G", generator, "-B", "build", *settings)
    project.run(cmake, "--build", "build")
    project.write({"inc/two.h": "#define TWO 2"})
    assert project.run(cmake, "--build", "build").out.count("Building CUDA") == 1
    assert stats(project)["compiles"]["misses"] == 3 and stats(project)["passed_on"] == {}
    assert tools.images(project / "build/demo")[0] == {"80"}
    if generator != "Ninja":
        project.run("build/demo")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("body", "hits"), [("*p = 1;", 1), ("*p = sizeof __FILE__;", 0), ("*p = __builtin_FILE()[*p];", 0)]
)
def test_a_second_checkout_with_full_paths_gets_the_first_ones_object(project, launcher, nvcc, body, hits):
    source = f'#include "shared.h"\n#warning mind\n__global__ void kernel(int* p) {{ {body} }}'
    for name in ("one", "second"):
        project.write({f"{name}/k.cu": source, f"{name}/inc/shared.h": "", f"{name}/build/.keep": ""})
        top = project / name
        command = [nvcc, f"-I{top}/inc", "-arch=sm_80", "-MD", "-MF", "k.d", "-c", top / "k.cu", "-o", "k.o"]
        said = project.run(launcher, *command, folder=top / "build").err
    assert stats(project)["compiles"]["hits"] == hits
    assert f"{top}/k.cu:2" in said
    ours = machine_code(top / "build/k.o"), (top / "build/k.d").read_text()
    project.run(*command, folder=top / "build")
    assert ours == (machine_code(top / "build/k.o"), (top / "build/k.d").read_text())
    project.write({"second/inc/shared.h": "#error its own header"})
    assert "its own header" in project.run(launcher, *command, folder=top / "build", status=1).err
