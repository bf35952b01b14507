import pytest

from tests import tools


@pytest.mark.thorough
def test_jit_builds_without_a_gpu(project):
    project.example("jit").build("--arches", "80,90")
    assert tools.images(project / "build/device/collatz.fatbin") == ({"80", "90"}, set())
    assert (project / "build/device/collatz.fatbin").read_bytes() in (project / "build/bin/linked_ahead").read_bytes()
    assert b".extern .func" in (project / "build/bin/linked_at_run_time").read_bytes()


@pytest.mark.thorough
def test_transport_exports_a_c_interface(project):
    project.example("transport").build("--arches", "80")
    assert " T transport_tree_upload\n" in tools.output("nm", "-D", project / "build/lib/libtransport.so")
    project.run("gcc", "-fsyntax-only", "-x", "c", "include/transport/transport.h")


@pytest.mark.gpu
@pytest.mark.parametrize("example", ["jit", "transport"])
def test_their_tests_pass_on_a_gpu(project, example):
    assert project.example(example).gencuda("test").out.endswith("2 passed, 0 failed, 0 skipped\n")


@pytest.mark.gpu
def test_compute_sanitizer_finds_nothing_in_transport(project):
    project.example("transport").build("--profile", "profile")
    for tool in (("memcheck", "--leak-check", "full"), ("racecheck",), ("initcheck",)):
        for program in ("build/bin/matrix_test", "build/bin/tree_test"):
            done = project.run(tools.need("compute-sanitizer"), "--error-exitcode", "1", "--tool", *tool, program)
            assert "SUMMARY: 0 " in done.out


@pytest.mark.gpu
def test_transport_s_test_names_the_first_wrong_row_and_column(project):
    kernels = (project.example("transport") / "src/kernels.cu").read_text()
    project.write({"src/kernels.cu": kernels.replace("i % kept * stride]", "i % kept * stride] + (i == 2)")})
    assert "1 x 100, stride 1: row 0, column 2 is " in project.gencuda("run", "matrix_test", status=1).out
