"""A likely slip gets one warning, with its position and the right spelling. A correct manifest gets none."""

import re

import pytest

from gencuda.errors import Document
from gencuda.manifest.load import load_manifest
from gencuda.manifest.review import review
from tests import tools


def reviewed(folder, text):
    return review({str(folder): load_manifest(Document("gencuda.yaml", text))})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slips")
    for name in ("inc", "lib", "$ODD", "my inc"):
        (folder / name).mkdir()
    return folder


@pytest.mark.parametrize(
    ("text", "at", "hint"),
    [
        ("defines: A=1 B=2", "A=1", "[A=1, B=2]"),
        ("defines: A=1;B=2", "A=1", "[A=1, B=2]"),
        ("defines: A=1, B=x", "A=1", "[A=1, B=x]"),
        ("defines: [A=1 -DFAST]", "A=1", "[A=1, FAST]"),
        ("defines: {FAST: yes}", "FAST", "FAST: 1"),
        ("defines: [FAST=OFF]", "FAST", "FAST=0"),
        ("defines: {FAST: True}", "FAST", "FAST: 1"),
        ("defines: {FAST: null}", "FAST", "FAST:)"),
        ("options: {n: 1}\ndefines: {N: '${n}'}", "N:", "$(n)"),
        (r"defines: [V=\"1.0\"]", "V=", """'V="1.0"'"""),
        ("defines: [A=1, A=2]", "A=2", "keep one"),
        ("sources: src/**.c", "src", "src/**/*.c"),
        ("sources: [{files: '**.cu'}]", "'**", '"**/*.cu"'),
        ("sources: a.c\nexclude: src/*.{c,cu}", "src", "[src/*.c, src/*.cu]"),
        ("sources: a.c\nexclude: .*_test\\.c", ".*", "glob"),
        ("sources: [a.c, '!b.c']", "'!", "exclude"),
        ("sources: a.c\nwhen: {if: {os: darwin}, exclude: a.c}", "exclude", "add them back"),
        ("when: [{if: {os: linux}}]", "if", "indent"),
        ("include_roots: $HOME/inc", "$", "$(env.HOME)"),
        ("include_roots: ~/inc", "~", "$(env.HOME)/inc"),
        ("lib_dirs: ${SDK:-/opt}/lib", "$", "$(env.SDK:-/opt)"),
        ("lib_dirs: $ENV{SDK}/lib", "$", "$(env.SDK)"),
        ("sources: ${CMAKE_SOURCE_DIR}/*.c", "$", "$(root)"),
        ("include_roots: $<BUILD_INTERFACE:inc>", "$", "when"),
        ("include_roots: inc lib", "inc lib", "[inc, lib]"),
        ("lib_dirs: inc:lib", "inc:", "[inc, lib]"),
        ("lib_dirs: -L/opt/x", "-L", "[/opt/x]"),
        ("toolchains: {t: {cxx: ~/bin/g++}}", "~", "$(env.HOME)/bin/g++"),
        ("libs: m dl", "m dl", "[m, dl]"),
        ("libs: null", "null", "nothing"),
        ("libs: [CUDA::cudart]", "CUDA", "cuda::runtime"),
        ("public: {libs: [CUDA::cublas]}", "CUDA", "cuda::cublas"),
        ("libs: [OpenMP::OpenMP_CXX]", "Open", "packages: [openmp]"),
        ("libs: [ZLIB::ZLIB]", "ZLIB", "packages: [zlib]"),
        ("libs: [liberty]", "liberty", "write iberty"),
        ("defines: 'A=1 B=2'", "'", "[A=1, B=2]"),
        ("libs: [libz]", "libz", "write z"),
        ("targets: {k: {type: static_library}, app: {libs: [k]}}", "k]", "deps: [k]"),
        ("targets: {h: {type: headers, include_roots: inc}}", "include", "public: {include_roots"),
        ("flags: {host: [-O2 -g]}", "-O2", "[-O2, -g]"),
        ("flags: {cuda: [--maxrregcount 64]}", "--", "[--maxrregcount, 64]"),
        ("flags: {host: -O2;-g}", "-O2", "[-O2, -g]"),
        ("flags: {cxx: -Wall -lm}", "-Wall", "libs: [m]"),
        ("flags: {cuda: [-L/opt]}", "-L", "lib_dirs: [/opt]"),
        ("flags: {link: -lz}", "-lz", "libs: [z]"),
        ("flags: {link: '-Wl,-rpath,$$ORIGIN'}", "'", "write $ORIGIN"),
        ("flags: {host: -g -I$SDK/inc}", "-g", "$(env.SDK)"),
        ("flags: {host: \u2013O2}", "\u2013", "hyphens"),
        ("profiles: {Debug: {defines: D}}", "Debug", "write debug"),
        ("matrix: {n: 2 4}", "2", "n: [2, 4]"),
        ("command: gen.py > $(out)", "gen", "sh, -c"),
        ("command: [gen.py, $@]", "$@", "$(out)"),
        ("test: {env: {PATH: 'bin:$PATH'}}", "'", "$(env.PATH)"),
    ],
)
def test_a_slip_gets_one_warning(folder, text, at, hint):
    (warning,) = reviewed(folder, text)
    _, line, column = warning.position
    assert text.split("\n")[line - 1][column - 1 :].startswith(at)
    assert hint in warning.hint


