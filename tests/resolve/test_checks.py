import json
import re

import pytest

from tests import tools
from tests.workspace import MAIN


def answers(project, *flags):
    project.configure(*flags)
    return {check["name"]: check["value"] for check in json.loads(project.call("describe", "--json").out)["checks"]}


def test_each_kind_of_check_says_yes_and_no(project):
    project.manifest(
        """
        checks:
          yes_header: {header: [stdio.h, vector]}
          no_header: {header: vector, language: c}
          yes_flag: {flag: -Wno-unused -fno-plt}
          no_flag: {flag: -Wno-such-warning}
          no_flag_of_c: {flag: -Wstrict-prototypes}
          yes_link_flag: {flag: ["-Wl,--as-needed"]}
          no_link_flag: {flag: ["-Wl,-z,nonsense"]}
          yes_library: {library: m, language: c}
          no_library: {library: nonesuch}
          no_link: {compiles: "void absent(); int main() { absent(); }"}
          yes_snippet:
            std: 20
            defines: N=$(yes_header)
            compiles: |
              template <class T> concept Any = true;
              static_assert(N == 1);
          no_snippet: {compiles: "template <class T> concept Any = true;"}
          yes_cuda: {language: cuda, arches: 90a, compiles: '__global__ void k() { asm("wgmma.fence.sync.aligned;"); }'}
          no_cuda_flag: {language: cuda, flag: --no-such-flag}
          no_cuda_library: {library: "cuda::nonesuch"}
        sources: a.c
        """,
        "a.c",
    )
    found = answers(project)
    assert len(found) == 15
    assert found == {name: name.startswith("yes") for name in found}
    assert re.search(r"no_header=false\n +check.c:1:10: fatal error: vector: No such", project.call("describe").out)


def test_a_check_decides_conditions_and_values_below_its_manifest(project):
    project.write({"sub/gencuda.yaml": "sources: ../a.c\ndefines: B=$(HAS)\nwhen: {unless: {LACKS: true}, defines: C}"})
    project.manifest("subprojects: sub\nchecks: {HAS: {header: stdio.h}, LACKS: {header: absent.h}}", "a.c")
    assert {"-DB=1", "-DC"} <= set(project.flags("a.c"))
    assert "Checks   1 of 2 hold; `gencuda describe` says why not LACKS" in project.configure().out


@pytest.mark.thorough
def test_checks_are_cached_and_run_again_when_their_answer_could_change(project, monkeypatch):
    log = project / "calls"
    compiler = project.script("tools/g++", f'case "$*" in *check.cpp*) echo >> "{log}";; esac; exec g++ "$@"')
    project.write({"main.cpp": "int main() { return A + 2 * B + 4 * C; }", "include/sub/other.h": "", "lib/.keep": ""})
    project.manifest(
        """
        checks:
          a: {header: sub/a.h}
          b: {library: b}
          c: {compiles: "#include <sub/other.h>\\nint c = FROM_OTHER;"}
        include_roots: include
        lib_dirs: lib
        sources: main.cpp
        defines: {A: $(a), B: $(b), C: $(c)}
        """
    )

    def status():
        project.make()
        return project.run("build/bin/demo", status=None).status

    project.configure("--host-compiler", compiler)
    log.unlink()
    project.configure("--host-compiler", compiler)
    assert (status(), log.exists()) == (0, False)
    project.write({"include/sub/a.h": "#include <sub/needed.h>"})
    assert status() == 0
    project.write({"include/sub/needed.h": ""})
    assert status() == 1
    project.write({"lib/libb.a": "!<arch>\n"})
    assert status() == 3
    project.write({"include/sub/other.h": "#define FROM_OTHER 1"})
    assert status() == 7
    (project / "include/sub/needed.h").unlink()
    assert status() == 6
    monkeypatch.setenv("CXXFLAGS", "-Dc=int")
    project.configure("--host-compiler", compiler)
    assert status() == 2


def test_checks_run_side_by_side(project):
    # Each compile waits until another has begun.
    wait = (
        f'touch "{project.root}/began.$$"; while [ $(ls "{project.root}" | grep -c began) -lt 2 ]; do sleep 0.01; done'
    )
    compiler = project.script("tools/g++", f'case "$*" in *check.cpp*) {wait};; esac; exec g++ "$@"')
    project.manifest("checks: {a: {header: new}, b: {header: stdio.h}}\nsources: a.c\ndefines: A=$(a)", "a.c")
    assert answers(project, "--host-compiler", compiler) == {"a": True, "b": True}


