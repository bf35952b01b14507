"""Versions in a library's name, the standard that it needs, its installed headers, its tests, and what it embeds."""

import os
import shutil

import pytest

from tests import tools
from tests.exports.consumers import build_with_cmake, pkg_config


def test_a_full_version_beside_the_soname(project):
    manifest = """
        targets:
          k: {{type: shared_library, sources: k.c, library_version: {}, install: true}}
          app: {{sources: main.c, deps: k, install: true}}
    """
    project.write({"k.c": "int k(void) { return 0; }", "main.c": "int k(void);\nint main(void) { return k(); }"})
    project.manifest(manifest.format("1.10.0")).build()
    project.manifest(manifest.format("1.11.0")).make()
    project.gencuda("install", "--prefix", "p")
    for top in ("build", "p"):
        links = {file.name: file.is_symlink() and os.readlink(file) for file in (project / top).glob("lib/libk*")}
        assert links == {"libk.so": "libk.so.1", "libk.so.1": "libk.so.1.11.0", "libk.so.1.11.0": False}
        assert tools.dynamic(project / top / "lib/libk.so", "SONAME") == ["libk.so.1"]
        project.run(f"{top}/bin/app")


@pytest.mark.parametrize(
    ("needed", "own", "expected"),
    [("20", "17", "c++20"), ("14", "17", "c++17"), ("20", "gnu++98", "gnu++20"), ("17", "c++2a", "c++2a")],
)
def test_a_public_standard_is_a_lower_bound(project, needed, own, expected):
    targets = f"k: {{type: headers, public: {{std: {needed}}}}}, app: {{sources: [a.cpp, b.c], deps: k, std: {own}}}"
    project.manifest(f"targets: {{{targets}}}", "a.cpp", "b.c")
    assert f"-std={expected}" in project.flags("a.cpp")
    assert not any("-std" in flag for flag in project.flags("b.c"))


def test_the_standard_and_the_chosen_headers_are_installed(project):
    project.write(
        {"include/k/api.h": "template <class> concept any = true;", "a.cpp": "#include <k/api.h>\nint main() {}"}
    )
    project.manifest(
        """
        name: k
        type: headers
        install: true
        public: {include_roots: include, std: 20}
        install_headers: [include/k/api.h, extra/*.h]
        """,
        "include/k/private.h",
        "extra/more.h",
    ).gencuda("install", "--prefix", "p")
    prefix = project / "p"
    assert sorted(str(file.relative_to(prefix)) for file in prefix.rglob("*.h")) == [
        "include/k/api.h",
        "include/more.h",
    ]
    project.run("g++", "a.cpp", *pkg_config(project, prefix, "--cflags", "k"))
    build_with_cmake(project, prefix, "find_package(k)\nadd_executable(a ../a.cpp)\ntarget_link_libraries(a k::k)")


def test_one_executable_with_several_tests(project):
    project.write({"main.c": "int main(int n, char** v) { return n > 2; }"})
    project.manifest("{name: app, sources: main.c, test: [{name: small, args: [1]}, {args: [1, 2]}]}")
    out = project.gencuda("test", status=1).out
    assert "PASS app[small]" in out and "FAIL app[2]" in out and "1 passed, 1 failed" in out
    project.manifest("{name: app, sources: main.c, test: [{name: x}, {name: x}]}")
    assert "two tests of 'app' are named 'x'" in project.refusal()


def test_files_and_optix_ir_are_embedded(project):
    main = """
        #include <stdio.h>
        #include <read_me__txt.h>
        #include <rays.h>
        int main(void) { printf("%s %s %d", read_me__txt, read_me__txt_files[0].name, rays_optixir_size > 100); }
    """
    project.write({"read meé.txt": "one", "main.c": main, "rays.cu": 'extern "C" __global__ void __raygen__a() {}'})
    project.manifest(
        """
        arches: [80, 90]
        targets:
          rays: {type: optixir, sources: rays.cu}
          app: {sources: main.c, embed: [rays, "*.txt"]}
        """
    ).build()
    assert project.run("build/bin/app").out == "one read meé.txt 1"
    assert (project / "build/device/rays.optixir").read_bytes()[:4] == bytes.fromhex("ed434e7f")
    project.write({"read meé.txt": "two"}).make()
    assert project.run("build/bin/app").out.startswith("two")
    assert "would both give read_me__txt.h" in project.write({"read-me-.txt": ""}).refusal()


def test_a_toolchain_names_its_nasm(project):
    own = shutil.copy(tools.need("nasm"), project / "my-nasm")
    project.manifest("{type: objects, sources: a.asm, toolchain: t, toolchains: {t: {nasm: ./my-nasm}}}", "a.asm")
    assert next(iter(project.edges().values())).argv()[0].endswith(os.path.basename(own))
