import os

import pytest

from tests import tools
from tests.workspace import KERNEL


@pytest.fixture
def wrapper(project, monkeypatch):
    """Makes a toolkit folder whose nvcc is a script around the real one."""
    real = tools.toolkit().nvcc
    for name in ("CUDACXX", "CUDA_PATH", "CUDA_HOME"):
        monkeypatch.delenv(name, raising=False)
    project.manifest("sources: a.cu\narches: 80", "a.cu")
    return lambda name, first="": project.script(f"{name}/bin/nvcc", f'{first}\nexec "{real}" "$@"')


def test_the_order_of_search(project, wrapper, monkeypatch):
    def chosen(*flags):
        return project.configure(*flags).out.splitlines()[0]

    monkeypatch.setenv("PATH", f"{os.path.dirname(wrapper('path'))}:{os.environ['PATH']}")
    assert "/path/bin/nvcc" in chosen()
    for variable in ("CUDA_HOME", "CUDA_PATH", "CUDACXX"):
        nvcc = wrapper(variable)
        monkeypatch.setenv(variable, nvcc if variable == "CUDACXX" else str(project / variable))
        assert nvcc in chosen()
    assert wrapper("flag") in chosen("--nvcc", "flag/bin/nvcc")


def test_a_wrong_explicit_nvcc_is_an_error(project, wrapper, monkeypatch):
    assert "is not nvcc" in project.refusal("--nvcc", "true")
    monkeypatch.setenv("CUDA_HOME", "/no/such")
    assert "CUDA_HOME is '/no/such'" in project.refusal()


def test_a_lone_symlink_to_nvcc_works(project, wrapper):
    (project / "nvcc").symlink_to(f"{tools.toolkit().root}/bin/nvcc")
    project.write({"gencuda.yaml": "sources: a.cu\narches: 80\ntype: objects", "a.cu": KERNEL})
    assert project.build("--nvcc", "./nvcc") == {"a.cu.o"}


def test_an_old_toolkit_is_refused(project, wrapper):
    old = wrapper("old", '[ "$1" = --version ] && echo "Cuda compilation tools, release 11.8, V11.8.89" && exit')
    assert "is CUDA 11.8.89, and gencuda needs 12.0 or later" in project.refusal("--nvcc", old)


def test_an_unsupported_host_compiler_is_refused_unless_allowed(project, wrapper):
    future = project.script("g++-99", 'exec g++ -w -U__GNUC__ -D__GNUC__=99 "$@"')
    message = project.refusal("--host-compiler", future)
    assert "does not support gcc 99" in message
    assert "gcc versions later than" in message
    project.manifest("sources: a.cu\nflags: {cuda: -allow-unsupported-compiler}").configure("--host-compiler", future)


def test_a_missing_host_compiler_is_named(project, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-c++")
    assert "cannot find no-such-c++, the tool named by CXX" in project.manifest("sources: a.cc", "a.cc").refusal()


def test_a_project_without_cuda_never_looks_for_nvcc_but_checks_its_flags(project, monkeypatch):
    monkeypatch.setenv("CUDA_HOME", "/no/such")
    assert "Toolkit" not in project.manifest("sources: a.c", "a.c").configure().out
    assert "--nvcc is '/no/such'" in project.refusal("--nvcc", "/no/such")
    assert "not a GPU architecture" in project.refusal("--arches", "junk")


def test_nvcc_variables_become_arguments(project, wrapper, monkeypatch):
    host = project.script("my-g++", 'exec g++ "$@"')
    monkeypatch.setenv("NVCC_PREPEND_FLAGS", f"-ccbin='{host}' -DFIRST")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-DLAST")
    project.configure()
    arguments = project.database()[0]["arguments"]
    assert arguments[1:4] == ["-DFIRST", "-ccbin", host]
    assert arguments[-1] == "-DLAST"
