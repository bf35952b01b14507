import ctypes
import importlib
import sys

import pytest

import gencuda
from gencuda.device.contents import read_contents

PTX = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": 90, "threads_per_block": 128}, "forbids target together with threads_per_block"),
        ({"fallback": "ptx"}, "needs exact matches"),
        ({"fast_compile": True}, "internal use"),
        ({"global_symbols": {"x": 1}}, "when it loads a module"),
        ({"optimization_level": 5}, "from 0 to 4"),
        ({"cache_mode": "l3"}, "none, cg, ca"),
        ({"target": "hopper"}, "not a GPU architecture"),
        ({"inputs": []}, "nothing to link"),
        ({"inputs": ["no.ptx"]}, "cannot read no.ptx"),
        ({"inputs": [b"hello"]}, "input 1 is not"),
        ({"inputs": [sys.executable]}, "is a host"),
    ],
)
def test_what_the_linker_cannot_take_is_refused_before_it_starts(options, words):
    with pytest.raises(gencuda.Error, match=words):
        gencuda.jit_link(**{"inputs": [PTX], **options})


def test_without_the_extra_or_a_gpu_it_exits_2(project, monkeypatch):
    project.write({"k.ptx": PTX})
    done = project.gencuda("jit-link", "k.ptx", "-o", "k.cubin", status=2)
    assert "needs the NVIDIA driver" in done.err or "needs a GPU" in done.err
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    done = project.call("jit-link", "k.ptx", "-o", "k.cubin")
    assert (done.status, "`jit` extra" in done.err) == (2, True)
    assert not (project / "k.cubin").exists()


@pytest.fixture
def modules(project, gpu):
    project.example("jit").manifest(
        f"""
        name: $(module)_$(kind)_$(for)
        matrix: {{module: [walk, step], kind: [ptx, cubin, fatbin], for: [75, {gpu}]}}
        type: $(kind)
        sources: {{files: device/$(module).cu, arches: $(for)-real}}
        output: $(module).$(for).$(kind)
        rdc: true
        """
    ).build()
    return project / "build/device"


def steps_from_27(linked):
    from cuda.bindings import driver

    with linked.load() as module:
        _, result = driver.cuMemAlloc(4)
        arguments = ((27, int(result)), (ctypes.c_uint, ctypes.c_void_p))
        assert not driver.cuLaunchKernel(module.kernel("count_steps"), 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0)[0]
        steps = bytearray(4)
        assert not driver.cuMemcpyDtoH(steps, result, 4)[0]
        driver.cuMemFree(result)
        with pytest.raises(gencuda.Error, match="looking up kernel 'nothing'"):
            module.kernel("nothing")
    return int.from_bytes(steps, "little")


@pytest.mark.gpu
def test_every_kind_of_input_and_option_links_and_runs(project, modules, gpu):
    walk, step = modules / "walk.75.ptx", modules / "step.75.ptx"
    for first in (walk, walk.read_text(), (modules / f"walk.{gpu}.cubin").read_bytes(), modules / f"walk.{gpu}.fatbin"):
        assert steps_from_27(gencuda.jit_link([first, str(step)])) == 111
    for options in (
        {"max_registers": 32, "optimization_level": 0, "cache_mode": "cg"},
        {"threads_per_block": 256, "line_info": True},
        {"target": gpu, "debug_info": True},
    ):
        assert steps_from_27(gencuda.jit_link([walk, step], **options)) == 111

    linked = gencuda.jit_link([walk, step], target="sm_80", verbose=True)
    assert read_contents(memoryview(linked.image), "").units[0].images[0].name == "sm_80"
    assert "count_steps" in linked.info_log
    assert linked.wall_time_ms > 0
    project.gencuda("jit-link", walk, step, "-o", "out.cubin")
    assert f"sm_{gpu} " in project.call("inspect", "out.cubin").out


@pytest.mark.gpu
def test_failures_say_why(project, modules, gpu):
    with pytest.raises(gencuda.BuildError, match=r"(?i)undefined reference to .*next_number"):
        gencuda.jit_link([modules / "walk.75.ptx"])
    if gpu >= 80:
        done = project.gencuda("jit-link", modules / "walk.75.cubin", modules / "step.75.ptx", "-o", "o", status=1)
        assert "walk.75.cubin holds sm_75" in done.err


@pytest.mark.gpu
def test_the_linker_is_released_whether_or_not_the_link_succeeds(monkeypatch):
    api = importlib.import_module("cuda.bindings.driver")
    destroy, statuses = api.cuLinkDestroy, []
    monkeypatch.setattr(api, "cuLinkDestroy", lambda state: statuses.extend(destroy(state)))
    gencuda.jit_link([PTX])
    with pytest.raises(gencuda.Error, match="failed"):
        gencuda.jit_link([PTX.replace("ret;", "nonsense;")])
    assert list(map(int, statuses)) == [0, 0]
