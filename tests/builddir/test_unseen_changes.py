"""Changes that Ninja cannot see unaided."""

import os
import shutil
import sys
import time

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


@pytest.mark.thorough
@pytest.mark.parametrize("how", ["libs: v\nlib_dirs: vendor", "libs: v", "packages: v"])
def test_a_prebuilt_library_replaced_by_an_older_one(project, each_ninja, monkeypatch, how):
    """LIBRARY_PATH makes `vendor` one of the linker's default folders."""
    monkeypatch.setenv("LIBRARY_PATH", "" if "lib_dirs" in how else str(project / "vendor"))
    monkeypatch.setenv("PKG_CONFIG_PATH", str(project.root))
    project.write({"v.pc": "Name: v\nDescription: v\nVersion: 1\nLibs: -lv"})

    def archive(number):
        project.write({"../v.c": f"int v = {number};"}).run("gcc", "-c", "../v.c", "-o", "../v.o")
        return lambda name: project.run("ar", "qc", name, "../v.o")

    project.write({"gencuda.yaml": f"sources: a.c\n{how}", "a.c": "extern int v;\n#define N v\n" + RETURNS_N})
    (project / "vendor").mkdir()
    archive(1)("vendor/libv.a")
    project.build()
    replace_with_older(project, "vendor/libv.a", archive(2))
    assert project.make() == {"demo"}
    project.run("build/bin/demo", status=2)


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_variables_that_compilers_read_count_only_as_recorded(project, pipeline):
    source = "#if __has_include(<n.h>)\n#error CPATH got through\n#endif\n#ifndef N\n#define N 1\n#endif\n" + RETURNS_N
    project.write(
        {"gencuda.yaml": f"sources: a.cu\narches: 80\npipeline: {pipeline}", "a.cu": source, "x/n.h": ""}
    ).configure()
    project.make(env={"NVCC_APPEND_FLAGS": "-DN=2", "NVCC_CCBIN": "false", "INCLUDES": "-DN=3", "CPATH": "x"})
    project.run("build/bin/demo", status=1)
    project.gencuda("run", env={"NVCC_APPEND_FLAGS": "-DN=4"}, status=4)


@pytest.mark.thorough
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
    profiles = tmp_path / "copy/gencuda/resolve/settings/profiles.py"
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


@pytest.mark.thorough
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


def test_older_files_moved_over_a_generator_s_input_and_over_data(project, each_ninja):
    project.write(
        {
            "gencuda.yaml": """
                targets:
                  n: {type: generated, command: [sed, -n, 1w $(out), in/n.txt], outputs: n.h}
                  app: {sources: a.c, deps: n, data: assets/.config}
            """,
            "a.c": '#include "n.h"\n' + RETURNS_N,
            "in/n.txt": "#define N 1\n",
            "assets/.config": "one",
        }
    ).build()
    # Newer than the output, which the next run leaves as it is, and older than that run.
    project.write({"../backup": "#define N 2\n"})
    assert project.write({"in/n.txt": "#define N 1\nignored"}).make() == {"n.h"}
    project.write({}).run("mv", "../backup", "in/n.txt")
    replace_with_older(project, "assets/.config", lambda name: project.write({name: "two"}))
    project.make()
    project.run("build/bin/app", status=2)
    assert (project / "build/bin/.config").read_text() == "two"


@pytest.mark.thorough
def test_a_backup_restored_over_a_header_that_was_since_touched(project, each_ninja):
    """The stages that found nothing to do kept their outputs' times, which are older than the backup's."""
    manifest = "sources: a.cu\narches: [80, 86]\npipeline: staged"
    project.write({"gencuda.yaml": manifest, "a.cu": '#include "n.h"\n' + RETURNS_N, "n.h": "#define N 1"}).build()
    project.write({"../backup": "#define N 2"}).write({"n.h": "#define N 1"}).make()
    project.write({}).run("mv", "../backup", "n.h")
    project.make()
    project.run("build/bin/demo", status=2)


@pytest.mark.thorough
@pytest.mark.parametrize("source", ["a.c", "a.cu"])
def test_a_new_answer_to_has_include(project, source):
    probe = "#if __has_include(<deep/extra.h>)\n#define N 2\n#else\n#define N 1\n#endif"
    manifest = f"sources: [{source}, b.c]\ninclude_roots: include\narches: 80\npipeline: staged"
    files = {source: '#include "n.h"\n' + RETURNS_N, "b.c": "", "include/n.h": probe, "include/deep/.keep": ""}
    project.write(files | {"gencuda.yaml": manifest}).build()
    assert project.write({"include/deep/extra.h": ""}).make() == {f"{source}.o", "demo"}
    project.run("build/bin/demo", status=2)
    (project / "include/deep/extra.h").unlink()
    project.make()
    project.run("build/bin/demo", status=1)


