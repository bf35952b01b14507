import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

import gencuda
from gencuda.cache.folder import size_below
from tests import tools
from tests.backend.environments import extension

OPERATOR = """
#include <torch/csrc/stable/library.h>
static int64_t number() { return NUMBER; }
STABLE_TORCH_LIBRARY(loaded, m) { m.def("number() -> int"); }
STABLE_TORCH_LIBRARY_IMPL(loaded, CompositeExplicitAutograd, m) { m.impl("number", TORCH_BOX(&number)); }
"""


def start(project, code):
    environment = os.environ | {"PYTHONPATH": str(tools.REPOSITORY)}
    command = [sys.executable, "-c", f"import gencuda\n{code}"]
    return subprocess.Popen(command, cwd=project.root, env=environment, text=True, stdout=-1, stderr=subprocess.STDOUT)


def printed(project, code):
    process = start(project, code)
    said = process.communicate()[0]
    assert process.returncode == 0, said
    return said


@pytest.mark.thorough
def test_an_edit_gives_the_new_code_in_the_same_process(project):
    project.write({"a.c": extension("edited", "VALUE + extra()", '#include "value.h"\nint extra(void);')})

    def load(extra):
        return gencuda.load("edited", [project / "a.c"], {"b.c": f"int extra(void) {{ return {extra}; }}"})

    project.write({"value.h": "#define VALUE 1"})
    first = load(10)
    assert first.value() == 11 and load(10) is first
    project.write({"value.h": "#define VALUE nonsense"})
    with pytest.raises(gencuda.BuildError, match="nonsense"):
        load(10)
    project.write({"value.h": "#define VALUE 2"})
    assert (load(10).value(), load(20).value(), first.value()) == (12, 22, 11)
    project.write({"value.h": "#define VALUE 1"})
    assert load(10).value() == 11


def test_ranks_compile_once_after_a_kill_and_a_warm_load_configures_nothing(project):
    compiler = project.script(
        "tools/gcc", f'case "$*" in *" -c "*a.c*) echo >>"{project / "runs"}"; sleep $PAUSE;; esac\nexec gcc "$@"'
    )
    project.write({"a.c": extension("shared", 5)})
    load = f"print(gencuda.load('shared', 'a.c', toolchain={{'c': {compiler!r}, 'cxx': 'g++'}}).value())"
    killed = start(project, f"import os; os.environ['PAUSE'] = '60'\n{load}")
    while not (project / "runs").exists():
        assert killed.poll() is None, killed.stdout.read()
        time.sleep(0.05)
    killed.send_signal(signal.SIGKILL)
    killed.wait()
    ranks = [start(project, f"import os; os.environ['PAUSE'] = '0'\n{load}") for _ in range(3)]
    assert [rank.communicate()[0] for rank in ranks] == ["5\n"] * 3
    assert (project / "runs").read_text() == "\n\n"
    assert printed(project, f"{load}\nimport sys; print('yaml' in sys.modules)") == "5\nFalse\n"


@pytest.mark.thorough
def test_operators_are_replaced_rather_than_registered_twice(project):
    tools.python_package("torch")
    code = f"""
import torch
for number in (1, 2, 1):
    code = {{"a.cpp": {OPERATOR!r}.replace("NUMBER", str(number))}}
    gencuda.load("operators", code=code, packages=[{{"name": "torch", "stable": "2.10"}}])
    held = globals().get("held", torch.ops.loaded.number)
    print(torch.ops.loaded.number(), held())
try:
    gencuda.load("renamed", code=code, packages=[{{"name": "torch", "stable": "2.10"}}])
except gencuda.BuildError as error:
    print("same operators as 'operators'" in str(error), held())
"""
    assert printed(project, code) == "1 1\n2 2\n1 1\nTrue 1\n"


def test_a_new_header_that_hides_another_is_noticed_in_the_same_process(project):
    project.write({"src/a.c": extension("hidden", "VALUE", '#include "value.h"'), "last/value.h": "#define VALUE 1"})

    def load():
        return gencuda.load("hidden", project / "src/a.c", include_roots=[project / "last"]).value()

    assert load() == 1
    project.write({"src/value.h": "#define VALUE 2"})
    assert load() == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"name": "a.b"}, "argument 'name' takes"),
        ({"code": {"../a.c": ""}}, "argument 'code' takes"),
        ({"type": "cubin"}, "argument 'type'"),
        ({"sources": "absent.cu"}, "argument 'sources': source"),
        ({"code": {"a.c": ""}, "defnes": "A"}, "did you mean 'defines'"),
    ],
)
def test_refusals(arguments, said):
    with pytest.raises(gencuda.Error, match=said):
        gencuda.load(**{"name": "a"} | arguments)


def test_many_modules_come_from_one_build_and_a_new_one_recompiles_only_itself(project, capfd):
    def load(*sizes, **keywords):
        modules = {f"n{size}": {"code": {"a.c": extension(f"n{size}", f"{size} * BY")}} for size in sizes}
        return gencuda.load_many(modules, defines={"BY": 2}, jobs=2, **keywords)

    assert {name: module.value() for name, module in load(3, 4).items()} == {"n3": 6, "n4": 8}
    assert capfd.readouterr().err == ""
    assert [module.value() for module in load(5, 3, verbose=True).values()] == [10, 6]
    assert "-DBY=2" in capfd.readouterr().err
    assert "2 found" in project.call("cache", "stats").out
    with pytest.raises(gencuda.ManifestError, match="argument 'sources' of 'b': source"):
        gencuda.load_many({"a": {"code": {"a.c": ""}}, "b": {"sources": "absent.c"}})


