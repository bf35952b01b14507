"""Imports projects with the real CMake, and builds and runs what comes of them."""

import hashlib
import os
import shutil
import tarfile

import pytest

from gencuda.importing.draft import spelling
from tests import tools
from tests.workspace import MAIN

START = "cmake_minimum_required(VERSION 3.24)\nproject(demo VERSION 1.2.3 LANGUAGES {})\n"
HOST = START.format("CXX")


@pytest.fixture(autouse=True)
def cmake():
    tools.need("cmake")


def snapshot(project):
    paths = (path for path in project.root.rglob("*") if path.name != "gencuda.yaml")
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def imported(project, *arguments, status=0):
    """What it printed, and the manifest."""
    before = snapshot(project)
    done = project.call("import", "cmake", "--", *arguments)
    assert done.status == status, done.out + done.err
    assert snapshot(project) == before
    text = (project / "gencuda.yaml").read_text()
    assert str(project.root) not in text
    assert "/gencuda-" not in text
    return done.out, text


@pytest.mark.thorough
def test_cuda_libraries_with_public_settings_rdc_and_device_files(project):
    lists = """
        set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
        set(CMAKE_CUDA_STANDARD 17)
        set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
        find_package(CUDAToolkit REQUIRED)
        add_library(field STATIC field/add.cu)
        target_include_directories(field PUBLIC field/include)
        target_compile_definitions(field PUBLIC "NAME=\\"a b\\"" PRIVATE INSIDE)
        target_compile_options(field PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math -Xptxas=-O2>)
        add_executable(app main.cpp kernel.cpp)
        set_source_files_properties(kernel.cpp PROPERTIES LANGUAGE CUDA)
        target_link_libraries(app PRIVATE field CUDA::cudart_static)
        add_library(shader OBJECT shader.cu)
        set_target_properties(shader PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 80-virtual
                              CUDA_SEPARABLE_COMPILATION OFF)
    """
    project.write(
        {
            "CMakeLists.txt": START.format("CXX CUDA") + lists,
            "field/include/add.cuh": "__device__ int add(int, int);",
            "field/add.cu": "#ifdef INSIDE\n__device__ int add(int a, int b) { return a + b; }\n#endif",
            "kernel.cpp": '#include "add.cuh"\n__global__ void k(int* p) { *p = add(*p, 1); }',
            "main.cpp": "#include <cuda.h>\n#include <stdio.h>\n#ifndef INSIDE\nint main() { puts(NAME); }\n#endif",
            "shader.cu": "__global__ void shade() {}",
        }
    )
    said, text = imported(project)
    assert "4 of 4 compiles and 2 of 2 links agree" in said
    assert "--use_fast_math" in text
    assert "-O3" not in text
    project.build()
    assert project.run("build/bin/app").out == "a b\n"
    assert tools.images(project / "build/bin/app")[0] == {"80", "90"}
    assert "shade" in (project / "build/device/shader.compute_80.ptx").read_text()


