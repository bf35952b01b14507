"""The two Python examples, from `init` to a fresh environment."""

import shutil
import sys

import pytest

from tests import tools
from tests.backend.environments import Environment, built, run_paths
from tests.workspace import Workspace


@pytest.fixture
def links(tmp_path):
    """Arguments through which a frontend finds gencuda, which is not on an index."""
    source = tools.copy_of_gencuda(tmp_path / "gencuda")
    tools.output(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path / "links", source)
    return "--find-links", tmp_path / "links"


def run_its_tests(project, environment, tmp_path):
    tests = shutil.move(project / "tests", tmp_path / "its tests")
    shutil.rmtree(project.root)
    return tools.output(environment.python, "-I", "-m", "pytest", "-p", "no:cacheprovider", tests, cwd=tmp_path)


@pytest.mark.thorough
@pytest.mark.parametrize("passed", [1, pytest.param(2, marks=pytest.mark.gpu)])
def test_torch(project, tmp_path, passed):
    tools.python_package("torch")
    assert project.call("init", "--template", "torch", "My-Op").status == 0
    project = Workspace(project / "My-Op")
    wheel = built(project, env={"TORCH_CUDA_ARCH_LIST": "Turing" if passed == 1 else "native"})
    assert "my_op-0.1.0-cp310-abi3-" in wheel.name
    (paths,) = run_paths(wheel, tmp_path / "unpacked").values()
    assert paths == "$ORIGIN/../torch/lib" + (":$ORIGIN/../nvidia/cu13/lib" if "nvidia" in paths else "")
    (environment := Environment(tmp_path / "venv", borrowing=True)).install(wheel)
    assert f"{passed} passed" in run_its_tests(project, environment, tmp_path)


@pytest.mark.thorough
def test_nanobind_in_isolation(project, links, tmp_path):
    environment = Environment(tmp_path / "venv", borrowing=True)
    environment.install(project.example("nanobind_sum").root, *links, "--config-settings", "arches=80")
    (graph,) = project.root.glob("build/wheel-*/build.ninja")
    assert not [line for line in graph.read_text().splitlines() if "pip-build-env" in line and line[0] != "#"]
    assert "1 passed, 1 skipped" in run_its_tests(project, environment, tmp_path)


@pytest.mark.gpu
def test_nanobind_on_a_gpu(project, tmp_path):
    wheel = built(project.example("nanobind_sum"))
    (environment := Environment(tmp_path / "venv", borrowing=True)).install(wheel)
    assert "2 passed" in run_its_tests(project, environment, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("frontend", ["pip", "uv"])
def test_isolated_builds_are_cached_and_an_editable_one_outlasts_its_environment(project, links, tmp_path, frontend):
    environment = Environment(tmp_path / "venv")
    project.example("nanobind_sum")

    def install(*arguments):
        arguments = (*arguments, project.root, *links, "--config-settings", "arches=80")
        if frontend == "pip":
            return environment.install(*arguments)
        return tools.output(tools.need("uv"), "pip", "install", "--reinstall", "-p", environment.python, *arguments)

    install()
    misses = project.call("cache", "stats").out.split("Compiles")[1].split(", ")[1]
    install()
    assert project.call("cache", "stats").out.split("Compiles")[1].split(", ")[1] == misses

    install("--editable")
    assert environment.run("import nanobind_sum; print(nanobind_sum.gpu_count())") == "0"
    project.write({"csrc/sum.cu": (project / "csrc/sum.cu").read_text().replace("? count : 0", "? count : -7")})
    assert environment.run("import nanobind_sum; print(nanobind_sum.gpu_count())") == "-7"
