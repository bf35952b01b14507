"""An output is good only if all that it was built from is recorded and the same."""

import os
import shutil

import pytest

import gencuda
from tests import tools

RETURNS_N = "#include <n.h>\nint main(void) { return N; }"


def older(project, name, text):
    project.write({name: text})
    os.utime(project / name, (1e9, 1e9))
    return project


def test_an_output_without_a_receipt_is_built_again(project, each_ninja):
    project.write({"gencuda.yaml": "sources: a.c\ninclude_roots: .", "a.c": RETURNS_N, "n.h": "#define N 1"}).build()
    shutil.rmtree(project / "build/.gencuda/receipts-3")
    assert project.make() == {"a.c.o", "demo"}
    for receipt in (project / "build/.gencuda/receipts-3").iterdir():
        receipt.write_bytes(receipt.read_bytes()[:40])
        os.utime(receipt, (1, 1))
    assert project.build() == {"a.c.o", "demo"}


def test_a_new_header_rebuilds_only_the_sources_that_would_find_it(project):
    files = {"a/a.c": '#include "n.h"\nint a = N;', "b/b.c": '#include "n.h"\nint b = N;', "main.c": RETURNS_N}
    project.write(files | {"gencuda.yaml": "sources: '**/*.c'\ninclude_roots: [one, two]", "one/n.h": "#define N 1"})
    project.write({"two/.keep": ""}).build()
    assert project.write({"two/n.h": "#define N 2", "n.h": "#define N 3"}).make() == set()
    assert project.write({"a/n.h": "#define N 4"}).make() == {"a.c.o", "demo"}


@pytest.mark.parametrize(
    "how", ["include_roots: [../far/one, ../two]", "flags: {host: [-isystem, ../far/one, -idirafter, ../two]}", ""]
)
def test_headers_outside_the_project_and_behind_links(project, monkeypatch, how):
    monkeypatch.setenv("CPATH", "" if how else f"{project / '../far/one'}:{project / '../two'}")
    project.write({"gencuda.yaml": f"sources: a.c\n{how}", "a.c": RETURNS_N, "../two/n.h": "#define N 1"}).build()
    older(project, "../v2/one/n.h", "#define N 2")
    older(project, "../v3/one/n.h", "#define N 3")
    for number in (2, 3):
        project.write({}).run("ln", "-sfn", f"v{number}", "../far")
        project.make()
        project.run("build/bin/demo", status=number)


def test_a_header_that_a_macro_or_a_flag_names_can_be_hidden(project):
    manifest = "sources: a.c\ninclude_roots: [one, two]\nflags: {host: -include forced.h}"
    source = '#define NAME "d/n.h"\n#include NAME\nint main(void) { return N + F; }'
    project.write({"gencuda.yaml": manifest, "a.c": source, "one/.keep": "", "two/d/n.h": "#define N 1"})
    project.write({"two/forced.h": "#define F 10"}).build()
    for files, status in (({"one/d/n.h": "#define N 2"}, 12), ({"one/forced.h": "#define F 20"}, 22)):
        project.write(files).make()
        project.run("build/bin/demo", status=status)


def test_a_generated_header_that_will_hide_another(project):
    app = "targets:\n  app: {sources: a.c, deps: g}\n"
    app += "  g: {type: generated, command: [sh, g.sh, $(out_dir)], outputs: [%s]}"
    project.write({"g.sh": 'echo \'#define N 2\' >"$1/n.h"; : >"$1/x.h"; grep -q n.h, gencuda.yaml || rm "$1/n.h"'})
    project.write({"a.c": RETURNS_N, "inc/n.h": "#define N 1"}).manifest("include_roots: inc\n" + app % "x.h").build()
    project.manifest("include_roots: inc\n" + app % "n.h, x.h").make()
    project.run("build/bin/app", status=2)


def test_a_file_edited_while_its_compile_runs(project, each_ninja):
    project.write({"gencuda.yaml": "sources: a.cpp\ninclude_roots: .", "a.cpp": RETURNS_N, "n.h": "#define N 1"})
    edit = """
        g++ "$@" || exit
        case "$*" in *a.cpp.o.d*)
          grep -q 1 n.h && echo '#define N 2' >n.h; sleep 0.02; touch build/obj/demo/a.cpp.o
        esac
    """
    project.configure("--host-compiler", project.script("../g++", edit))
    project.ninja()
    project.make()
    project.run("build/bin/demo", status=2)


def test_a_header_removed_while_its_user_compiles(project):
    project.write({"gencuda.yaml": "sources: a.cpp\ninclude_roots: [one, two]", "a.cpp": RETURNS_N})
    project.write({"one/n.h": "#define N 1", "two/n.h": "#define N 2"})
    remove = 'g++ "$@" || exit\ncase "$*" in *a.cpp.o.d*) rm -f one/n.h; esac'
    project.configure("--host-compiler", project.script("../g++", remove))
    project.ninja()
    project.make()
    project.run("build/bin/demo", status=2)


def test_a_file_that_a_generator_writes_undeclared(project, each_ninja):
    generator = "{type: generated, command: [sh, g.sh, $(out_dir)], inputs: n.txt, outputs: other.h}"
    project.write({"g.sh": 'cp -p n.txt "$1/n.h"; : >"$1/other.h"', "a.c": RETURNS_N})
    older(project, "n.txt", "#define N 1").manifest(
        f"targets: {{g: {generator}, app: {{sources: a.c, deps: g}}}}"
    ).build()
    project.write({"n.txt": "#define N 2"}).make()
    project.run("build/bin/app", status=2)
    assert project.write({"n.txt": "#define N 2"}).make() == {"other.h"}


