import os

import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN

RICH = """
    set(Rich_VERSION 2.5)
    get_filename_component(top "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
    foreach(name first second)
      add_library(Rich::${name} STATIC IMPORTED)
      set_target_properties(Rich::${name} PROPERTIES IMPORTED_LOCATION "${top}/lib/lib${name}.a")
    endforeach()
    target_link_libraries(Rich::first INTERFACE $<LINK_ONLY:Rich::second> m)
    target_compile_definitions(Rich::second INTERFACE HIDDEN)
    add_library(Rich::Rich INTERFACE IMPORTED)
    target_link_libraries(Rich::Rich INTERFACE Rich::first)
    target_include_directories(Rich::Rich INTERFACE "${top}/include")
    target_compile_features(Rich::Rich INTERFACE cxx_std_20)
    target_compile_definitions(Rich::Rich INTERFACE "ALL=\\"a b\\"" $<$<COMPILE_LANGUAGE:CUDA>:ONLY_CUDA>)
    target_compile_options(Rich::Rich INTERFACE -Wall $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>
      $<$<COMPILE_LANGUAGE:C>:-fno-common> $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
    target_link_options(Rich::Rich INTERFACE $<HOST_LINK:LINKER:-z,now>
        "$<DEVICE_LINK:-Xnvlink=--suppress-stack-size-warning>")
    """
SMALL = "add_library(Small::Small INTERFACE IMPORTED)\ntarget_compile_definitions(Small::Small INTERFACE SMALL={})\n"


@pytest.fixture
def calls(project, monkeypatch):
    """Counts the runs of CMake since it was last asked. Packages go into `prefix`."""
    log = project.write({"tools/log": ""}) / "tools/log"
    project.script("tools/bin/cmake", f'[ "$1" = -S ] && echo >> "{log}"; exec "{tools.need("cmake")}" "$@"')
    monkeypatch.setenv("PATH", f"{project / 'tools/bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(project / "prefix"))

    def count():
        lines = len(log.read_text())
        log.write_text("")
        return lines

    return count


@pytest.mark.thorough
def test_all_that_a_package_asks_for_arrives(project, calls):
    project.write(
        {
            "prefix/lib/cmake/Rich/RichConfig.cmake": RICH,
            "prefix/include/rich.h": 'extern "C" int first();',
            "first.c": "int second(void); int first(void) { return second(); }",
            "second.c": "int second(void) { return 0; }",
            "main.cpp": "#include <rich.h>\nstatic_assert(sizeof ALL == 4);\nint main() { return first(); }",
            "a.c": "",
            "k.cu": KERNEL,
        }
    )
    for name in ("first", "second"):
        project.run("sh", "-c", f"gcc -c {name}.c && ar qc prefix/lib/lib{name}.a {name}.o")
    project.manifest("sources: [main.cpp, a.c, k.cu]\nrdc: true\narches: 80\npackages: {name: Rich, version: '>=2.1'}")
    project.build()
    project.run("build/bin/demo")
    assert calls() == 2
    watched = {"-std=c++20", "-DONLY_CUDA", "-DHIDDEN", "-Wall", "-fno-rtti", "-fno-common", "--extended-lambda"}
    assert watched & set(project.flags("main.cpp")) == {"-std=c++20", "-Wall", "-fno-rtti"}
    assert watched & set(project.flags("a.c")) == {"-Wall", "-fno-common"}
    assert watched & set(project.flags("k.cu")) == {"-std=c++20", "-DONLY_CUDA", "-Wall", "--extended-lambda"}
    edges = project.edges()
    assert "-Xnvlink=--suppress-stack-size-warning" in edges["obj/demo/device-link.o"].flags
    assert "NOW" in tools.output("readelf", "-d", project / "build/bin/demo")
    assert calls() == 0


@pytest.mark.thorough
def test_the_answer_is_kept_until_the_packages_files_change(project, calls):
    project.write(
        {"a.c": "#ifndef SMALL\n#define SMALL 0\n#endif\nint main(void) { return SMALL; }", "prefix/lib/a": ""}
    )
    project.manifest("sources: a.c\npackages: {name: Small, optional: true}")
    config = "prefix/lib/cmake/Small/SmallConfig.cmake"
    parts = 'file(GLOB parts "${CMAKE_CURRENT_LIST_DIR}/part-*")\n'
    parts += 'foreach(part IN LISTS parts)\ninclude("${part}")\nendforeach()'
    changes = [
        {},
        {config: SMALL.format(1)},
        {config: SMALL.format(2) + parts},
        {"prefix/lib/cmake/Small/part-a": "target_compile_definitions(Small::Small INTERFACE SMALL=3)"},
    ]
    project.configure("--cuda", "off")
    for expected, change in enumerate(changes):
        project.write(change).make()
        project.run("build/bin/demo", status=expected)
        assert calls() == 1
        project.configure("--cuda", "off")
        assert calls() == 0


@pytest.mark.thorough
def test_real_fmt_gtest_and_cccl(project):
    project.write(
        {
            "t.cpp": "#include <fmt/format.h>\n#include <gtest/gtest.h>\n"
            'TEST(a, b) { EXPECT_EQ(fmt::format("{}", 1), "1"); }',
            "k.cu": "#include <cuda/std/version>\nstatic_assert(CCCL_MAJOR_VERSION >= 2);\n",
        }
    )
    project.manifest(
        """
        sources: [t.cpp, k.cu]
        arches: 80
        packages:
          - {name: fmt, via: cmake, version: ">=8"}
          - {name: GTest, targets: "GTest::gtest_main"}
          - CCCL
        when: {if: {package: GTest}, defines: TESTED}
        """
    ).build()
    assert "[  PASSED  ] 1 test." in project.run("build/bin/demo").out
    assert {"-DTESTED", "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CUDA"} <= set(project.flags("k.cu"))
    assert "/usr/include" not in project.flags("t.cpp")


def test_components_old_style_variables_and_a_conda_prefix(project, monkeypatch):
    parts = "".join(SMALL.replace("Small::Small", f"Parts::{name}").replace("SMALL={}", name.upper()) for name in "ab")
    project.write(
        {
            "conda/share/cmake/Parts/PartsConfig.cmake": parts,
            "conda/share/old/old-config.cmake": "set(OLD_LIBRARIES dl)\nset(OLD_DEFINITIONS OLD)",
        }
    )
    monkeypatch.setenv("CONDA_PREFIX", str(project / "conda"))
    project.manifest("sources: a.c\npackages: [{name: Parts, components: b}, old]", "a.c")
    edges = project.edges(cuda="off")
    assert [flag for flag in edges["obj/demo/a.c.o"].flags if flag.startswith("-D")] == ["-DB", "-DOLD"]
    assert "-ldl" in edges["bin/demo"].libs


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("config", "entry", "said"),
    [
        ('message(FATAL_ERROR "needs a licence")', "Small", "needs a licence"),
        ("set(Small_FOUND FALSE)\nset(Small_NOT_FOUND_MESSAGE lacks-zlib)", "Small", "lacks-zlib"),
        (SMALL, "{name: Small, targets: 'Small::smal'}", "did you mean 'Small::Small'?"),
        ("add_library(a INTERFACE IMPORTED)\nadd_library(b INTERFACE IMPORTED)", "Small", "under `targets`: a, b"),
        ("", "'Small::Small'", "write {name: Small, targets: [Small::Small]}"),
        ("", "{name: Small, via: pkg-config, components: a}", "only a CMake package has 'components'"),
    ],
)
def test_a_package_that_cannot_be_used_says_why(project, calls, config, entry, said):
    project.write({"prefix/SmallConfig.cmake": config, "a.c": MAIN}).manifest(f"sources: a.c\npackages: {entry}")
    assert said in project.refusal("--cuda", "off")


