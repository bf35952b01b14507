import os
import shlex
import shutil

import pytest

from tests import tools

USER = "#include <maths/maths.h>\nint main(void) { return maths() + BASE; }\n"


@pytest.fixture(params=["static_library", "shared_library"])
def prefix(request, project, tmp_path):
    """Staged under DESTDIR, then moved, with the project gone."""
    project.write(
        {
            "gencuda.yaml": "name: numbers\nversion: 2.1.0\nsubprojects: ['*']\narches: 80",
            "maths/gencuda.yaml": f"""
                type: {request.param}
                sources: maths.cu
                deps: //helper
                include_roots: private
                public: {{include_roots: include, deps: //base}}
                install: true
            """,
            "maths/maths.cu": "#include <maths/maths.h>\nint helper(); __global__ void k() {}\n"
            "int maths() { delete new int; int v; return helper() + cudaRuntimeGetVersion(&v); }",
            "maths/include/maths/maths.h": '#include <base.h>\nint maths(void) asm("maths");',
            "maths/private/secret.h": "",
            "helper/gencuda.yaml": "type: shared_library\nsources: h.cpp\nsoversion: 3",
            "helper/h.cpp": "int helper() { return 5; }",
            "base/gencuda.yaml": """type: headers\npublic: {include_roots: ., defines: {TEXT: '"a; b"'}}""",
            "base/base.h": "#define BASE (int)sizeof(TEXT)",
        }
    ).gencuda("install", "--prefix", "/opt/numbers", env={"DESTDIR": str(tmp_path / "stage")})
    shutil.rmtree(project.root)
    project.root.mkdir()
    return (tmp_path / "stage/opt/numbers").rename(tmp_path / "prefix")


@pytest.mark.thorough
def test_cmake_and_pkg_config_link_the_installed_library(project, prefix):
    assert sorted(path.name for path in (prefix / "include").rglob("*.*")) == ["base.h", "maths.h"]
    assert os.readlink(prefix / "lib/libhelper.so") == "libhelper.so.3"
    project.write(
        {
            "user.c": USER,
            "CMakeLists.txt": """
                cmake_minimum_required(VERSION 3.18)
                project(user C)
                find_package(numbers 3 QUIET)
                if(numbers_FOUND)
                  message(FATAL_ERROR "version 2.1.0 was taken for 3")
                endif()
                find_package(numbers 2.0 REQUIRED)
                add_executable(user user.c)
                target_link_libraries(user numbers::maths)
            """,
        }
    )
    project.run(tools.need("cmake"), "-GNinja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    project.run(tools.need("cmake"), "--build", "out")
    project.run("out/user", status=10)

    search = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = shlex.split(project.run(tools.need("pkg-config"), "--cflags", "--libs", "maths >= 2.1", env=search).out)
    project.run("gcc", "user.c", *flags, f"-Wl,-rpath,{prefix}/lib")
    project.run("./a.out", status=10)


def test_an_installed_program_keeps_no_run_path_into_the_build(project, tmp_path):
    library = {"gencuda.yaml": "type: shared_library\nsources: a.c", "a.c": "int NAME(void) { return 2; }"}
    project.write({f"{name}/{file}": text.replace("NAME", name) for name in "xy" for file, text in library.items()})
    project.write({"main.c": "int x(), y(); int main() { return x() + y(); }"})
    project.manifest("subprojects: [x, y]\nsources: main.c\ndeps: [//x, //y]\ninstall: true")
    project.gencuda("install", "--prefix", tmp_path / "p")
    project.run("build/bin/demo", status=4)
    shutil.rmtree(project / "build")
    assert tools.dynamic(tmp_path / "p/bin/demo", "RUNPATH") == ["$ORIGIN/../lib"]
    project.run(tmp_path / "p/bin/demo", status=4)


def test_a_clash_is_found_before_anything_is_written(project, tmp_path):
    manifest = "name: $(n)\nmatrix: {n: [a, b]}\ntype: headers\npublic: {include_roots: $(n)}\ninstall: true"
    done = project.manifest(manifest, "a/x.h", "b/x.h").gencuda("install", "--prefix", tmp_path / "p", status=2)
    assert "a/x.h and b/x.h would both be installed as include/x.h" in done.err
    assert not (tmp_path / "p").exists()
