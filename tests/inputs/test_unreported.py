"""Inputs that no depfile lists, and changes that leave no newer time behind. A bare Ninja notices them all."""

import os

import pytest

from tests import tools

RETURNS_N = '#include "n.h"\nint main(void) { return N; }'
ASKING = "#if __has_include(%s)\n#define N 2\n#else\n#define N 1\n#endif"
INCBIN = 'asm(".pushsection .data\\nn: .incbin \\"" DIR "n.bin\\"\\n.popsection"); extern char n asm("n");\n#define N n'


def returns(project, status, program="build/bin/demo"):
    project.make()
    project.run(program, status=status)


def start(project, header, manifest="", source="a.c", **files):
    project.write({"gencuda.yaml": f"sources: {source}\n{manifest}", source: RETURNS_N, "n.h": header} | files).build()
    project.run("build/bin/demo", status=1)
    return project


def test_a_file_overwritten_in_place_with_its_time_set_back(project):
    start(project.write({"../n.h": "#define N 2"}), "#define N 1").run("cp", "-p", "../n.h", "n.h")
    returns(project, 2)


def test_an_output_overwritten_by_an_older_file(project):
    start(project, "#define N 1").run("cp", "-p", "build/bin/demo", "../backup")
    returns(project.write({"n.h": "#define N 2"}), 2)
    project.run("cp", "-p", "../backup", "build/bin/demo")
    returns(project, 2)


@pytest.mark.parametrize("folder", ["../tmp", "build"])
def test_an_arrival_in_a_folder_that_changes_all_the_time(project, folder):
    (project.write({"../tmp/.keep": ""}) / "../tmp").chmod(0o1777)
    start(project, "#include <m.h>", f"include_roots: [{folder}, .]", **{"m.h": "#define N 1", "build/.keep": ""})
    returns(project.write({f"{folder}/m.h": "#define N 2"}), 2)


def test_a_new_root_manifest_outside_any_checkout(project):
    start(project, "#ifndef N\n#define N 1\n#endif").write({"../gencuda.yaml": "subprojects: demo\ndefines: N=2"})
    returns(project, 2, "build/demo/bin/demo")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("question", "arrival"),
    [
        ('#define NAME "new.h"\n' + ASKING % "NAME", "new.h"),
        ('#define NAME "../new.h"\n' + ASKING % "NAME", "../new.h"),
        ("#define QUOTE(x) #x\n#define IN(x) QUOTE(deep/x.txt)\n" + ASKING % "IN(new)", "deep/new.txt"),
    ],
)
def test_a_header_that_a_macro_asks_for(project, question, arrival):
    returns(start(project, question, "pipeline: staged", **{"deep/.keep": ""}).write({arrival: ""}), 2)


@pytest.mark.parametrize(
    ("source", "manifest", "compiler"),
    [
        ("a.c", "", "gcc"),
        ("a.c", "pipeline: staged", "clang-22"),
        *(
            pytest.param("a.cu", f"arches: 80\n{more}", "gcc", marks=pytest.mark.thorough)
            for more in ("", "pipeline: staged", "pipeline: staged\nflags: {host: -g}")
        ),
    ],
)
def test_a_file_that_inline_assembly_reads(project, monkeypatch, source, manifest, compiler):
    monkeypatch.setenv("CC", tools.need(compiler))
    start(project, f'#define DIR "data/"\n{INCBIN}', manifest, source, **{"data/n.bin": b"\1"})
    returns(project.write({"data/n.bin": b"\2"}), 2)


@pytest.mark.parametrize("second", ['"two/twin.h"', "SECOND"])
def test_a_header_that_gcc_takes_for_one_that_it_has_read(project, second):
    for name in ("one/twin.h", "two/twin.h"):
        os.utime(project.write({name: "#pragma once\n"}) / name, (1e9, 1e9))
    header = f'#define SECOND "two/twin.h"\n#include "one/twin.h"\n#include {second}\n#ifndef N\n#define N 1\n#endif'
    start(project, header, "pipeline: staged").write({"two/twin.h": "#pragma once\n#define N 2"})
    returns(project, 2)
    project.run("rm", "-r", "build")
    returns(project, 2)


def test_a_large_library_that_keeps_its_size_and_time(project):
    def archive(number):
        project.write({"../v.c": f"char padding[17 << 20] = {{1}}; int v = {number};"})
        project.run("sh", "-c", "gcc -c ../v.c -o ../v.o && ar qcD ../v.a ../v.o && cat ../v.a >libv.a && rm ../v.a")
        os.utime(project / "libv.a", (1e9, 1e9))

    archive(1)
    start(project, "extern int v;\n#define N v", "libs: ./libv.a")
    archive(2)
    returns(project, 2)


def test_profile_data_in_a_folder(project):
    start(
        project, "#define N 1", "flags: {c: [-fprofile-use=profiles, -Wno-missing-profile]}", **{"profiles/.keep": ""}
    )
    assert project.write({"profiles/other.gcda": "new"}).make() == {"a.c.o", "demo"}
    assert project.write({"profiles/other.gcda": "newer"}).make() == {"a.c.o", "demo"}


