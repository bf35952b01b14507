"""Builds with BuildGrid, which unlike buildbox-casd has a queue, checks platforms and can lose its workers."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import tools
from tests.cache.building import outcomes
from tests.remote.buildgrid import DEADLINE_SECONDS, BuildGrid

MANIFEST = "type: objects\nname: k\nsources: a.cu\narches: [80, 90]\npipeline: staged"
"""The arches are of two families, so each has its own run of cicc, and both workers get work."""
KERNEL = """
    __global__ void kernel(float* p) {
    #pragma unroll
      for (int i = 0; i < 500; i++) p[i] = p[i + 1] * p[i + 2] + NUMBER;
    }
"""


def built(project, *flags, patience=DEADLINE_SECONDS):
    """Returns the object of a clean build with an empty cache, its notes, and the stages that did not run here."""
    shutil.rmtree(project / "build", ignore_errors=True)
    project.call("cache", "clear")
    project.configure(*flags)
    with_deadline = (tools.need("timeout"), "--kill-after=10", 2 * DEADLINE_SECONDS)
    printed = project.run(*with_deadline, tools.need("ninja"), env={"GENCUDA_REMOTE_PATIENCE": str(patience)}).out
    notes = [line for line in printed.splitlines() if "note: " in line]
    sent = {name.partition(" ")[2]: word for name, word in outcomes(project).items() if word.startswith("remote")}
    return (project / "build/obj/k/a.cu.o").read_bytes(), notes, sent


def built_here(project, number):
    """Writes a source that differs for each number, so that the farm has no result for it, and returns its object."""
    project.write({"gencuda.yaml": MANIFEST, "a.cu": KERNEL.replace("NUMBER", str(number))})
    return built(project, "--remote", "off")[0]


def check_fallback(build, expected_object, words):
    made, notes, _ = build
    assert made == expected_object
    assert len(notes) == 1 and words in notes[0], notes


@pytest.mark.slow
def test_buildgrid_gives_a_local_builds_object_and_each_fault_gives_one_note(project):
    with tempfile.TemporaryDirectory() as folder, BuildGrid(folder) as grid:
        on_farm = ("--remote", grid.start(), "--remote-platform")

        here = built_here(project, 1)
        made, notes, sent = built(project, *on_farm, "OSFamily=linux")
        assert notes == [] and made == here
        assert sent == dict.fromkeys(["80.cicc", "80.ptxas", "90.cicc", "90.ptxas"], "remote")
        explained = project.call("explain").out
        assert "cicc for 80, 90 ran on the farm; ptxas for 80, 90 ran on the farm" in explained
        assert len(grid.query("select distinct worker_name from jobs")) == 2

        check_fallback(built(project, *on_farm, "colour=green"), here, "colour")
        check_fallback(built(project, *on_farm, "OSFamily=aix", patience=5), here, "no worker matches")
        assert grid.query("select name from jobs where worker_name is null"), "no stage reached the queue"

        here = built_here(project, 2)
        with ThreadPoolExecutor(1) as background:
            killing = background.submit(grid.kill_workers_once_one_is_busy)
            build = built(project, *on_farm, "OSFamily=linux", patience=10)
            killing.result()
        check_fallback(build, here, "lost a worker")
