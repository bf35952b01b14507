"""An nvcc that is really sccache."""

import os
import shutil

import pytest

from tests import tools


@pytest.fixture
def real(project, monkeypatch):
    """The real nvcc, which is on PATH behind the folder `cache`."""
    nvcc = project.script("real/nvcc", f'exec "{tools.toolkit().nvcc}" "$@"')
    for name in ("CUDACXX", "CUDA_PATH", "CUDA_HOME"):
        monkeypatch.delenv(name, raising=False)
    (project / "cache").mkdir()
    monkeypatch.setenv("PATH", f"{project / 'cache'}:{project / 'real'}:{os.environ['PATH']}")
    project.manifest("sources: a.cu\narches: 80", "a.cu")
    return nvcc


@pytest.mark.parametrize("disguise", [os.symlink, os.link, shutil.copy])
def test_sccache_under_nvcc_s_name_is_never_run(project, real, disguise):
    disguise(project.script("real/sccache", f"touch '{project / 'ran'}'; exit 1"), project / "cache/nvcc")
    for flags in ((), ("--nvcc", "cache/nvcc")):
        assert f"is sccache, so {real} is used in its place" in project.configure(*flags).err
        assert project.database()[0]["arguments"][0] == real
    project.call("doctor")
    assert not (project / "ran").exists()


def test_a_script_that_runs_sccache_gets_a_warning(project, real):
    project.script("real/sccache", 'exec "$@"')
    project.script("cache/nvcc", f'exec sccache "{real}" "$@"')
    assert "runs sccache, which can return stale CUDA objects" in project.configure().err
    project.script("cache/nvcc", f'# Not through sccache\nexec "{real}" "$@"')
    assert not project.configure().err