def test_what_a_wrapper_really_runs(project, monkeypatch):
    monkeypatch.setenv("CC", project.script("../cc", 'exec gcc $MORE $(cat "$0.flags") "$@"'))
    start(project.write({"../cc.flags": ""}), "#ifndef N\n#define N 1\n#endif", "pipeline: staged")
    monkeypatch.setenv("MORE", "-DN=2")
    assert "now runs something else" in project.call("explain").out
    returns(project, 2)
    monkeypatch.delenv("MORE")
    project.write({"../cc.flags": "-DN=3"}).run("rm", "-r", "build")
    returns(project, 3)


def test_a_check_follows_its_wrapper(project, monkeypatch):
    monkeypatch.setenv("CXX", project.script("../cxx", 'exec g++ $MORE "$@"'))
    start(project, "#define N 1 + HAS", "checks: {HAS: {compiles: 'int x = GIVEN;'}}\ndefines: HAS=$(HAS)")
    monkeypatch.setenv("MORE", "-DGIVEN=0")
    returns(project, 2)


def test_a_check_whose_compiler_is_killed_has_no_answer(project, monkeypatch):
    killed = f'case "$*" in *check*) [ -e "{project.root}/short" ] && kill -9 $$;; esac; exec g++ "$@"'
    monkeypatch.setenv("CXX", project.script("../cxx", killed))
    manifest = "checks: {HAS: {header: stdio.h}}\ndefines: HAS=$(HAS)"
    assert (
        "was killed before it could answer" in project.manifest(f"sources: a.c\n{manifest}", "a.c", "short").refusal()
    )
    (project / "short").unlink()
    start(project, "#define N HAS", manifest)


@pytest.mark.thorough
@pytest.mark.parametrize("question", [ASKING % '"new.h"', '#define NAME "new.h"\n' + ASKING % "NAME"])
@pytest.mark.parametrize("how", ["launcher", "link", "script"])
def test_has_include_under_ccache_in_a_new_build_folder(project, monkeypatch, tmp_path, question, how):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime")
    (tmp_path / "gcc").symlink_to(ccache := tools.need("ccache"))
    compilers = {
        "launcher": "gcc",
        "link": tmp_path / "gcc",
        "script": project.script("../cc", f'exec {ccache} gcc "$@"'),
    }
    monkeypatch.setenv("CC", str(compilers[how]))
    project.write({"gencuda.yaml": "sources: a.c", "a.c": RETURNS_N, "n.h": question})
    project.build(*(["--launcher", ccache] if how == "launcher" else []))
    project.write({"new.h": ""}).run("rm", "-r", "build")
    returns(project, 2)


@pytest.mark.parametrize("name", ["a\tb.h", "a\\ b.h", "a\fb.h"])
def test_a_header_with_an_odd_name(project, name):
    returns(start(project, f'#include "{name}"', **{name: "#define N 1"}).write({name: "#define N 2"}), 2)


def test_has_include_under_another_name(project):
    header = "#define HAS __has_include\n" + (ASKING % '"new.h"').replace("__has_include", "HAS")
    returns(start(project, header, "pipeline: staged").write({"new.h": ""}), 2)


def build_and_meanwhile(project, monkeypatch, change, manifest, files):
    """Makes the change once, after the compiler has read its inputs and before it ends."""
    then = f'case "$*" in *" -c a.c"*) [ -e ../changed ] || {{ {change}; touch ../changed; }};; esac'
    monkeypatch.setenv("CC", project.script("../cc", f'gcc "$@" || exit; {then}'))
    project.write({"gencuda.yaml": f"sources: a.c\n{manifest}", "a.c": RETURNS_N} | files).configure()
    assert "changed while this ran" in project.ninja().out


def test_a_header_that_was_only_asked_for_is_removed_during_the_compile(project, monkeypatch):
    build_and_meanwhile(project, monkeypatch, "rm old.h", "pipeline: staged", {"n.h": ASKING % '"old.h"', "old.h": ""})
    returns(project, 1)


def test_a_file_of_flags_that_another_names(project, monkeypatch):
    files = {"n.h": "", "outer": "@inner", "inner": "-DN=1"}
    build_and_meanwhile(project, monkeypatch, "echo -DN=2 >inner", "flags: {c: ['@outer']}", files)
    returns(project, 2)
    returns(project.write({"inner": "-DN=3"}), 3)


def test_an_assembler_that_a_flag_chooses(project):
    project.script("tools/as", 'exec as --defsym V=1 "$@"')
    start(
        project,
        'asm(".pushsection .data; n: .byte V; .popsection"); extern char n;\n#define N n',
        "flags: {c: -Btools/}",
    )
    project.script("tools/as", 'exec as --defsym V=2 "$@"')
    returns(project, 2)
