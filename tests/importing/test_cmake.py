"""Imports projects with the real CMake, and builds and runs what comes of them."""

import hashlib
import os
import shutil
import tarfile
import textwrap
from xml.etree import ElementTree

import pytest

from gencuda.importing.draft import spelling
from gencuda.toolchain.nvcc import reading
from tests import tools
from tests.fetch.sources import Repository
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
    assert "not run: generated files; tests; installs" in said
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


@pytest.mark.thorough
def test_what_is_not_carried_is_listed_and_the_sources_stay_as_they_were(project):
    lists = """
        configure_file(version.h.in ${CMAKE_SOURCE_DIR}/made/version.h)
        file(WRITE ${CMAKE_SOURCE_DIR}/notes.txt "overwritten")
        add_executable(app main.cpp)
        target_include_directories(app PRIVATE made)
        add_custom_target(docs COMMAND doxygen)
        enable_testing()
        add_test(NAME fails COMMAND app)
        set_tests_properties(fails PROPERTIES REQUIRED_FILES x)
        set_target_properties(app PROPERTIES LINK_WHAT_YOU_USE ON OURS_ALONE ON)
        set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "env A=1")
    """
    main = '#include "version.h"\nint main() { return MINOR; }'
    files = {"version.h.in": "#define MINOR @PROJECT_VERSION_MINOR@\n", "notes.txt": "mine", "main.cpp": main}
    for listed in imported(project.write({"CMakeLists.txt": HOST + lists} | files), status=1):
        assert "the custom target docs" in listed
        assert "the test fails: gencuda has nothing like its REQUIRED_FILES" in listed
        assert "the property LINK_WHAT_YOU_USE" in listed and "OURS_ALONE" not in listed
        assert "app: only CMake runs the compiler through `env A=1`, for main.cpp" in listed
    project.build()
    project.run("build/bin/app", status=2)


@pytest.mark.thorough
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
    assert "only CMake links libpre.a before own" in said
    assert "its run path $ORIGIN/plugins" in said
    assert "folder: libexec" in text
    assert "link: [-ffast-math" in text


@pytest.mark.thorough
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


@pytest.mark.thorough
def test_nvcc_is_asked_what_a_command_means(project, monkeypatch):
    lists = """
        set(CMAKE_CUDA_ARCHITECTURES 80)
        add_executable(app main.cu)
        target_compile_options(app PRIVATE -DTILE=8,WIDE=1 -Xcompiler=-include,early.h)
        target_include_directories(app PRIVATE .)
        set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        target_link_options(app PRIVATE $<DEVICE_LINK:--maxrregcount=32>)
    """
    files = {"early.h": "#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1", "CMakeLists.txt": START.format("CUDA") + lists}
    project.write(files | {"main.cu": "int main(int n, char**) { return n > 1 ? cudaStreamSynchronize(0) : WIDE; }"})
    assert "device_link: [" in imported(project)[1]
    project.build()
    project.run("build/bin/app", status=1)
    assert "cudaStreamSynchronize_ptsz" in tools.output("nm", "-u", project / "build/obj/app/main.cu.o")

    # A misreading of CMake's command must not agree with itself.
    (project / "gencuda.yaml").unlink()
    monkeypatch.setattr(reading, "is_adjusted", lambda word: False)
    assert "only CMake includes early.h before cuda_runtime.h" in imported(project, status=1)[0]


@pytest.mark.thorough
def test_objects_keep_cmakes_order_whatever_makes_them(project):
    lists = """
        file(READ say.in template)
        foreach(first a b)
          foreach(second 1 2)
            string(REPLACE FIRST ${first} text "${template}")
            string(REPLACE SECOND ${second} text "${text}")
            file(WRITE ${CMAKE_BINARY_DIR}/${first}${second}.cpp "${text}")
            list(APPEND made ${CMAKE_BINARY_DIR}/${first}${second}.cpp)
          endforeach()
        endforeach()
        foreach(word p q r)
          file(WRITE ${CMAKE_BINARY_DIR}/${word}.cpp "int say(const char*); static int said = say(\\"${word}\\");")
          list(APPEND made ${CMAKE_BINARY_DIR}/${word}.cpp)
        endforeach()
        add_custom_target(stamp COMMAND cp ${CMAKE_SOURCE_DIR}/say.in stamp.cpp BYPRODUCTS stamp.cpp)
        add_library(part OBJECT o.cpp)
        add_executable(app z.cpp ${made} y.cpp stamp.cpp x.cpp $<TARGET_OBJECTS:part> main.cpp)
        set_source_files_properties(y.cpp PROPERTIES COMPILE_DEFINITIONS OWN)
    """
    say = 'int say(const char*);\nstatic int said = say("{}");\n'
    files = {f"{name}.cpp": say.format(name) for name in "oxyz"} | {"say.in": say.format("FIRSTSECOND")}
    main = (
        '#include <cstdio>\nint say(const char* word) { return printf("%s ", word); }\nint main() { puts(__FILE__); }'
    )
    text = imported(project.write(files | {"CMakeLists.txt": HOST + lists, "main.cpp": main}))[1]
    assert "replace: [{FIRST: [a, b]}, {SECOND: [1, 2]}]" in text
    project.run(tools.need("cmake"), "-GNinja", "-B", "../theirs")
    project.ninja("-C", "../theirs")
    assert project.gencuda("run", "app").out == project.run("../theirs/app").out


