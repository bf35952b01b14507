import functools
import os

import pytest

from gencuda.disk.watch import Watcher
from gencuda.toolchain.gpus import gpus
from gencuda.toolchain.machine import Machine

pytest.register_assert_rewrite("tests.workspace", "tests.tools")

from tests import tools  # noqa: E402
from tests.workspace import Workspace  # noqa: E402

real_gpus = functools.cache(lambda: gpus(Machine(Watcher())))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not real_gpus():
        pytest.skip("needs an NVIDIA GPU, and this machine has none")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, request, tmp_path_factory):
    """Tests without the `gpu` mark see no GPU, so that they mean the same on every machine."""
    for name in ("CUDA_ARCHS", "CUDA_PTX_ARCHS", "GENCUDA_CUDA", "CC", "CXX", "DESTDIR", "NINJA_STATUS"):
        monkeypatch.delenv(name, raising=False)
    for name in (
        "CPPFLAGS",
        "CFLAGS",
        "CXXFLAGS",
        "CUDAFLAGS",
        "LDFLAGS",
        "MAKEFLAGS",
        "MAX_JOBS",
        "TORCH_CUDA_ARCH_LIST",
        "CMAKE_PREFIX_PATH",
        "CONDA_PREFIX",
    ):
        monkeypatch.delenv(name, raising=False)
    for name in [
        name for name in os.environ if name.startswith(("GENCUDA_CACHE", "GENCUDA_REMOTE", "GENCUDA_FINGERPRINT"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    if not request.node.get_closest_marker("gpu"):
        real_gpus()
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def project(tmp_path):
    """Every project lives in a folder whose path has a space."""
    return Workspace(tmp_path / "my checkout" / "demo")


@pytest.fixture(params=["ninja-1.11", pytest.param("packaged-ninja", marks=pytest.mark.thorough)])
def each_ninja(request, project):
    project.ninja_program = tools.oldest_ninja() if request.param == "ninja-1.11" else tools.packaged_ninja()


@pytest.fixture
def gpu():
    """The compute capability of this machine's first GPU."""
    return real_gpus()[0]