@pytest.mark.parametrize("link", ["ln -s", "ln"])
def test_a_generator_that_makes_a_link_settles_and_leaves_the_original_alone(project, link):
    older(project, "real.h", "").manifest(
        f"type: generated\ncommand: {link} $(dir)/real.h $(out)\noutputs: n.h"
    ).build()
    assert (project / "real.h").stat().st_mtime == 1e9


def test_a_header_of_the_user_s_in_the_build_folder(project):
    project.write({"gencuda.yaml": "sources: a.c\ninclude_roots: build/deps", "a.c": RETURNS_N})
    project.write({"build/deps/n.h": "#define N 1"}).build()
    older(project, "build/deps/n.h", "#define N 2").gencuda("run", status=2)


@pytest.mark.thorough
def test_a_precompiled_header_beside_the_real_one(project):
    project.write({"gencuda.yaml": "sources: a.c\ninclude_roots: .", "a.c": RETURNS_N, "n.h": "#define N 1"}).build()
    for number in (2, 3):
        project.write({"../n.h": f"#define N {number}"}).run("gcc", "-O3", "-fPIC", "../n.h", "-o", "n.h.gch")
        project.make()
        project.run("build/bin/demo", status=number)


def test_a_root_that_was_the_same_as_another(project):
    project.write({"a.c": RETURNS_N, "base/.keep": "", "last/n.h": "#define N 1", "other/n.h": "#define N 2"})
    project.manifest("sources: a.c\ninclude_roots: [base, link, last]").run("ln", "-s", "base", "link")
    project.build()
    project.write({}).run("ln", "-sfn", "other", "link")
    project.make()
    project.run("build/bin/demo", status=2)


def test_ccache_never_answers_with_a_header_that_is_now_hidden(project, monkeypatch, tmp_path):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime")
    project.write({"gencuda.yaml": "sources: a.c\ninclude_roots: [., two]", "a.c": RETURNS_N, "two/n.h": "#define N 1"})
    project.build("--launcher", tools.need("ccache"))
    project.write({"n.h": "#define N 2"}).run("rm", "-r", "build")
    project.gencuda("run", status=2)


def test_a_library_that_only_a_flag_names(project):
    def archive(folder, number):
        project.write({"../v.c": f"int v = {number};", f"../{folder}/.keep": ""})
        project.run(
            "sh", "-c", f"gcc -c v.c && ar qc v.a v.o && touch -d 2001-01-01 v.a && mv v.a {folder}/libv.a", folder=".."
        )

    archive("late", 1)
    manifest = "sources: a.c\nflags: {link: ['-Wl,-u,v', -L../early, -L../late, -lv]}"
    project.write({"gencuda.yaml": manifest, "a.c": "extern int v; int main(void) { return v; }"}).build()
    for folder, number in (("late", 2), ("early", 3)):
        archive(folder, number)
        assert project.make() == {"demo"}
        project.run("build/bin/demo", status=number)


def test_debug_information_follows_a_move(project):
    project.write({"gencuda.yaml": "name: a\nsources: a.c", "a.c": "int main(void) {}"}).build("--profile", "debug")
    project.root = project.root.rename(project.root.with_name("moved"))
    project.make()
    assert f"{project.root}\0".encode() in (project / "build/bin/a").read_bytes()


def test_compile_bytes_notices_an_older_header_and_a_hiding_one(project, monkeypatch):
    project.write({"a.c": '#include "n.h"\nchar text[] = N;', "inc/n.h": '#define N "one"'})
    monkeypatch.chdir(project.root)

    def built():
        return gencuda.compile_bytes("a.c", type="objects", include_roots="inc", build_dir="../kept")

    assert b"one\0" in built()
    older(project, "inc/n.h", '#define N "two"')
    assert b"two\0" in built()
    older(project, "n.h", '#define N "six"')
    assert b"six\0" in built()


@pytest.mark.thorough
def test_ccache_behind_a_compiler_s_name_is_not_stale(project, monkeypatch, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/nvcc").symlink_to(tools.need("ccache"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'links'}:{os.environ['PATH']}")
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime")
    source = '#include "n.h"\nint main() {\n#ifndef __CUDA_ARCH__\nreturn N + %d;\n#endif\n}'
    project.write({"gencuda.yaml": "sources: a.cu\narches: 80\ninclude_roots: inc", "inc/n.h": "#define N 1"})
    project.write({"a.cu": source % 10}).build()
    for files, status in (({"a.cu": source % 20}, 21), ({"n.h": "#define N 2"}, 22)):
        project.write(files).make()
        project.run("build/bin/demo", status=status)


@pytest.mark.thorough
def test_nothing_that_an_earlier_build_left_gets_in_the_way(project):
    project.write({"x/a.c": "int main(void) {}", "x/plugin/data.txt": ""})
    for manifest in (
        "sources: x/a.c\noutput: plugin",
        "sources: x/a.c\ndata: x/plugin",
        "sources: x/a.c\noutput: plugin",
        "sources: x/a.c\ntype: objects\noutput: x",
        "sources: x/a.c",
    ):
        assert project.manifest(manifest).build()
    project.manifest("type: generated\ncommand: touch $(out) $(out_dir)/extra.h\noutputs: a.h").build()
    project.manifest("sources: x/a.c").build()
    assert not (project / "build/gen").exists()