@pytest.mark.thorough
def test_debug_and_release_become_profiles_and_stamps_stay_live(project):
    lists = """
        execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE commit
                        OUTPUT_STRIP_TRAILING_WHITESPACE)
        string(TIMESTAMP today "%Y-%m-%d")
        add_subdirectory(third)
        add_library(k STATIC k.cpp $<$<CONFIG:Debug>:checks.cpp>)
        target_compile_options(k PUBLIC $<$<CONFIG:Release>:-DNDEBUG> $<$<CONFIG:Debug>:-DTRACE=2>)
        add_executable(app main.cpp)
        target_compile_definitions(app PRIVATE COMMIT="${commit}" DAY="${today}")
        target_link_libraries(app k)
    """
    files = {"third/CMakeLists.txt": "project(third VERSION 9.9.9)", "k.cpp": "", "checks.cpp": "", "main.cpp": MAIN}
    Repository(project.root).commit(files | {"CMakeLists.txt": HOST.replace("VERSION 1.2.3", "") + lists})
    said, text = imported(project, status=1)
    assert "3 of 3 compiles" in said and said.count("a value from") == 1 and "string(TIMESTAMP)" in said
    assert "$(git.commit)" in text and "9.9.9" not in text
    release, debug = (set(project.flags("main.cpp", profile=name)) for name in ("release", "debug"))
    assert {"-DNDEBUG", "-DTRACE=2"} & release == {"-DNDEBUG"} and {"-DNDEBUG", "-DTRACE=2"} & debug == {"-DTRACE=2"}
    assert "obj/k/checks.cpp.o" in project.edges(profile="debug").keys() - project.edges().keys()


@pytest.mark.thorough
def test_an_installed_library_looks_the_same_to_its_users(project):
    lists = """
        add_library(k SHARED k.cpp)
        set_target_properties(k PROPERTIES EXPORT_NAME core)
        target_include_directories(k PUBLIC $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/inc> $<INSTALL_INTERFACE:include/kit>)
        target_compile_definitions(k PUBLIC $<BUILD_INTERFACE:WHERE=1> $<INSTALL_INTERFACE:WHERE=0>)
        add_executable(tool user/main.cpp)
        target_link_libraries(tool k)
        install(TARGETS k EXPORT e DESTINATION lib64/kit)
        install(TARGETS tool DESTINATION libexec/kit)
        install(DIRECTORY inc/ DESTINATION include/kit FILES_MATCHING PATTERN *.h PATTERN private EXCLUDE)
        install(FILES notes.txt DESTINATION share/doc)
        install(EXPORT e NAMESPACE Acme:: FILE kitConfig.cmake DESTINATION share/kit)
    """
    user = "find_package(kit REQUIRED)\nadd_executable(user main.cpp)\ntarget_link_libraries(user Acme::core)"
    files = {"user/CMakeLists.txt": HOST + user, "user/main.cpp": '#include "k.h"\nint main() { return k() + WHERE; }'}
    files |= {"inc/k.h": "int k();", "k.cpp": "int k() { return 5; }", "CMakeLists.txt": HOST + lists}
    imported(project.write(files | dict.fromkeys(("inc/private/p.h", "inc/a/b.h", "inc/README", "notes.txt"), "")))
    project.gencuda("install", "--prefix", "../prefix")
    shutil.rmtree(project / "build")
    prefix = project.root.parent / "prefix"
    assert {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()} == {
        *("lib64/kit/libk.so", "libexec/kit/tool", "include/kit/k.h", "include/kit/a/b.h", "share/doc/notes.txt"),
        *("share/kit/kitConfig.cmake", "share/kit/kitConfigVersion.cmake", "lib/pkgconfig/k.pc"),
    }
    project.run(prefix / "libexec/kit/tool", status=6)
    project.run(tools.need("cmake"), "-GNinja", "-Suser", "-B../user", f"-DCMAKE_PREFIX_PATH={prefix}")
    project.ninja("-C", "../user")
    project.run("../user/user", status=5)


