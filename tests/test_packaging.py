"""Installs gencuda as a user would, away from the checkout, and builds with that."""

import shutil
import sys

import pytest

from tests import tools


@pytest.fixture
def clone(tmp_path):
    """A repository of the working tree as it stands."""
    folder = tools.copy_of_gencuda(tmp_path / "clone")
    git = (tools.need("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), ("commit", "-m", "Snapshot")):
        tools.output(*git, *command)
    return folder


def install(folder, requirement):
    tools.output(sys.executable, "-m", "venv", folder)
    tools.output(folder / "bin/pip", "install", "--quiet", requirement)
    return folder / "bin"


@pytest.mark.thorough
def test_an_install_from_git(project, clone, tmp_path):
    scripts = install(tmp_path / "venv", f"git+file://{clone}")
    shutil.rmtree(clone)
    project.example("saxpy").run(scripts / "gencuda", "configure", "--arches", "80", "--nvcc", tools.toolkit().nvcc)
    project.ninja_program = scripts / "ninja"
    assert project.make() == {"saxpy.cu.o", "demo"}


@pytest.mark.thorough
def test_a_wheel_with_only_the_cuda_extra(project, clone, tmp_path, monkeypatch):
    tools.output(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, clone)
    (wheel,) = tmp_path.glob("*.whl")
    scripts = install(project / ".venv", f"{wheel}[cuda]")
    shutil.rmtree(clone)
    (tmp_path / "bin").mkdir()
    for name in ("g++", "gcc", "as", "ld", "ar", "rm", "ln", "cp"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    for name in ("CUDACXX", "CUDA_PATH", "CUDA_HOME"):
        monkeypatch.delenv(name, raising=False)
    bare = {"PATH": str(tmp_path / "bin"), "CUDA_ARCHS": "80"}

    done = project.example("saxpy").run(scripts / "gencuda", "run", env=bare, status=77)
    assert "site-packages/nvidia/cu13/bin/nvcc" in done.err
    assert tools.images(project / "build/bin/demo") == ({"80"}, {"80"})

    # What the wheels' layout lacks: libcudart.so, libnvvm where nvlink looks, and the driver stub.
    project.manifest("sources: src/*.cu\ndefines: BLOCK=64\ncudart: shared\nlto: true\nlibs: cuda::driver")
    project.write({"src/driver.cu": "#include <cuda.h>\nint start() { return cuInit(0) + cuMemFree(0); }"})
    project.run(scripts / "gencuda", "build", env=bare)
    assert {"libcudart.so.13", "libcuda.so.1"} <= set(tools.dynamic(project / "build/bin/demo", "NEEDED"))
    assert "no work to do" in project.run(scripts / "gencuda", "build", env=bare).out
    shutil.rmtree(project / ".venv")
