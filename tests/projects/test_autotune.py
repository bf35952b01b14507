import re
import sys

import pytest

from tests import tools


def tune(project, **env):
    return (
        project.example("autotune").run(sys.executable, "tune.py", env={"PYTHONPATH": str(tools.REPOSITORY), **env}).out
    )


@pytest.mark.thorough
def test_a_broken_variant_is_survived_and_the_winner_is_not_recompiled(project):
    report = tune(project, CUDA_ARCHS="80")
    assert "tile 128: does not compile" in report
    assert "tile 32 is linked into" in report
    assert (project / "build/.ninja_log").read_text().count("variant_32/transpose.cu.o") == 1
    script = "import ctypes; print(ctypes.CDLL('build/lib/libtranspose.so').transpose_tile())"
    assert project.run(sys.executable, "-c", script).out == "32\n"


@pytest.mark.gpu
def test_the_fastest_wins(project):
    report = tune(project)
    times = {tile: float(time) for tile, time in re.findall(r"tile (\d+): ([\d.]+) us", report)}
    assert len(times) == 3
    assert times[re.search(r"tile (\d+) is linked", report)[1]] == min(times.values())
