import pytest

from tests import tools


@pytest.fixture
def gxx15():
    return tools.extra("gxx15", "g++")


@pytest.mark.parametrize(("platform", "runtime"), [("a2a3sim", "chain"), ("a5sim", "waves")])
def test_simulated_kernels_give_right_results(project, gxx15, platform, runtime):
    assert tools.output(gxx15, "-dumpversion").startswith("15")
    options = (f"-Dgxx15={gxx15}", f"-Dplatform={platform}", f"-Druntime={runtime}")
    assert (
        f"768 values are right with the {runtime} runtime" in project.example("npu").gencuda("test", "-v", *options).out
    )
    (command,) = [entry["arguments"] for entry in project.database() if entry["file"].endswith("aic.cpp")]
    assert command[0] == gxx15
    assert {"-std=c++23", "-D__CPU_SIM", "-D__DAV_CUBE__"} <= set(command)
    assert [flag for flag in command if flag.startswith("-O")][-1] == "-O2"
    assert "Build ID" in tools.output("readelf", "-n", project / "build/lib/aic.so")


def test_a_planted_overflow_is_caught_under_a_sanitizer(project, gxx15):
    project.example("npu").gencuda("test", f"-Dgxx15={gxx15}", "--sanitize", "address")
    assert {entry["arguments"][0] for entry in project.database()} == {gxx15}
    project.write({"kernels/aiv.cpp": (project / "kernels/aiv.cpp").read_text().replace("i < tile", "i <= tile")})
    assert "AddressSanitizer: heap-buffer-overflow" in project.gencuda("test", status=1).out


@pytest.mark.parametrize(("platform", "family"), [("a2a3", "dav-c220"), ("a5", "dav-c310")])
def test_hardware_command_lines(project, monkeypatch, platform, family):
    """The vendor's compilers cannot be had here, so empty scripts stand where they would be."""
    project.example("npu").write({"../pto/include/pto/isa.h": ""})
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    assert "environment variable ASCEND_HOME_PATH is not set" in project.refusal(f"-Dplatform={platform}")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(project / "sdk"))
    monkeypatch.setenv("PTO_ISA_ROOT", str(project.root.parent / "pto"))
    assert "sdk/bin/ccec, the tool named by toolchain 'ccec'" in project.refusal(f"-Dplatform={platform}")
    ccec, hcc = (
        project.script(f"sdk/{name}", "") for name in ("bin/ccec", "tools/hcc/bin/aarch64-target-linux-gnu-g++")
    )

    edges = project.edges(options={"platform": platform}, sanitize="address")
    roots = ["-Iinclude", *(f"-I{project.root.parent}/pto/{name}" for name in ("include", "include/pto"))]
    for core, unit in (("aic", "cube"), ("aiv", "vec")):
        flags = f"-O3 -g -x cce -std=c++17 --cce-aicore-only --cce-aicore-arch={family}-{unit}".split()
        assert edges[f"obj/{core}/kernels/{core}.cpp.o"].argv()[:-7] == [ccec, *roots, *flags]
    assert edges["lib/orchestration.so"].argv()[:2] == [hcc, "-shared"]
    assert "bin/simulate" not in edges
    assert not [edge for edge in edges.values() if "-fsanitize=address" in edge.flags]