def test_each_toolchain_has_its_own_answer(project):
    project.write({"a.c": MAIN}).manifest(
        f"""
        checks: {{avx: {{flag: -mavx2}}}}
        toolchains: {{arm: {{cxx: {tools.need("aarch64-linux-gnu-g++")}, cpu: aarch64}}}}
        targets:
          here: {{sources: a.c, enabled: $(avx)}}
          there: {{sources: a.c, toolchain: arm, enabled: $(avx)}}
        """
    )
    assert [target.label for target in project.resolve().targets] == ["here"]


def test_conditions_on_the_compiler_and_on_an_optional_cuda_library(project):
    major = tools.output("g++", "-dumpversion").split(".")[0].strip()
    project.manifest(
        f"""
        sources: a.cpp
        packages: [{{name: "cuda::nonesuch", optional: true}}, {{name: "cuda::driver", optional: true}}]
        when:
          - {{if: {{compiler: gcc, compiler_version: ">={major}"}}, defines: NEW_GCC}}
          - {{if: {{compiler_version: "<{major}"}}, defines: OLD}}
          - {{if: {{compiler: clang}}, defines: CLANG}}
          - {{if: {{package: "cuda::nonesuch"}}, defines: NONESUCH}}
          - {{if: {{package: "cuda::driver"}}, defines: DRIVER}}
        """,
        "a.cpp",
    )
    assert [flag for flag in project.flags("a.cpp") if flag.startswith("-D")] == ["-DNEW_GCC", "-DDRIVER"]
    assert any(path.endswith("libcuda.so.1") for path in project.edges()["bin/demo"].libs)
    assert [flag for flag in project.flags("a.cpp", cuda="off") if flag.startswith("-D")] == ["-DNEW_GCC"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("checks: {a: {language: c}}", "a check needs 'header', 'flag', 'compiles' or 'library'"),
        ("checks: {a: {header: x.h}}\noptions: {a: 1}", "'a' is both a check and an option"),
        ("checks: {a: {header: x.h, defines: A=$(a)}}", "check 'a' depends on its own answer"),
        ("checks: {cuda: {header: x.h}}", "built-in name"),
        ("checks: {HAVE_X: {header: x.h}}\ndefines: A=$(HAVE_Y)", "did you mean 'HAVE_X'?"),
        ("checks: {HAVE_X: {header: x.h}}\nwhen: {if: {have_x: true}, defines: A}", "did you mean 'HAVE_X'?"),
    ],
)
def test_a_wrong_check_is_refused(project, text, said):
    assert said in project.manifest(f"{text}\nsources: a.c", "a.c").refusal()


def test_a_check_sees_the_projects_arches_and_conditional_settings(project):
    project.manifest(
        """
        options: {modern: true}
        checks:
          reduces: {language: cuda, compiles: "__global__ void k(int* p) { *p = __reduce_add_sync(~0u, 1); }"}
          concepts: {compiles: "template <class T> concept Any = true; // There is no main() here."}
          no_limit: {flag: -Wno-larger-than}
        sources: a.c
        when: [{if: {modern: true}, std: 20}, {if: {concepts: true}, std: 23}]
        """,
        "a.c",
    )
    assert answers(project, "--arches", "90") == {"reduces": True, "concepts": True, "no_limit": True}
    assert answers(project, "--arches", "75", "-Dmodern=no") == {"reduces": False, "concepts": False, "no_limit": True}


def test_a_header_that_another_asks_for_changes_the_answer(project):
    project.write({"inc/outer.h": "#if !__has_include(<inner/i.h>)\n#error\n#endif\n", "inc/inner/other.h": ""})
    project.manifest("checks: {has: {header: outer.h}}\ninclude_roots: inc\nsources: a.c", "a.c")
    assert answers(project) == {"has": False}
    assert answers(project.write({"inc/inner/i.h": ""})) == {"has": True}


def test_code_that_yaml_folded_onto_an_include_is_refused(project):
    project.manifest("sources: a.c\nchecks:\n  a:\n    compiles: >\n      #include <vector>\n      nonsense", "a.c")
    assert "write `compiles: |`" in project.refusal()
