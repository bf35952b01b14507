"""A cross build takes no file that was made for this machine."""

import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN

ARM = "toolchains: {arm: {cxx: aarch64-linux-gnu-g++, cpu: aarch64}}\ntoolchain: arm\narches: 87\n"


@pytest.fixture(autouse=True)
def cross_compiler():
    tools.need("aarch64-linux-gnu-g++")


def archive(project, path, prefix="", code="int f(void) { return 0; }"):
    project.write({f"{path}.c": code})
    project.run("sh", "-c", f"{prefix}gcc -c {path}.c -o {path}.o && {prefix}ar qc {path} {path}.o")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("sources: k.cu", "has no library 'cudart_static' for aarch64-linux-gnu"),
        ("sources: a.c\ncudart: none\nlibs: cuda::cupti", "has no library 'cupti' for aarch64-linux-gnu"),
        ("sources: a.c\npackages: {name: fmt, via: pkg-config}", "package 'fmt' was not found"),
        ("sources: a.c\npackages: own", "libown.a, which is made for this machine"),
        ("sources: a.c\npackages: Own", "libown.a, which is made for this machine"),
        ("sources: a.c\npackages: mpi", "set MPI_HOME"),
        ("sources: a.c\npackages: pybind11", "gencuda's Python is for this machine"),
        ("sources: a.c\nlibs: p/libown.a", "and p/libown.a for this machine"),
    ],
)
def test_this_machines_files_are_refused(project, monkeypatch, keys, said):
    archive(project, "p/libown.a")
    project.write(
        {
            "p/own.pc": "Name: own\nDescription: own\nVersion: 1\nLibs: -L${pcfiledir} -lown",
            "p/OwnConfig.cmake": "set(Own_LIBRARIES ${CMAKE_CURRENT_LIST_DIR}/libown.a)",
        }
    )
    for variable in ("PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH"):
        monkeypatch.setenv(variable, str(project / "p"))
    project.manifest(ARM + keys, "a.c", "k.cu")
    assert said in project.refusal(*(["--cuda", "off"] if "packages" in keys else []))


def test_a_cross_compiler_in_cxx_counts_too(project, monkeypatch):
    monkeypatch.setenv("CXX", "aarch64-linux-gnu-g++")
    assert "for aarch64-linux-gnu" in project.manifest("sources: k.cu\narches: 87", "k.cu").refusal()


def test_the_library_for_the_other_processor_is_chosen(project):
    archive(project, "here/libown.a")
    archive(project, "there/libown.a", "aarch64-linux-gnu-")
    project.write({"a.c": "int f(void); int main(void) { return f(); }"})
    project.manifest(ARM + "sources: a.c\nlibs: own\nlib_dirs: [here, there]").build()
    project.run(tools.need("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "build/bin/demo")


@pytest.mark.thorough
def test_the_device_link_works_with_a_runtime_from_wheels(project, monkeypatch):
    for name in ("cudart_static", "cudadevrt"):
        archive(project, f"site/nvidia/cu{tools.toolkit().major}/lib/lib{name}.a", "aarch64-linux-gnu-")
    monkeypatch.setenv("PYTHONPATH", str(project / "site"))
    project.write({"k.cu": f"#include <cuda/std/version>\n{KERNEL}", "main.cpp": MAIN})
    project.manifest(ARM + "sources: [k.cu, main.cpp]\nrdc: true")
    assert sum("site/nvidia" in word for word in project.edges()["bin/demo"].libs) == 2
    project.manifest(ARM + "type: static_library\nsources: k.cu\nrdc: true\ndevice_link: true")
    assert project.call("build", "-j1").status == 0
    assert "AArch64" in tools.output("readelf", "-h", project / "build/obj/demo/device-link.o")
