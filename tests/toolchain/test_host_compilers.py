"""Which compiler gets C++, and which one nvcc gets."""

import os
import shutil

import pytest

from tests import tools


@pytest.fixture
def compiler(project, monkeypatch):
    """Puts a compiler first on PATH that claims to be the given version of gcc."""
    real = shutil.which("g++")
    for name in ("CUDAHOSTCXX", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{project / 'bin'}:{os.environ['PATH']}")
    project.manifest("sources: [a.cu, b.cpp]\narches: 80\nrdc: true", "a.cu", "b.cpp")

    def install(name, version=None):
        claim = f"-w -U__GNUC__ -D__GNUC__={version}" if version else ""
        return project.script(f"bin/{name}", f'exec {real} {claim} "$@"')

    return install


def chosen(project, **flags):
    """The compiler of C++, which must also link; and nvcc's, which must also serve the device link."""
    commands = {name: edge.argv() for name, edge in project.edges(**flags).items()}
    (for_nvcc,) = {argv[argv.index("-ccbin") + 1] for argv in commands.values() if "-ccbin" in argv}
    assert commands["bin/demo"][0] == commands["obj/demo/b.cpp.o"][0]
    return commands["bin/demo"][0], for_nvcc


@pytest.mark.parametrize(
    ("variable", "value"), [("CUDAHOSTCXX", "{}"), ("NVCC_CCBIN", "{}"), ("NVCC_PREPEND_FLAGS", "-ccbin '{}'")]
)
def test_cxx_compiles_and_links_while_another_serves_nvcc(project, compiler, monkeypatch, variable, value):
    new, old, flag = map(compiler, ("new-g++", "old-g++", "flag-g++"))
    monkeypatch.setenv(variable, value.format(old))
    assert chosen(project) == (old, old)
    monkeypatch.setenv("CXX", new)
    assert chosen(project) == (new, old)
    assert chosen(project, host_compiler=flag) == (flag, flag)


def test_only_nvcc_s_compiler_must_suit_the_toolkit(project, compiler, monkeypatch):
    future, old = compiler("future-g++", 99), compiler("old-g++")
    monkeypatch.setenv("CXX", future)
    monkeypatch.setenv("CUDAHOSTCXX", old)
    assert chosen(project) == (future, old)
    monkeypatch.setenv("CXX", old)
    monkeypatch.setenv("CUDAHOSTCXX", future)
    assert "does not support gcc 99" in project.refusal()


def test_the_latest_supported_compiler_replaces_an_unsupported_default(project, compiler):
    default, _, latest, _ = compiler("g++", 99), compiler("g++-98", 98), compiler("g++-50"), compiler("g++-49")
    project.script("bin/g++-60", "exit 1")
    assert chosen(project) == (default, latest)
    said = project.configure().err
    assert said.count("note: CUDA") == 1
    assert f"({default}), so nvcc uses gcc" in said
    assert f"({latest})" in said
    assert f"({latest})" in project.call("doctor").out


def test_a_named_compiler_is_never_replaced_and_the_hint_names_one_that_works(project, compiler, monkeypatch):
    future, supported = compiler("g++-99", 99), compiler("g++-50")
    assert f"pass --host-compiler {supported};" in project.refusal("--host-compiler", future)
    monkeypatch.setenv("CXX", future)
    assert f"set CUDAHOSTCXX={supported}," in project.refusal()


def test_a_machine_with_only_a_numbered_compiler(project, compiler, monkeypatch):
    monkeypatch.setenv("CUDACXX", tools.toolkit().nvcc)
    only = compiler("g++-13")
    for name in ("as", "ar"):
        (project / "bin" / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(project / "bin"))
    assert chosen(project) == (only, only)
    assert not project.notices