@pytest.mark.thorough
def test_tests_get_ctests_verdicts(project):
    lists = r"""
        enable_testing()
        find_package(GTest REQUIRED)
        include(GoogleTest)
        add_executable(cases cases.cpp)
        target_link_libraries(cases GTest::gtest_main)
        gtest_discover_tests(cases PROPERTIES LABELS unit)
        add_executable(sh sh.cpp)
        function(try name script)
          add_test(NAME ${name} COMMAND sh "${script}")
          set_tests_properties(${name} PROPERTIES LABELS shell ${ARGN})
        endfunction()
        try(expected "exit 1" WILL_FAIL ON)
        try(unexpected "exit 0" WILL_FAIL ON)
        try(crash "kill -SEGV $$" WILL_FAIL ON)
        try(matched "echo a{2} && exit 3" PASS_REGULAR_EXPRESSION "^a{2}")
        try(unmatched "echo a" PASS_REGULAR_EXPRESSION "a$")
        try(forbidden "echo NaN" FAIL_REGULAR_EXPRESSION "[Nn]a[Nn]")
        try(usual_skip "exit 77")
        try(own_skip "exit 4" SKIP_RETURN_CODE 4)
        try(off "exit 1" DISABLED ON)
        try(elsewhere "test -f sh.cpp" WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
        try(uses "test -f prepared" FIXTURES_REQUIRED data)
        try(prepares "sleep 0.1 && touch prepared" FIXTURES_SETUP data)
        add_test(NAME script COMMAND /bin/sh ${CMAKE_SOURCE_DIR}/run.sh $<TARGET_FILE:sh>)
        add_test(NAME alone COMMAND ${CMAKE_COMMAND} -E false)
    """
    cases = "#include <gtest/gtest.h>\nTEST(A, Good) {}\nTEST(A, Bad) { FAIL(); }\nTEST(B, Skips) { GTEST_SKIP(); }"
    shell = '#include <unistd.h>\nint main(int, char** v) { execl("/bin/sh", "sh", "-c", v[1], nullptr); }'
    files = {"cases.cpp": cases, "sh.cpp": shell, "run.sh": '"$1" true'}
    imported(project.write(files | {"CMakeLists.txt": HOST + textwrap.dedent(lists)}))
    project.run(tools.need("cmake"), "-GNinja", "-B", "../theirs")
    project.ninja("-C", "../theirs")
    project.run(tools.need("ctest"), "--test-dir", "../theirs", "--output-junit", project / "theirs.xml", status=8)
    project.gencuda("test", "--junit", "ours.xml", status=1)
    theirs, ours = (
        {
            case.get("name").removesuffix("]").rpartition("[")[2]: {part.tag for part in case} & {"failure", "skipped"}
            for case in ElementTree.parse(project / name).iter("testcase")
        }
        for name in ("theirs.xml", "ours.xml")
    )
    theirs["off"] = {"skipped"}  # CTest's file marks a disabled test by an attribute.
    assert ours == theirs and len(ours) == 17


@pytest.mark.thorough
def test_check_compares_the_edited_manifest_with_cmake_as_it_stands(project):
    lists = """
        add_executable(app main.cpp)
        target_compile_definitions(app PRIVATE SIZE=${SIZE})
        enable_testing()
        add_test(NAME first COMMAND app 1)
    """
    text = imported(project.write({"CMakeLists.txt": HOST + lists, "main.cpp": MAIN, "new.cpp": ""}), "-DSIZE=4")[1]

    def check(status):
        before = snapshot(project), (project / "gencuda.yaml").read_text()
        done = project.call("import", "cmake", "--check")
        assert done.status == status and before == (snapshot(project), (project / "gencuda.yaml").read_text()), done
        return done.out

    project.manifest(text.replace("defines: [SIZE=4]", "flags: {cxx: [-D, SIZE=4]}"))
    assert "1 of 1 compiles" in check(0)
    more = "add_library(other new.cpp)\nadd_test(NAME second COMMAND app)"
    project.write({"CMakeLists.txt": HOST + lists.replace("app 1", "app 2").replace("SIZE=", "WIDTH=") + more})
    said = check(1)
    for line in (
        "has -DWIDTH=4; only gencuda has -DSIZE=4",
        "the target other",
        "test second",
        "first differs in args",
    ):
        assert line in said
    project.manifest(text.replace("{arguments:", "{accepted: [WIDTH, target other, the test], arguments:"))
    check(0)


