"""A host flag or an include folder means the same in a .cu file as in a .cpp file."""

import json
import re

import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN

BOTH = ("a.cu", "a.cpp")
STRICT = """-Wall -Wextra -Werror -Wpedantic -pedantic-errors -Wold-style-cast -Werror=useless-cast -Wundef -Wshadow
    -Wzero-as-null-pointer-constant -Wredundant-decls -Wredundant-tags -Wunused-macros -Wsign-promo -Wconversion
    -Wconditionally-supported -Wcast-qual -Wmissing-declarations -Wsuggest-attribute=noreturn"""


def manifest(project, host=(), **keys):
    keys = {"sources": BOTH, "arches": "80-real", "flags": {"host": host}} | keys
    return project.manifest(json.dumps(keys), *BOTH)


def for_nvcc(project, host, **keys):
    """Less the arch and what the profile gives."""
    line = " ".join(manifest(project, host.split(), **keys).flags("a.cu"))
    return re.sub(r" ?-gencode \S+| -Xcompiler (-O3|-fPIC)", "", line).strip()


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("-flto=auto -ffat-lto-objects -Wpedantic -x c++ -P -std=c11", "-std=c++17"),
        ("-std=c++14 --std gnu++2a", "-std=c++20 -Xcompiler=-std=gnu++20"),
        ("-D A=1 -UA -UB -DB=2 -DC=1 -DC=2", "-std=c++17 -DB=2 -DC=2 -UA -Xcompiler -UB"),
        ("-isystem s -I i -includef.h", "-std=c++17 -Ii -isystem s -include f.h"),
        (
            "-Xassembler -Ia -mllvm -x",
            "-std=c++17 -Xcompiler -Xassembler -Xcompiler -Ia -Xcompiler -mllvm -Xcompiler -x",
        ),
        ("-fshort-enums -fno-short-enums", "-std=c++17 -Xcompiler -fshort-enums -Xcompiler -fno-short-enums"),
        ("-w", "-std=c++17 -Xcompiler -w -w"),
    ],
)
def test_each_class_is_translated_or_kept_from_nvcc(project, host, expected):
    assert for_nvcc(project, host) == expected
    assert " ".join(project.flags("a.cpp")).count(host) == 1
    assert not project.notices


def test_nvccs_own_standard_wins(project):
    assert for_nvcc(project, "", flags={"host": "-std=gnu++14", "cuda": "--std c++20"}) == "--std c++20"


def test_what_cannot_have_its_effect_is_named(project):
    flags = {"host": "-MMD -MF x.d -Wp,-MD,y.d -o z -fshort-wchar -std=c++99", "cuda": "-MMD"}
    assert for_nvcc(project, "", flags=flags) == "-std=c++17 -Xcompiler -fshort-wchar"
    warned = {notice.message.split("'")[1] for notice in project.notices if notice.position}
    assert warned == {"-MMD", "-MF x.d", "-Wp,-MD,y.d", "-o z", "-fshort-wchar", "-std=c++99"}
    assert not {"-MMD", "x.d", "-Wp,-MD,y.d", "z"} & set(project.flags("a.cpp"))


def searched(project, source):
    """The folders in order, as the preprocessor itself lists them."""
    (command,) = [entry["arguments"] for entry in project.database() if entry["file"].endswith(source)]
    if source.endswith(".cu"):
        plan = project.run(*command, "--dryrun").err.splitlines()
        line = next(line[3:] for line in plan if " -E " in line)
        listing = project.run("sh", "-c", f"{line} -v").err
    else:
        listing = project.run(*command, "-v").err
    folders = listing.partition("search starts here:\n")[2].partition("End of search list")[0]
    return [(project / folder).resolve() for folder in re.findall(r"^ (.+)$", folders, re.MULTILINE)]


@pytest.mark.parametrize("root", ["root", "ro,ot"])
def test_headers_are_searched_in_one_order(project, monkeypatch, root):
    ours = ["quote", root, "flag", "system", "system_flag", "variable", "system_variable"]
    project.write({f"{name}/h.h": "" for name in (*ours, "after")})
    (project / "link").symlink_to("/usr/include")
    monkeypatch.setenv("CPPFLAGS", f"-isystem system_variable -isystem /usr/include -Ivariable -isystem ./{root}")
    host = "-idirafter after -isystem/usr/include/ -isystem system_flag -I flag -iquote quote"
    manifest(project, host, include_roots=[root], system_include_roots=["link", "system"]).configure()
    folders = searched(project, "a.cpp")
    assert searched(project, "a.cu") == folders
    first = [*(project / name for name in ours), *tools.toolkit().include_roots]
    assert list(map(str, folders[: len(first)])) == list(map(str, first))
    assert "c++" in str(folders[len(first)])
    assert list(map(str, folders[-2:])) == ["/usr/include", str(project / "after")]