def test_warnings_are_shown_with_paths_that_lead_to_the_source(project, capfd):
    gencuda.load("warned", code={"a.c": "#warning look here"})
    (path,) = {line.partition(":")[0] for line in capfd.readouterr().err.splitlines() if "warning: #warning" in line}
    assert os.path.isabs(path) and os.path.isfile(path)


def test_a_shared_library_that_changed_is_not_silently_the_old_one(project):
    def load(value):
        project.write({"g.c": f"int g(void) {{ return {value}; }}"}).run("gcc", "-shared", "g.c", "-o", "libg.so")
        return gencuda.load(
            "linked", code={"a.c": extension("linked", "g()", "int g(void);")}, libs=project / "libg.so"
        )

    assert load(1).value() == load(1).value() == 1
    with pytest.raises(gencuda.BuildError, match=r"libg\.so has changed since this process loaded it"):
        load(2)


@pytest.mark.thorough
def test_builds_lie_in_the_chosen_cache_and_count_towards_its_size(project, monkeypatch):
    monkeypatch.setenv("GENCUDA_CACHE", str(project / "scratch"))
    monkeypatch.setenv("GENCUDA_CACHE_SIZE", "8M")
    for number in range(5):
        gencuda.load("large", code={"a.c": f"char filling[1 << 20] = {{{number + 1}}};"})
        assert 3 << 20 < size_below(project / "scratch") <= 8 << 20
    assert not os.listdir(os.environ["XDG_CACHE_HOME"])


@pytest.mark.thorough
def test_an_image_needs_neither_compilers_nor_its_variables_nor_the_same_gpus(project, monkeypatch):
    project.write({"a.c": extension("baked", 5)})
    for name, tool in (("CC", "gcc"), ("CXX", "g++")):
        monkeypatch.setenv(name, project.script(f"tools/{tool}", f'exec {tool} "$@"'))
    load = "print(gencuda.load('baked', 'a.c', arches=80).value())"
    assert printed(project, load) == "5\n"
    shutil.rmtree(project / "tools")
    for name in ("CC", "CXX", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", "/nowhere")
    assert printed(project.write({"a.c": extension("baked", 5)}), load) == "5\n"
    assert "gencuda: error" in start(project.write({"a.c": extension("baked", 6)}), load).communicate()[0]


@pytest.mark.thorough
def test_ranks_take_turns_on_a_file_system_without_locks(project, monkeypatch):
    project.write({"no.c": "#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }"})
    project.write({"a.c": "#warning compiled\n" + extension("ranked", 5)}).run("gcc", "-shared", "no.c", "-o", "no.so")
    shutil.copy(project / "no.so", preloaded := project.root.parent.parent / "no.so")  # Its path may hold no space.
    monkeypatch.setenv("LD_PRELOAD", str(preloaded))
    said = [
        rank.communicate()[0]
        for rank in [start(project, "print(gencuda.load('ranked', 'a.c').value())") for _ in "1234"]
    ]
    assert sorted(said, key=len)[:3] == ["5\n"] * 3 and max(said, key=len).endswith("\n5\n")


@pytest.mark.gpu
def test_a_kernel_runs_on_torchs_stream_before_and_after_an_edit(project):
    project.write(
        {
            "binding.cpp": """
                #include <ATen/core/Tensor.h>
                #include <c10/cuda/CUDAStream.h>
                #include <torch/library.h>
                void scale(float*, int, cudaStream_t);
                TORCH_LIBRARY(scaling, m) {
                  m.def("scale_", [](at::Tensor x) {
                    scale(x.data_ptr<float>(), x.numel(), c10::cuda::getCurrentCUDAStream());
                  });
                }
                """,
            "k.in": """
                __global__ void k(float* x) { x[threadIdx.x] *= FACTOR; }
                void scale(float* x, int count, cudaStream_t stream) { k<<<1, count, 0, stream>>>(x); }
                """,
        }
    )
    code = """
import torch
for factor in (2, 5):
    kernel = open("k.in").read().replace("FACTOR", str(factor))
    gencuda.load("scaling", ["binding.cpp"], {"k.cu": kernel}, packages=["torch"])
    x = torch.zeros(64, device="cuda")
    torch.ops.scaling.scale_(x.fill_(0))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        torch.ops.scaling.scale_(x.fill_(3))
    torch.cuda.synchronize()
    print(x.unique().tolist())
"""
    assert printed(project, code).endswith("[6.0]\n[15.0]\n")


@pytest.mark.thorough
def test_another_library_with_the_same_soname_is_not_silently_the_first(project):
    def load(folder, value):
        project.write({f"{folder}/q.c": f"int q(void) {{ return {value}; }}"})
        project.run("gcc", "-shared", "q.c", "-o", "libtwin.so", "-Wl,-soname,libtwin.so", folder=folder)
        code = {"a.c": extension("twin", "q()", "int q(void);")}
        return gencuda.load("twin", code=code, libs=project / folder / "libtwin.so")

    assert load("a", 1).value() == 1
    with pytest.raises(gencuda.BuildError, match="another of its name"):
        load("b", 2)


@pytest.mark.thorough
def test_a_modules_own_keys_add_to_the_shared_ones(project):
    own = {"defines": ["OWN=2"], "code": {"a.c": extension("summed", "OWN + ALL + OF_H", '#include "all.h"')}}
    modules = gencuda.load_many({"summed": own}, defines={"ALL": 100}, code={"all.h": "#define OF_H 30"})
    assert modules["summed"].value() == 132
