import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import gencuda
from tests import tools
from tests.workspace import MAIN


def test_importing_gencuda_imports_nothing_else():
    script = (
        "import sys, gencuda; print([name for name in sys.modules if name.startswith(('gencuda.', 'jinja', 'yaml'))])"
    )
    assert tools.output(sys.executable, "-c", script, cwd=tools.REPOSITORY) == "[]\n"
    assert all(getattr(gencuda, name) for name in gencuda.__all__)


def test_make_reports_failure_in_its_result_and_offers_no_stale_artifact(project):
    manifest = (
        "options: {b: false}\ninclude_roots: gone\ntargets: {a: {sources: a.c}, b: {sources: b.c, enabled: $(b)}}"
    )
    project.write({"gencuda.yaml": manifest, "a.c": MAIN, "b.c": MAIN})
    build = gencuda.configure(project.root, build_dir=project / "out", options={"b": True})
    assert "include root 'gone'" in build.warnings[0]
    assert build.make() == gencuda.BuildResult(True, "", {name: [project / f"out/bin/{name}"] for name in "ab"})

    project.write({"a.c": MAIN + "// edited", "b.c": "int main() { return nonsense; }"})
    result = build.make(["b", "a"])
    assert (result.ok, list(result.artifacts)) == (False, ["a"])
    assert "b.c:1:21: error" in result.diagnostics
    with pytest.raises(gencuda.UsageError, match="unknown target 'c'"):
        build.make("c")
    with pytest.raises(gencuda.ManifestError, match=r"gencuda\.yaml:1:1: error: unknown key"):
        gencuda.configure(project.manifest("sorces: a.c").root)


@pytest.fixture
def kernel(project, monkeypatch, tmp_path):
    project.write(
        {"k.cu": "#include <k.h>\n__global__ void k(int* p) { *p = BASE + TILE; }", "inc/k.h": "#define BASE 1000"}
    )
    monkeypatch.chdir(project.root)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    return lambda tile, **keys: gencuda.compile_bytes(
        ["k.cu"], **{"type": "ptx", "arches": 80, "include_roots": ["inc"], "defines": {"TILE": tile}} | keys
    )


@pytest.mark.thorough
def test_compile_bytes_from_many_threads_leaves_nothing_behind(project, kernel):
    with ThreadPoolExecutor(4) as pool:
        blobs = list(pool.map(kernel, range(4)))
    assert [f", {1000 + tile};".encode() in blob for tile, blob in enumerate(blobs)] == [True] * 4
    with pytest.raises(gencuda.BuildError, match='identifier "nonsense" is undefined'):
        kernel("nonsense")
    with pytest.raises(gencuda.UsageError, match="returns one file"):
        kernel(1, arches=[80, 86])
    assert not os.listdir(tempfile.tempdir)
    assert sorted(os.listdir()) == ["inc", "k.cu"]


@pytest.mark.thorough
def test_a_build_folder_is_shared_between_processes_and_never_stale(project, kernel):
    call = (
        "gencuda.compile_bytes('k.cu', type='ptx', arches=80, include_roots='inc', defines={'TILE': 5}, build_dir='c')"
    )
    command = (sys.executable, "-c", f"import gencuda; print({call})")
    with ThreadPoolExecutor(3) as pool:
        printed = set(
            pool.map(lambda _: project.run(*command, env={"PYTHONPATH": str(tools.REPOSITORY)}).out, range(3))
        )
    assert len(printed) == 1
    (log,) = (project / "c").rglob(".ninja_log")
    assert log.read_text().count(".ptx") == 1
    project.write({"inc/k.h": "#define BASE 2000"})
    assert ", 2005;" in project.run(*command, env={"PYTHONPATH": str(tools.REPOSITORY)}).out


def test_compile_bytes_takes_a_toolchain(project, kernel):
    project.write({"m.c": "const char* word = WORD;"}).script("cc", 'exec gcc -DWORD=\'"from mine"\' "$@"')
    assert b"from mine" in gencuda.compile_bytes("m.c", type="module", toolchain={"c": "./cc", "flags": {"c": "-I/x"}})