def test_config_headers_commands_tests_and_installs(project):
    lists = """
        set(SIZE 7)
        set(FAST ON)
        configure_file(config.h.in include/config.h)
        add_executable(maker maker.cpp)
        add_custom_command(OUTPUT table.cpp COMMAND maker > table.cpp DEPENDS maker)
        add_library(core SHARED src/a.cpp src/b.cpp ${CMAKE_BINARY_DIR}/table.cpp)
        target_include_directories(core PUBLIC include ${CMAKE_BINARY_DIR}/include)
        set_target_properties(core PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
        add_executable(check check.cpp)
        target_link_libraries(check core)
        add_custom_command(TARGET check POST_BUILD
                           COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/input.txt $<TARGET_FILE_DIR:check>)
        add_executable(rarely EXCLUDE_FROM_ALL maker.cpp)
        enable_testing()
        add_test(NAME sum COMMAND check 12)
        set_tests_properties(sum PROPERTIES ENVIRONMENT MODE=quick)
        install(TARGETS core)
        install(FILES include/core.h DESTINATION include)
    """
    check = """
        #include <cstdio>
        #include <cstdlib>
        #include "config.h"
        #include "core.h"
        int main(int, char** words) {
          return !(table() + SIZE * FAST == atoi(words[1]) && getenv("MODE") && fopen("input.txt", "r"));
        }
    """
    project.write(
        {
            "CMakeLists.txt": HOST + lists,
            "config.h.in": "#define SIZE @SIZE@\n#cmakedefine01 FAST\n#cmakedefine SLOW\n",
            "maker.cpp": '#include <cstdio>\nint main() { puts("int table() { return 5; }"); }',
            "include/core.h": "int table();",
            "check.cpp": check,
        }
        | dict.fromkeys(("src/a.cpp", "src/b.cpp", "input.txt"), "")
    )
    said, text = imported(project)
    assert "6 of 6 compiles and 4 of 4 links agree" in said
    assert "not compared: generated files; tests; installs" in said
    assert "src/*.cpp" in text
    project.gencuda("test")
    assert not (project / "build/bin/rarely").exists()
    project.gencuda("install", "--prefix", "prefix")
    assert tools.dynamic(project / "prefix/lib/libcore.so.1.2.3", "SONAME") == ["libcore.so.1"]
    assert (project / "prefix/include/core.h").exists()


@pytest.mark.thorough
def test_link_order_packages_and_fetched_sources(project, tmp_path):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny/tiny.h").write_text("#define TINY 3\n")
    with tarfile.open(archive := tmp_path / "tiny.tar.gz", "w:gz") as file:
        file.add(tmp_path / "tiny", "tiny")
    lists = f"""
        include(FetchContent)
        FetchContent_Declare(tiny URL file://{archive} URL_HASH
                             SHA256={hashlib.sha256(archive.read_bytes()).hexdigest()})
        FetchContent_MakeAvailable(tiny)
        find_package(fmt REQUIRED)
        find_package(Threads REQUIRED)
        add_library(first STATIC first.cpp)
        add_library(second STATIC second.cpp)
        add_executable(app main.cpp)
        target_include_directories(app PRIVATE ${{tiny_SOURCE_DIR}})
        target_link_libraries(app second first fmt::fmt Threads::Threads)
    """
    main = '#include <fmt/core.h>\n#include "tiny.h"\nint which();\nint main() { fmt::print("{} {}", which(), TINY); }'
    files = {"first.cpp": "int which() { return 1; }", "second.cpp": "int which() { return 2; }", "main.cpp": main}
    if not os.path.isdir("/usr/include/fmt"):
        tools.missing("fmt")
    said, text = imported(project.write({"CMakeLists.txt": HOST + lists} | files))
    assert "3 of 3 compiles and 3 of 3 links agree" in said
    assert "name: fmt" in text
    assert "$(fetch.tiny)" in text
    assert project.gencuda("run").out.endswith("2 3")


def test_what_is_not_carried_is_listed_and_the_sources_stay_as_they_were(project):
    lists = """
        configure_file(version.h.in ${CMAKE_SOURCE_DIR}/made/version.h)
        file(WRITE ${CMAKE_SOURCE_DIR}/notes.txt "overwritten")
        add_executable(app main.cpp)
        target_include_directories(app PRIVATE made)
        add_custom_target(docs COMMAND doxygen)
        enable_testing()
        add_test(NAME fails COMMAND app)
        set_tests_properties(fails PROPERTIES WILL_FAIL ON)
    """
    main = '#include "version.h"\nint main() { return MINOR; }'
    files = {"version.h.in": "#define MINOR @PROJECT_VERSION_MINOR@\n", "notes.txt": "mine", "main.cpp": main}
    for listed in imported(project.write({"CMakeLists.txt": HOST + lists} | files), status=1):
        assert "the custom target docs" in listed
        assert "the test fails: gencuda has nothing like its WILL_FAIL" in listed
    project.build()
    project.run("build/bin/app", status=2)