@pytest.mark.parametrize(
    "text",
    [
        "defines: {T: unsigned int, A: true, B: 'yes', P: NULL, L: '1, MAX', S: '\"a b=c\"', I: int x=1, E: A + B}",
        "defines: ['MODE=off', 'F(x)=x Y=1', D=$HOME]",
        "options: {m: {default: off, choices: [off, fast]}, b: false}\ndefines: {M: $(m), B: $(b)}",
        "include_roots: [$ODD, $ODD/**, my inc, inc/**, $(env.HOME)/x]",
        "sources: ['**/*.c', 'src/**', 'a b/*.c', src\\**\\*.c]",
        "libs: [m, stdc++fs, cuda::cublas, lib/libx.a, libx.so.1]",
        "defines: {MSG: 'a b=c'}",
        "targets: {m: {type: static_library}, app: {deps: [m], libs: [m]}}",
        "targets: {z: {type: static_library, libs: z}}",
        "flags: {link: ['-Wl,-rpath,$ORIGIN/../lib', '-Wl,--whole-archive', -lx, '-Wl,--no-whole-archive']}",
        "flags: {cuda: [-lineinfo, -Xcompiler, -Wall -Wextra, -Xptxas=-v -O2], host: -O2 -g -Iinc}",
        "flags: {host: ['-DS=\"a -b\"', -I/my dir, -DT=unsigned int]}",
        "command: [sh, -c, 'echo $HOME > $(out)']",
        "command: sh -c 'echo $HOME > $(out)'",
        "test: {args: ['test $WORD = a']}",
        "matrix: {shape: '16,16', n: [1, 2]}",
        "type: headers\ninclude_roots: inc\nsubprojects: lib",
    ],
)
def test_what_only_looks_like_a_slip_gets_none(folder, text):
    assert reviewed(folder, text) == []


def test_the_examples_and_the_manual_have_no_slips(folder):
    for path in (tools.REPOSITORY / "projects").glob("*/gencuda.yaml"):
        paths = [path, *path.parent.glob("*/**/gencuda.yaml")]
        assert review({str(item.parent): load_manifest(Document(str(item), item.read_text())) for item in paths}) == []
    pages = [tools.REPOSITORY / "README.md", *(tools.REPOSITORY / "docs").glob("*.md")]
    samples = [text for page in pages for text in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S)]
    assert len(samples) > 5
    assert [str(warning) for text in samples for warning in reviewed(folder, text)] == []


def test_a_slip_is_not_followed_by_a_warning_about_its_effect_or_repeated_for_each_target(project):
    project.manifest("include_roots: [~/inc]\ntargets: {a: {sources: a.c}, b: {sources: a.c}}", "a.c")
    assert project.configure().err == (
        "gencuda.yaml:1:17: warning: '~' is plain text here, not the home folder\n"
        "  include_roots: [~/inc]\n"
        "                  ^\n"
        "hint: write $(env.HOME)/inc\n"
    )


def test_a_missing_library_folder_gets_a_warning(project):
    project.manifest("sources: a.c\nlib_dirs: [here, gone]", "a.c", "here/libx.a").resolve()
    assert [notice.message for notice in project.notices] == ["library folder 'gone' does not exist"]


def test_a_manifest_above_that_is_no_part_of_the_project_is_not_reviewed(project):
    project.write({"gencuda.yaml": "sources: a.c\nlibs: m dl", "sub/gencuda.yaml": "sources: a.c", "sub/a.c": ""})
    project.resolve("sub")
    assert project.notices == []


@pytest.mark.parametrize(
    ("root", "sub", "words"),
    [
        ("", "arches: 90", "'arches' does nothing"),
        ("arches: 80", "arches: [80, 90]", "'arches' does nothing"),
        ("arches: major", "arches: 90a", "'arches' does nothing"),
        ("", "pipeline: staged", "'pipeline' does nothing"),
        ("", "profiles: {debug: {defines: D}}", "'profiles' does nothing"),
        ("", "flags: {host: -Iinc}", "does not start at this manifest"),
        ("arches: [8.0, 9.0]", "arches: sm_90", None),
        ("arches: major", "arches: 90", None),
        ("", "version: 1.0\narches: 90", None),
        ("", "profiles: {mine: {defines: D}}", None),
    ],
)
def test_keys_that_a_subproject_sets_in_vain(project, root, sub, words):
    files = {"gencuda.yaml": f"subprojects: s\n{root}", "s/gencuda.yaml": f"sources: a.c\n{sub}"}
    project.write(files | {"s/a.c": "", "s/inc/h": ""}).resolve()
    assert [words in notice.message for notice in project.notices] == ([True] if words else [])


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("include_roots: $(CUDA_HOME)/include", "$(env.CUDA_HOME)"),
        ("flags: {host: $(shell pkg-config --cflags x)}", "use `packages`"),
        ("deps: [cuda::cublas]", "under `libs`"),
        ("cxx_standard: 17", "'std'"),
    ],
)
def test_other_tools_habits_that_are_errors_get_our_spelling(project, text, hint):
    assert hint in project.manifest(f"sources: a.c\n{text}", "a.c").refusal()


def test_a_target_of_headers_is_told_once_that_private_libraries_do_nothing(folder):
    (warning,) = reviewed(folder, "type: headers\nlibs: [m]")
    assert "'libs' does nothing here" in warning.message
