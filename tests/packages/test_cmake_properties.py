"""Each property of a CMake package keeps its meaning, or the package is refused."""

import os
import re
import sys

import pytest

from gencuda.packages.cmake.properties import KNOWN, refused_among
from tests import tools
from tests.workspace import MAIN

START = """
    set(here "${CMAKE_CURRENT_LIST_DIR}")
    add_library(P::P INTERFACE IMPORTED)
    add_library(P::deep INTERFACE IMPORTED)
    target_link_libraries(P::P INTERFACE $<$<BOOL:1>:P::deep>)
"""


@pytest.fixture
def package(project, monkeypatch):
    """Writes the package P, with the newest CMake first on PATH."""
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(project / "p"))
    return lambda text: project.write({"p/PConfig.cmake": START + text})


def test_every_property_that_cmake_lists_is_known_or_refused_by_name(project, package):
    listing = tools.output(tools.need("cmake"), "--help-property-list")
    names = {re.sub("_<.*", "", name) for name in listing.split() if name.startswith(("INTERFACE_", "IMPORTED_"))}
    assert names - KNOWN == set(refused_among(listing))
    assert refused_among("INTERFACE_NEW\nIMPORTED_NEW_<CONFIG>\nIMPORTED_SONAME") == ["IMPORTED_NEW", "INTERFACE_NEW"]
    settable = sorted(name for name in names - KNOWN if not name.endswith("_SETS"))  # The others are read-only.
    package("".join(f"set_property(TARGET P::deep PROPERTY {name} x)\n" for name in settable))
    said = project.manifest("sources: a.c\npackages: P", "a.c").refusal("--cuda", "off")
    assert settable
    assert all(f"{name} of P::deep" in said for name in settable)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("target_sources(P::deep INTERFACE FILE_SET CXX_MODULES BASE_DIRS ${here} FILES ${here}/s.c)", "MODULE_SETS"),
        ("file(TOUCH ${CMAKE_BINARY_DIR}/g.c)\ntarget_sources(P::deep INTERFACE ${CMAKE_BINARY_DIR}/g.c)", "generate"),
        (
            "target_sources(P::deep INTERFACE ${here}/s.c)\nset_property(SOURCE ${here}/s.c PROPERTY COMPILE_FLAGS -w)",
            "INTERFACE_SOURCES with s.c, which has a language or settings of its own",
        ),
        (
            "add_library(own ${here}/s.c)\ntarget_link_libraries(P::deep INTERFACE own)",
            "own, which CMake would have to",
        ),
        ("target_compile_features(P::deep INTERFACE c_std_11)", "needs C11, by its INTERFACE_COMPILE_FEATURES"),
    ],
)
def test_what_cannot_be_carried_is_named(project, package, config, said):
    package(config).manifest("sources: a.c\nc_std: 99\npackages: P", "a.c", "p/s.c")
    assert said in project.refusal("--cuda", "off")


@pytest.mark.thorough
def test_sources_objects_headers_and_link_scripts_arrive(project, package):
    package(
        """
        add_library(P::objects OBJECT IMPORTED)
        set_target_properties(P::objects PROPERTIES IMPORTED_OBJECTS ${here}/hook.o)
        target_link_libraries(P::P INTERFACE $<TARGET_OBJECTS:P::objects>)
        target_sources(P::deep INTERFACE ${here}/s.c ${here}/first.h)
        target_precompile_headers(P::deep INTERFACE ${here}/first.h $<$<COMPILE_LANGUAGE:CXX>:<cstdio$<ANGLE-R>>)
        target_link_options(P::deep INTERFACE LINKER:--version-script=${here}/map)
        set_target_properties(P::deep PROPERTIES INTERFACE_LINK_DEPENDS ${here}/map IMPORTED_NO_SYSTEM ON
          INTERFACE_POSITION_INDEPENDENT_CODE ON INTERFACE_INCLUDE_DIRECTORIES ${here})
        target_compile_options(P::deep INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-std=gnu++20>)
        """
    ).write(
        {
            "p/hook.c": 'int puts(const char*); __attribute__((constructor)) static void hook(void) { puts("hook"); }',
            "p/s.c": "int shared; int value(void) { return FIRST + OWN + shared; }",
            "p/first.h": "#define FIRST 40",
            "p/map": "{ global: *; };",
            "lib.c": "int lib(void) { return 0; }",
            "main.cpp": 'extern "C" int value(), lib();\nint main() { printf("%d %ld", value()+lib(), __cplusplus); }',
        }
    )
    project.run("gcc", "-fPIC", "-c", "p/hook.c", "-o", "p/hook.o")
    project.manifest(
        """
        defines: OWN=2
        targets:
          lib: {type: shared_library, sources: lib.c, public: {packages: P}}
          app: {sources: main.cpp, deps: lib}
        """
    ).configure("--cuda", "off")
    project.make()
    assert project.run("build/bin/app").out == "hook\n42 202002"
    assert any(flag.startswith("-I") and flag.endswith("/p") for flag in project.flags("main.cpp"))
    project.write({"p/map": "{ global: lib; local: *; };"}).make()
    assert "value" not in tools.output("nm", "-D", project / "build/lib/liblib.so")


def test_an_object_library_is_linked_and_a_source_is_not_linked_twice(project, package):
    package(
        """
        add_library(P::objects OBJECT IMPORTED)
        set_target_properties(P::objects PROPERTIES IMPORTED_OBJECTS ${here}/o.o INTERFACE_SOURCES ${here}/s.c)
        """
    ).write({"p/o.c": "int from_object;", "p/s.c": "int from_source = 1;", "a.c": "", "main.cpp": MAIN})
    project.run("gcc", "-c", "p/o.c", "-o", "p/o.o")
    targets = "targets: {part: {type: objects, sources: a.c}, app: {sources: main.cpp, deps: part}}"
    project.manifest(f"packages: {{name: P, targets: 'P::objects'}}\n{targets}").configure("--cuda", "off")
    project.make()
    assert {"from_object", "from_source"} <= set(tools.output("nm", project / "build/bin/app").split())


def test_a_setting_follows_the_profile_and_one_that_asks_for_the_users_type_is_refused(project, package):
    setting = "set_property(TARGET P::P PROPERTY INTERFACE_COMPILE_DEFINITIONS %s)"
    package(setting % "MODE=$<IF:$<CONFIG:Debug>,1,2>").manifest("packages: P\nsources: a.c", "a.c")
    assert "-DMODE=1" in project.flags("a.c", cuda="off", profile="debug")
    assert "-DMODE=2" in project.flags("a.c", cuda="off")
    package(setting % "KIND=$<TARGET_PROPERTY:TYPE>")
    assert "depends on the type of the target" in project.refusal("--cuda", "off")
