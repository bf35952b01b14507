import json

import pytest

from tests.workspace import MAIN

VALUES = [
    "1,2",
    "a b",
    '"quoted, with space"',
    "'c'",
    "$HOME ${HOME} $$",
    "`id`",
    r'"a\n\\ \" b"',
    "a;b|c&d>e",
    "f(x, y) * ~ ! é",
    "{{ 7 * 7 }} {% raw %}",
]
PRINTER = """
    #include <stdio.h>
    #define TEXT(...) #__VA_ARGS__
    #define SHOW(name) puts(TEXT(name));
    extern "C" void NAME() { SHOWN }
"""


def test_defines_and_host_flags_reach_nvcc_and_gcc_unchanged(project):
    shown = " ".join(f"SHOW({kind}{index})" for kind in "DF" for index in range(len(VALUES)))
    manifest = {
        "sources": ["a.cu", "a.cpp", "main.cpp"],
        "arches": 80,
        "defines": {f"D{index}": value for index, value in enumerate(VALUES)},
        "flags": {"host": [f"-DF{index}={value}" for index, value in enumerate(VALUES)]},
    }
    project.write(
        {
            "gencuda.yaml": json.dumps(manifest),
            "a.cu": PRINTER.replace("NAME", "cuda").replace("SHOWN", shown),
            "a.cpp": PRINTER.replace("NAME", "cxx").replace("SHOWN", shown),
            "main.cpp": 'extern "C" void cuda(), cxx(); int main() { cuda(); cxx(); }',
        }
    ).build()
    assert project.run("build/bin/demo").out.splitlines() == VALUES * 4


@pytest.mark.thorough
def test_awkward_folder_names(project, each_ninja):
    project.write(
        {
            "gencuda.yaml": 'sources: ["a, (b) #1/k:1.cu"]\ninclude_roots: ["in,c #2", plain]\narches: 80',
            "a, (b) #1/k:1.cu": '#include <one.h>\n#include "it\'s $.h"\n#line 7 "no/such.y"\n' + MAIN,
            "in,c #2/one.h": "",
            "plain/one.h": "#error the roots were reordered",
            "plain/it's $.h": "",
        }
    ).build()
    for header in ("in,c #2/one.h", "plain/it's $.h"):
        assert "k%3A1.cu.o" in project.write({header: "// edited"}).make()


def test_a_path_that_cannot_work_is_refused_by_its_character(project):
    assert "because of the character '$'" in project.manifest("sources: a$b.cu", "a$b.cu").refusal()
