import json

import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN, Workspace


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("inspect"))
    manifest = """
        targets:
          mixed: {type: static_library, sources: [{files: a.cu, arches: [80, 100f]}, {files: b.cu, arches: 86-real}]}
          shared: {type: shared_library, sources: a.cu, arches: 90a, cudart: shared}
          separate: {sources: [a.cu, main.c], arches: 80, rdc: true, strip: true}
          sealed: {sources: [a.cu, main.c], arches: 80, ptx: none, lto: true}
          plain: {sources: main.c}
    """
    project.write({"gencuda.yaml": manifest, "a.cu": KERNEL, "b.cu": "__global__ void b() {}", "main.c": MAIN}).build()
    return project


def summary(project, path):
    report = json.loads(project.call("inspect", path, "--json").out)
    return report["kind"], report["cudart"], " ".join(gpu["runs"] for gpu in report["gpus"])


@pytest.mark.thorough
def test_verdicts_for_t4_to_rtx_50(built):
    expected = {
        "obj/mixed/a.cu.o": ("object", None, "no native native native jit native native jit"),
        "lib/libmixed.a": ("archive", None, "no no native native no no no no"),
        "lib/libshared.so": ("shared library", "shared", "no no no no native no no no"),
        "bin/separate": ("executable", "static", "no native native native jit jit jit jit"),
        "bin/sealed": ("executable", "static", "no native native native no no no no"),
        "bin/plain": ("executable", "none", "no no no no no no no no"),
    }
    assert {path: summary(built, f"build/{path}") for path in expected} == expected

    # The images are those that cuobjdump finds.
    for path in ("build/lib/libmixed.a", "build/bin/separate", "build/lib/libshared.so"):
        units = json.loads(built.call("inspect", path, "--json").out)["units"]
        names = {image["name"].rstrip("f") for unit in units for image in unit["images"]}
        sass, ptx = tools.images(built / path)
        assert names == {f"sm_{arch}" for arch in sass} | {f"compute_{arch}" for arch in ptx}

    done = built.call("inspect", "build/lib/libmixed.a", "--require", "8.6,90,121")
    assert (done.status, done.err) == (1, "gencuda: error: build/lib/libmixed.a does not run on sm_90, sm_121\n")
    assert "  sm_89   L4, RTX 40  runs natively\n" in done.out
    assert " bytes  in 1 of 2\n" in done.out
    assert built.call("inspect", "build/bin/separate", "--require", "80,120").status == 0
    assert "no device code" in built.call("inspect", "build/bin/plain").out


def test_what_cannot_be_read_is_refused(project):
    project.write({"empty": "", "text": "hello", "short.o": b"\x7fELF\x02\x01" + bytes(9)})
    for name, words in (
        ("empty", "is not an"),
        ("text", "is not an"),
        ("short.o", "ends too early"),
        ("no", "No such"),
    ):
        done = project.call("inspect", name)
        assert done.status == 2
        assert words in done.err


@pytest.mark.gpu
@pytest.mark.parametrize("extra", ["", "rdc: true", "lto: true"])
@pytest.mark.parametrize(("arches", "runs"), [("native", "native"), ("75", "jit"), ("75-real", "no")])
def test_the_verdict_is_what_really_happens(project, gpu, arches, runs, extra):
    if gpu < 80:
        pytest.skip("needs a GPU that cannot run sm_75 code")
    project.example("saxpy").manifest(f"sources: src/*.cu\ndefines: BLOCK=64\n{extra}").build("--arches", arches)
    report = json.loads(project.call("inspect", "build/bin/demo", "--json", "--require", gpu).out)
    assert [entry["runs"] for entry in report["gpus"] if entry["arch"] == gpu] == [runs]
    project.run("build/bin/demo", status=int(runs == "no"))
    project.run(
        "build/bin/demo", status=int(runs != "native"), env={"CUDA_DISABLE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1"}
    )
