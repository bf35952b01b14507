import pytest

from tests import tools

SOURCE = """
    __global__ void kernel(int* p) {
    #if __CUDA_ARCH__ == 900
      *p = LATER_ARCH;
    #endif
    }
    int main() {
    #ifndef __CUDA_ARCH__
      return HOST_ONLY;
    #endif
    }
"""


@pytest.mark.thorough
def test_ccache_hits_and_is_never_stale(project, monkeypatch, tmp_path):
    ccache = tools.need("ccache")
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CCACHE_NODEPEND", "1")
    monkeypatch.setenv("CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime")
    project.manifest("sources: a.cu\narches: [80, 90]\npipeline: staged", "a.cu")
    assert "the plain pipeline is used" in project.configure("--launcher", "ccache").err
    assert project.database()[0]["arguments"][0].endswith("nvcc")

    def built(host, device):
        project.write({"a.cu": SOURCE.replace("HOST_ONLY", str(host)).replace("LATER_ARCH", str(device))}).make()
        project.run("build/bin/demo", status=host)
        return tools.output(tools.need("cuobjdump"), "-ptx", project / "build/bin/demo")

    assert "1111" in built(1, 1111)
    assert "1111" in built(2, 1111)
    assert "2222" in built(2, 2222)
    assert "1111" in built(1, 1111)
    assert "direct_cache_hit\t1\n" in tools.output(ccache, "--print-stats")


@pytest.mark.parametrize(("version", "used"), [("0.4.2", False), ("0.11.0", True)])
def test_an_sccache_known_to_be_stale_is_kept_from_cuda(project, version, used):
    launcher = project.script("sccache", f"echo sccache {version}")
    done = project.manifest("sources: [a.cu, a.c]", "a.cu", "a.c").configure("--launcher", launcher)
    assert ("can return stale CUDA objects" not in done.err) == used
    edges = project.edges(launcher=launcher)
    assert [edges[f"obj/demo/{name}.o"].rule.as_run[0] == launcher for name in ("a.cu", "a.c")] == [used, True]
    assert ("--objdir-as-tempdir" in edges["obj/demo/a.cu.o"].rule.as_run) != used


@pytest.mark.slow
def test_sccache_is_kept_from_an_nvcc_that_it_fails_on(project):
    flags = ("--launcher", project.script("sccache", "echo sccache 0.16.0"), "--nvcc", tools.nvcc_of("13.5"))
    assert "known to fail on nvcc 13.5" in project.manifest("sources: a.cu", "a.cu").configure(*flags).err
    assert "/sccache" not in project.ninja("-t", "commands").out


def test_a_missing_launcher_is_named(project):
    assert "cannot find no-cache, the launcher" in project.manifest("sources: a.c", "a.c").refusal(
        "--launcher", "no-cache"
    )
