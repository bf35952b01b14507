"""Changes that Ninja cannot see unaided."""

import os
import shutil
import sys

import pytest

from tests import tools

RETURNS_N = "int main(void) { return N; }"
OLD = (1e9, 1e9)


def replace_with_older(project, name, make):
    make(".new")
    os.utime(project / ".new", OLD)
    (project / ".new").replace(project / name)


def test_a_compiler_replaced_in_place_by_an_older_file(project, each_ninja):
    project.write({"gencuda.yaml": "sources: a.cpp", "a.cpp": RETURNS_N})
    project.build("--host-compiler", project.script("tools/g++", 'exec g++ -DN=1 "$@"'))
    replace_with_older(project, "tools/g++", lambda name: project.script(name, 'exec g++ -DN=2 "$@"'))
    project.make()
    project.run("build/bin/demo", status=2)


def test_a_prebuilt_library_replaced_by_an_older_one(project, each_ninja):
    def archive(number):
        project.write({"../v.c": f"int v = {number};"}).run("gcc", "-c", "../v.c", "-o", "../v.o")
        return lambda name: project.run("ar", "qc", name, "../v.o")

    project.write(
        {"gencuda.yaml": "sources: a.c\nlibs: v\nlib_dirs: vendor", "a.c": "extern int v;\n#define N v\n" + RETURNS_N}
    )
    (project / "vendor").mkdir()
    archive(1)("vendor/libv.a")
    project.build()
    replace_with_older(project, "vendor/libv.a", archive(2))
    assert project.make() == {"demo"}
    project.run("build/bin/demo", status=2)


@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_variables_that_compilers_read_count_only_as_recorded(project, pipeline):
    source = "#if __has_include(<n.h>)\n#error CPATH got through\n#endif\n#ifndef N\n#define N 1\n#endif\n" + RETURNS_N
    project.write(
        {"gencuda.yaml": f"sources: a.cu\narches: 80\npipeline: {pipeline}", "a.cu": source, "x/n.h": ""}
    ).configure()
    project.make(env={"NVCC_APPEND_FLAGS": "-DN=2", "NVCC_CCBIN": "false", "INCLUDES": "-DN=3", "CPATH": "x"})
    project.run("build/bin/demo", status=1)
    project.gencuda("run", env={"NVCC_APPEND_FLAGS": "-DN=4"}, status=4)


@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_a_new_header_that_hides_another_even_the_system_s(project, each_ninja, pipeline):
    manifest = f"sources: src/a.cu\narches: [80, 86]\ninclude_roots: [one, two]\npipeline: {pipeline}"
    source = '#include <sysexits.h>\n#include <deep/n.h>\n#line 1 "gone.y"\nint main() { return N + EX_OK; }'
    project.write(
        {"gencuda.yaml": manifest, "src/a.cu": source, "one/deep/.keep": "", "two/deep/n.h": "#define N 1"}
    ).build()
    assert not project.write({"one/unrelated.h": ""}).make()
    project.write({"one/deep/n.h": "#define N 2", "two/sysexits.h": "#define EX_OK 10"}).make()
    project.run("build/bin/demo", status=12)


def test_an_edit_made_while_configure_runs(project, each_ninja):
    project.write({"gencuda.yaml": "sources: a.cpp\ndefines: N=1\npackages: openmp", "a.cpp": RETURNS_N, "../edit": ""})
    edit = f'[ -e ../edit ] && rm ../edit && sed -i s/N=1/N=2/ "{project.root}/gencuda.yaml"\nexec g++ "$@"'
    project.build("--host-compiler", project.script("../g++", edit))
    project.run("build/bin/demo", status=2)


def test_gencuda_itself_upgraded(project, tmp_path):
    for name in ("gencuda", "templates"):
        shutil.copytree(tools.REPOSITORY / name, tmp_path / "copy" / name, ignore=shutil.ignore_patterns("__pycache__"))
    project.write({"gencuda.yaml": "sources: a.c\ndefines: N=1", "a.c": RETURNS_N})
    project.run(sys.executable, tmp_path / "copy/gencuda", "configure")
    project.make()
    profiles = tmp_path / "copy/gencuda/resolve/profiles.py"
    project.write({str(profiles): profiles.read_text().replace("-O3", "-O2")})
    assert project.make() == {"a.c.o", "demo"}
    assert "-O2" in project.database()[0]["arguments"]


def test_a_project_folder_moved(project, each_ninja):
    source = "#include <stdio.h>\nint main(void) { puts(HERE); }"
    project.write(
        {"gencuda.yaml": """sources: [b.c, {files: a.c, defines: 'HERE="$(dir)"'}]""", "a.c": source, "b.c": ""}
    ).build()
    project.root = project.root.rename(project.root.with_name("demo2")).rename(project.root.parent.parent / "demo")
    assert project.make() == {"a.c.o", "demo"}
    assert project.run("build/bin/demo").out == f"{project.root}\n"
    assert project.database()[0]["directory"] == str(project.root)


@pytest.mark.parametrize(
    ("name", "refused"), [("it's $HOME, #1 & co", ""), ("a`touch owned`", "`"), ("a$(touch owned)", "$(")]
)
def test_an_awkward_checkout_name_works_or_is_refused_by_its_character(project, name, refused):
    project.root = project.root.parent / name
    project.write({"gencuda.yaml": "name: a\nsources: ['*.cu']\ndefines: N=0\narches: 80", "a.cu": RETURNS_N})
    if refused:
        assert f"because of the {refused!r} in its path" in project.refusal()
    else:
        project.build()
        assert project.write({"b.cu": ""}).make() == {"b.cu.o", "a"}


def test_a_redirected_link_and_a_variable_first_needed_later(project, each_ninja):
    files = {"one.h": "#define N 1", "two.h": "#define N 2", "a.cpp": '#include "n.h"\n' + RETURNS_N}
    project.write(files | {"gencuda.yaml": "sources: ['*.c*']"}).run("ln", "-s", "one.h", "n.h")
    project.gencuda("configure", env={"CC": project.script("tools/cc", 'exec gcc "$@"')})
    project.make()
    project.write({"b.c": ""}).run("ln", "-sfn", "two.h", "n.h")
    project.make()
    project.run("build/bin/demo", status=2)
    assert project.database()[1]["arguments"][0] == str(project / "tools/cc")