def test_what_would_change_a_program_is_carried_or_listed(project):
    lists = """
        configure_file(v.h.in gen/v.h)
        add_library(own STATIC own.cpp)
        add_executable(app main.cpp)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR}/gen fallback)
        target_link_libraries(app ${CMAKE_SOURCE_DIR}/libpre.a own)
        target_link_options(app PRIVATE -ffast-math)
        set_target_properties(app PROPERTIES BUILD_RPATH $ORIGIN/plugins)
        install(TARGETS app DESTINATION libexec)
    """
    files = dict.fromkeys(("v.h.in", "fallback/v.h", "own.cpp"), "") | {"libpre.a": "!<arch>\n"}
    project.write({"CMakeLists.txt": HOST + lists, "main.cpp": '#include "v.h"\n' + MAIN} | files)
    said, text = imported(project, status=1)
    assert "gencuda finds fallback/v.h" in said
    assert "only CMake links libpre.a, own in that order" in said
    assert "its run path $ORIGIN/plugins" in said
    assert "installed in libexec" in said
    assert "link: [-ffast-math" in text


def test_programs_of_several_folders_share_equal_data(project):
    files = {"CMakeLists.txt": HOST + "add_subdirectory(a)\nadd_subdirectory(b)"}
    for name in "ab":
        lists = f"add_executable({name} main.cpp)\nfile(COPY same.txt own.txt DESTINATION .)"
        files |= {f"{name}/CMakeLists.txt": lists, f"{name}/main.cpp": MAIN}
        files |= {f"{name}/same.txt": "same", f"{name}/own.txt": name}
    said, text = imported(project.write(files), status=1)
    assert "2 of 2 compiles" in said
    assert "b: its data b/own.txt, since another program" in said
    assert text.count("a/same.txt") == 2


def test_the_check_notices_a_setting_that_the_draft_loses(project, monkeypatch):
    add = spelling.add
    monkeypatch.setattr(spelling, "add", lambda keys, path, items: add(keys, path, set(items) - {"LOST"}))
    lists = "add_executable(app main.cpp)\ntarget_compile_definitions(app PRIVATE KEPT LOST)"
    said, text = imported(project.write({"CMakeLists.txt": HOST + lists, "main.cpp": MAIN}), status=1)
    assert "0 of 1 compiles" in said
    assert "# - app: only CMake has -DLOST, for main.cpp" in text


def test_refusals_write_nothing(project):
    lists = 'message(WARNING noise)\nmessage(FATAL_ERROR "no ${WHAT}")'
    project.write({"CMakeLists.txt": START.format("NONE") + lists})
    done = project.call("import", "cmake", "--", "-DWHAT=luck")
    assert (done.status, "no luck" in done.err, "Warning" in done.err) == (2, True, False)
    assert "chooses its folders" in project.call("import", "cmake", "--", "-Bout").err
    assert os.listdir(project.root) == ["CMakeLists.txt"]
    assert "already has a manifest" in project.manifest("mine").call("import", "cmake").err
    assert (project / "gencuda.yaml").read_text() == "mine"
    shutil.rmtree(project.root)
    assert "no CMakeLists.txt" in project.write({"a.c": ""}).call("import", "cmake").err


@pytest.mark.thorough
def test_the_old_findcuda_module(project):
    lists = """
        find_package(CUDA REQUIRED)
        set(CUDA_NVCC_FLAGS -arch=sm_80 -DOLD=4)
        set(CUDA_SEPARABLE_COMPILATION ON)
        cuda_add_executable(app main.cu)
    """
    project.write({"CMakeLists.txt": HOST + lists, "main.cu": "__global__ void k() {}\nint main() { return OLD; }"})
    assert "1 of 1 compiles and 1 of 1 links agree" in imported(project)[0]
    project.build()
    project.run("build/bin/app", status=4)
