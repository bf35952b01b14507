import pytest

from tests import tools


def test_it_holds_exactly_the_expected_code_and_says_when_there_is_no_gpu(project):
    project.example("saxpy").build("--arches", "80,90a")
    assert tools.images(project / "build/bin/demo") == ({"80", "90a"}, {"80"})
    assert not [name for name in tools.dynamic(project / "build/bin/demo", "NEEDED") if "cudart" in name]
    assert "no usable GPU" in project.gencuda("run", status=77).out


@pytest.mark.gpu
def test_auto_builds_for_this_gpu(project, gpu):
    done = project.example("saxpy").gencuda("run")
    assert f"{gpu} (auto: this machine's GPUs)" in done.err
    assert done.out == "saxpy: 1048576 values are right\n"


@pytest.mark.gpu
def test_an_older_arch_runs_only_through_forward_ptx(project, gpu):
    if gpu < 90:
        pytest.skip("needs a GPU that cannot run sm_80 code")
    assert "are right" in project.example("saxpy").gencuda("run", "--arches", "80").out
    assert "kernel launch failed: no kernel image" in project.gencuda("run", "--ptx", "none", status=1).err