def test_only_the_compilers_own_folders_are_left_out(project, monkeypatch):
    monkeypatch.setenv("CPLUS_INCLUDE_PATH", str(project / "mine"))
    project.write({"mine/h.h": ""})
    flags = manifest(project, system_include_roots=["mine", "/usr/include"]).flags("a.cpp")
    assert ("mine" in flags, "/usr/include" in flags) == (True, False)
    assert "/usr/include" in manifest(project, "-nostdinc", system_include_roots="/usr/include").flags("a.cpp")


def test_an_editor_is_given_the_same_order(project):
    manifest(project.write({"system/h.h": ""}), "-isystem flag -funsigned-char", system_include_roots="system")
    project.configure()
    (database,) = (project / "build").rglob("compile_commands.json")
    for entry in json.loads(database.read_text()):
        words = entry["arguments"]
        assert words.index("system") < words.index("flag") < words.index(tools.toolkit().include_roots[0])
        assert "-funsigned-char" in words


AGREES = """
    #include <type_traits>
    enum Small { one };
    constexpr int deep(int n) { return n ? deep(n - 1) + 1 : 0; }
    static_assert(__cplusplus == 202002L && std::is_integral<Wide>::value, "the standard and its dialect");
    static_assert(static_cast<char>(200) > 0 && sizeof(Small) == 1, "types");
    static_assert(deep(600) == 600 && N == 2 && sizeof(Forced) == 1, "limits, macros and forced includes");
    #ifdef GONE
    #error GONE
    #endif
    int NAME(int x);
    int NAME(int x) {
        switch (x) {
        case 0: x++; // fall through
        default: return x;
        }
    }
"""
FORCED = "#pragma once\nstruct Forced {};\n__extension__ typedef __int128 Wide;\n"


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["nvcc", pytest.param("staged", marks=pytest.mark.slow)])
def test_both_languages_agree_under_strict_warnings_and_lto(project, pipeline):
    host = "-std=gnu++20 -include forced.h -funsigned-char -fshort-enums -fconstexpr-depth=700 -UN -DN=2 -UGONE -flto"
    keys = {"sources": [*BOTH, "b.cu"], "defines": ["N=1", "GONE"], "pipeline": pipeline}
    manifest(project, **keys, flags={"host": [*host.split(), *STRICT.split()], "link": "-flto"})
    project.write(
        {
            "forced.h": FORCED,
            "a.cu": AGREES.replace("NAME", "a") + "__global__ void k(Small);\n__global__ void k(Small) {}\n",
            "b.cu": "__global__ void b();\n__global__ void b() {}\n",
            "a.cpp": AGREES.replace("NAME", "cxx") + MAIN,
        }
    )
    assert "plain nvcc" not in project.configure().err
    project.make()
    project.run("build/bin/demo")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "claim"),
    [
        ("-fconcepts", "Sized<Bits>"),
        ("-funsigned-bitfields", "Bits{1}.bit == 1"),
        ("-fchar8_t", "sizeof(char8_t) == 1"),
        ("-std=c++20 -fno-char8_t", 'sizeof(static_cast<const char*>(u8""))'),
        ("-ftemplate-depth=1200", "Deep<1000>::value == 1000"),
        ("-fno-exceptions -fno-rtti -ffast-math -march=native -g3 -fopenmp -ffile-prefix-map=/a=/b", "__FAST_MATH__"),
    ],
)
def test_nvccs_front_end_follows(project, host, claim):
    text = f"""
        #ifdef __cpp_concepts
        template <class T> concept Sized = sizeof(T) > 0;
        #endif
        struct Bits {{ int bit : 1; }};
        template <int N> struct Deep {{ static constexpr int value = Deep<N - 1>::value + 1; }};
        template <> struct Deep<0> {{ static constexpr int value = 0; }};
        static_assert({claim}, "");
    """
    manifest(project, host).write({"a.cu": text + KERNEL, "a.cpp": text + MAIN}).build()


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_coverage_and_split_debug_files_lie_beside_each_object(project, pipeline):
    manifest(project, pipeline=pipeline, flags={"host": "--coverage -g -gsplit-dwarf", "link": "--coverage"})
    project.write({"a.cu": KERNEL + "int a() { return 0; }", "a.cpp": "int a(); int main() { return a(); }"}).build()
    project.run("build/bin/demo")
    found = {path.name for path in (project / "build/obj/demo").iterdir()}
    assert found >= {f"{source}.{suffix}" for source in BOTH for suffix in ("gcno", "gcda", "dwo")}