@pytest.mark.thorough
def test_a_depfile_a_packages_variant_and_repeats(project, tmp_path):
    lists = """
        set(Vee_STATIC ON)
        find_package(Vee REQUIRED PATHS ${CMAKE_SOURCE_DIR}/vee)
        add_custom_command(OUTPUT made.cpp COMMAND sh ${CMAKE_SOURCE_DIR}/make.sh ${CMAKE_SOURCE_DIR} DEPFILE made.d)
        add_library(made made.cpp)
        foreach(name one two three four five)
          add_executable(program_${name} ${name}.cpp)
          target_link_libraries(program_${name} made Vee::v dl rt)
          target_link_options(program_${name} PRIVATE -Wl,-z,now -Wl,-z,relro -Wl,--gc-sections)
        endforeach()
    """
    config = """
        add_library(Vee::v UNKNOWN IMPORTED)
        set(ending so)
        if(Vee_STATIC)
          set(ending a)
        endif()
        set_target_properties(Vee::v PROPERTIES IMPORTED_LOCATION ${CMAKE_CURRENT_LIST_DIR}/libv.${ending})
    """
    script = 'cp "$1/part" made.cpp && echo "made.cpp: $1/part" | sed "s/my c/my\\\\\\\\ c/" >made.d'
    files = {"vee/VeeConfig.cmake": config, "vee/libv.a": "!<arch>\n", "vee/libv.so": "", "make.sh": script}
    files |= {
        f"{name}.cpp": "int made();\nint main() { return made(); }" for name in ("one", "two", "three", "four", "five")
    }
    text = imported(project.write(files | {"CMakeLists.txt": HOST + lists, "part": "int made() { return 1; }"}))[1]
    assert text.count("gc-sections") == text.count("libv.a") == 1
    project.gencuda("run", "program_two", status=1)
    project.write({"part": "int made() { return 2; }"}).gencuda("run", "program_two", status=2)


@pytest.mark.thorough
def test_what_tests_and_installs_would_lose_is_listed_and_later_drift_is_named(project):
    lists = """
        set(DART_TESTING_TIMEOUT 7 CACHE STRING "")
        include(CTest)
        add_executable(one main.cpp)
        add_executable(two main.cpp)
        add_custom_command(OUTPUT w.h COMMAND cp d/w.txt ${CMAKE_BINARY_DIR}/w.h
                           WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/sub)
        add_custom_target(made ALL DEPENDS w.h)
        add_test(NAME first COMMAND one)
        set_tests_properties(first PROPERTIES ENVIRONMENT X=a ENVIRONMENT_MODIFICATION X=path_list_append:b)
        file(WRITE ${CMAKE_BINARY_DIR}/input.txt hi)
        install(PROGRAMS tool.sh DESTINATION bin)
        install(FILES d/w.txt DESTINATION share)
        install(TARGETS two COMPONENT dev EXCLUDE_FROM_ALL)
    """
    files = {"main.cpp": MAIN, "tool.sh": "", "d/w.txt": "outer", "sub/d/w.txt": "inner"}
    said, _ = imported(project.write(files | {"CMakeLists.txt": HOST + lists}), status=1)
    for words in ("input.txt", "permissions with which CMake installs tool.sh", "component dev"):
        assert words in said, said
    project.build()
    assert [path.read_text() for path in project.root.glob("build/gen/*/w.h")] == ["inner"]
    assert [(test.timeout, test.env) for target in project.resolve().targets for test in target.tests] == [
        (7, {"X": "a:b"})
    ]
    project.write(
        {"CMakeLists.txt": HOST + lists.replace("COMMAND one", "COMMAND two").replace("FILES d", "FILES sub/d")}
    )
    said = project.call("import", "cmake", "--check").out
    assert "first differs in program" in said and "share/w.txt differs in its source" in said
