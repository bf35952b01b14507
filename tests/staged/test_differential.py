"""Staged and plain builds give the same bytes."""

import shutil
from pathlib import Path

import pytest

from gencuda.staged.verified import VERIFIED
from tests import tools
from tests.cache.building import outcomes

MODES = {
    "release": "",
    "lineinfo": "flags: {cuda: [--extended-lambda, -lineinfo, --use_fast_math]}",
    "debug": "flags: {cuda: [--extended-lambda, -G]}",
    "rdc": "rdc: true",
    "lto": "lto: true",
}
TOOLKITS = tuple(VERIFIED)


def compare_pipelines(project, *flags):
    """Compares whole objects, and so every cubin and PTX in them."""
    made = {}
    for pipeline in ("nvcc", "staged"):
        project.configure("--pipeline", pipeline, *flags)
        assert "plain nvcc" not in project.ninja().out
        assert any(".cicc" in stage for stage in outcomes(project)) == (pipeline == "staged")
        made[pipeline] = {path: path.read_bytes() for path in (project / "build").rglob("*.cu.o")}
        shutil.rmtree(project / "build")
    assert made["nvcc"].keys() == made["staged"].keys() != set()
    assert [path.name for path, data in made["nvcc"].items() if made["staged"][path] != data] == []


def sample(project, mode, sources):
    shutil.copytree(Path(__file__).with_name("sources"), project / "src")
    flags = "" if "flags" in MODES[mode] else "flags: {cuda: --extended-lambda}"
    return project.manifest(f"type: objects\nsources: {sources}\n{flags}\n{MODES[mode]}")


@pytest.mark.parametrize(
    "mode", [mode if mode == "rdc" else pytest.param(mode, marks=pytest.mark.thorough) for mode in MODES]
)
def test_each_mode(project, mode):
    if not tools.toolkit().version.startswith(TOOLKITS):
        tools.missing("a toolkit on which the staged pipeline is verified")
    sources, arches = ("[src/maths.cu, src/branches.cu]", "major") if mode == "release" else ("src/maths.cu", "80,86")
    compare_pipelines(sample(project, mode, sources), "--arches", arches)


@pytest.mark.slow
@pytest.mark.parametrize("version", TOOLKITS)
@pytest.mark.parametrize("mode", MODES)
def test_every_source_on_each_toolkit(project, version, mode):
    compare_pipelines(sample(project, mode, "src/*.cu"), "--arches", "major", "--nvcc", tools.nvcc_of(version))


@pytest.mark.slow
@pytest.mark.parametrize("version", TOOLKITS)
@pytest.mark.parametrize("example", ["saxpy", "kernels", "monorepo", "transport"])
def test_the_examples_on_each_toolkit(project, version, example):
    compare_pipelines(project.example(example), "--arches", "80,89,100,120", "--nvcc", tools.nvcc_of(version))


@pytest.mark.gpu
@pytest.mark.parametrize("example", ["saxpy", "monorepo", "transport"])
@pytest.mark.parametrize("arches", ["major", "80,86,89"])
def test_staged_examples_pass_on_a_gpu(project, example, arches):
    """On Hopper the second case runs PTX that was made for 80 and retargeted."""
    done = project.example(example).gencuda("test", "--pipeline", "staged", "--arches", arches)
    assert done.out.endswith(" 0 failed, 0 skipped\n")