@pytest.mark.parametrize("source", ["n.s", "n.S"])
def test_files_that_the_assembler_reads(project, each_ninja, source):
    project.write(
        {
            "gencuda.yaml": f"sources: [a.c, {source}]\ninclude_roots: in",
            "a.c": "extern char n[];\n#define N n[0] + n[1]\n" + RETURNS_N,
            source: '.data\n.globl n\nn: .incbin "a b.bin"\n.include "more.inc"\n.section .note.GNU-stack\n',
            "in/a b.bin": b"\1",
            "in/more.inc": ".byte 10\n",
        }
    ).build()
    for change, status in (({"in/a b.bin": b"\2"}, 12), ({"in/more.inc": ".byte 20\n"}, 22)):
        assert project.write(change).make() == {f"{source}.o", "demo"}
        project.run("build/bin/demo", status=status)


@pytest.mark.parametrize("header", ["it's & co.h", "back\\slash.h", "link/../n.h"])
def test_a_c_header_that_ninja_cannot_name(project, each_ninja, header):
    project.write({"gencuda.yaml": "sources: a.c", "a.c": f'#include "{header}"\n' + RETURNS_N, "x/y/.keep": ""})
    (project.write({"n.h": "#error this is where Ninja would look"}) / "link").symlink_to("x/y")
    project.write({header: "#define N 1"}).build()
    assert project.write({header: "#define N 2"}).make() == {"a.c.o", "demo"}
    project.run("build/bin/demo", status=2)


def test_a_new_root_manifest_in_the_checkout(project, each_ninja):
    project.write(
        {"gencuda.yaml": "sources: a.c", "a.c": "#ifndef N\n#define N 1\n#endif\n" + RETURNS_N, "../.git": ""}
    )
    project.build()
    project.write({"../gencuda.yaml": "subprojects: demo\ndefines: N=2"}).make()
    project.run("build/demo/bin/demo", status=2)


def test_a_copy_of_a_configured_project_leaves_the_original_alone(project):
    project.manifest("type: generated\ncommand: cp in.txt $(out)\noutputs: out.txt", "in.txt").build()
    project.run("cp", "-a", ".", "../copy")
    project.write({"../copy/in.txt": "new"}).make(folder="../copy")
    assert (project / "../copy/build/gen/copy/out.txt").read_text() == "new"
    assert (project / "build/gen/demo/out.txt").read_text() == ""


HIDEABLE = {"src/a.cu": '#include "d/n.h"\n' + RETURNS_N, "two/d/n.h": "#define N 1", "one/d/.keep": ""}
STAGED = "sources: src/a.cu\ninclude_roots: [one, two]\npipeline: staged\n"


def test_a_header_hidden_while_the_stages_had_no_outputs(project):
    project.write(HIDEABLE | {"gencuda.yaml": STAGED + "arches: [80, 86]"}).build()
    project.ninja("-t", "clean")
    project.write({"one/d/n.h": "#define N 2"}).make()
    project.run("build/bin/demo", status=2)


@pytest.mark.thorough
def test_a_failed_first_build_mended_by_hiding_a_header(project):
    project.write(HIDEABLE | {"gencuda.yaml": STAGED + "arches: [80, 86]", "two/d/n.h": ""}).configure()
    project.ninja(status=1)
    project.write({"one/d/n.h": "#define N 2"}).make()
    project.write({"one/d/n.h": "#define N 3"}).make()
    project.run("build/bin/demo", status=3)


def test_a_header_hidden_from_below_the_source_s_folder(project):
    project.write(HIDEABLE | {"gencuda.yaml": STAGED + "arches: 80", "src/d/.keep": ""}).build()
    project.write({"src/d/n.h": "#define N 2"}).make()
    project.run("build/bin/demo", status=2)


def test_a_header_hidden_while_its_user_compiles(project, each_ninja):
    manifest = "sources: a.cpp\ninclude_roots: [one, two]"
    project.write(HIDEABLE | {"gencuda.yaml": manifest, "a.cpp": HIDEABLE["src/a.cu"], "../n.h": "#define N 2"})
    hide = """
        g++ "$@" || exit
        case "$*" in *a.cpp.o.d*) mv ../n.h one/d 2>&-; sleep 0.1; touch build/obj/demo/a.cpp.o; esac
    """
    project.configure("--host-compiler", project.script("../g++", hide))
    project.ninja()
    project.make()
    project.run("build/bin/demo", status=2)


def test_an_exact_backup_restored_after_an_edit_in_place(project, each_ninja):
    project.write(
        {"gencuda.yaml": "sources: a.c", "a.c": '#include "d/n.h"\n' + RETURNS_N, "d/n.h": "#define N 1"}
    ).build()
    project.run("cp", "-p", "d/n.h", "../backup")
    project.write({"d/n.h": "#define N 2"}).make()
    project.write({}).run("mv", "../backup", "d/n.h")
    project.make()
    project.run("build/bin/demo", status=1)


def test_what_changes_nothing_rebuilds_nothing(project, each_ninja):
    project.write(
        {"gencuda.yaml": "subprojects: '*'", "a/gencuda.yaml": "sources: main.c", "a/main.c": "int main() {}"}
    )
    project.build()
    assert project.write({"b/gencuda.yaml": "sources: main.c", "b/main.c": "int main() {}"}).make() == {"main.c.o", "b"}
    time.sleep(1.1)
    project.run("sh", "-c", "cp -a demo restored && rm -r demo && mv restored demo", folder="..")
    assert not project.build()