def test_without_cmake_the_error_says_how_to_install_it(project, monkeypatch):
    (project / "bin").mkdir()
    (project / "bin/g++").symlink_to(tools.need("g++"))
    monkeypatch.setenv("PATH", str(project / "bin"))
    monkeypatch.setattr("sys.executable", str(project / "bin/python"))
    assert "pip install cmake" in project.manifest("sources: a.c\npackages: Small", "a.c").refusal()


def test_one_package_leaves_nothing_for_the_next_and_a_versioned_folder_is_noticed(project, monkeypatch):
    monkeypatch.setenv("CMAKE_PREFIX_PATH", f"{project / 'early'}:{project / 'prefix'}")
    leaky = 'set(LEAK 7 CACHE STRING "")\nadd_library(Leaky::Leaky INTERFACE IMPORTED)'
    project.write(
        {
            "prefix/share/Leaky/LeakyConfig.cmake": leaky,
            "prefix/share/Small/SmallConfig.cmake": SMALL.format("1${LEAK}"),
            "early/share/other": "",
        }
    )
    project.manifest("sources: a.c\npackages: [Leaky, Small]", "a.c").configure("--cuda", "off")
    assert "-DSMALL=1" in project.database()[0]["arguments"]
    project.write({"early/share/Small-8.0/cmake/SmallConfig.cmake": SMALL.format(8)}).configure("--cuda", "off")
    assert "-DSMALL=8" in project.database()[0]["arguments"]


def test_a_package_that_the_systems_hides_is_pointed_out(project, monkeypatch):
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(project / "prefix"))
    project.manifest("sources: a.c\npackages: fmt", "a.c", "prefix/lib/cmake/fmt/fmt-config.cmake")
    assert "write {name: fmt, via: cmake}" in project.configure().err
