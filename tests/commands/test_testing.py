import random
from xml.etree import ElementTree

import pytest

from gencuda.builddir.summary import summary_of
from gencuda.testing import running
from gencuda.testing.cases import Case
from gencuda.testing.sharing import Sharing
from gencuda.toolchain.gpus import DriverReport

SHELL = '#include <stdlib.h>\n#include <unistd.h>\nint main(int c, char** v) { execlp("sh", "sh", "-c", v[1], NULL); }'


def test_verdicts_time_outs_and_junit(project):
    project.write(
        {
            "sh.c": SHELL,
            "gencuda.yaml": """
                x-shell: &shell {sources: sh.c}
                targets:
                  passes: {<<: *shell, test: {args: ['test -f passes -a "$WORD" = "a b"'], env: {WORD: a b}}}
                  fails: {<<: *shell, test: {args: ["printf 'why <\\\\001>'; exit 3"]}}
                  crashes: {<<: *shell, test: {args: [kill -SEGV $$]}}
                  hangs: {<<: *shell, test: {args: [sleep 100 & sleep 100], timeout: 0.2}}
                  skips: {<<: *shell, test: {args: [echo no data; exit 77]}}
                  on_gpu: {<<: *shell, test: {gpu: true}}
                  no_test: {<<: *shell, test: false}
            """,
        }
    )
    done = project.gencuda("test", "--junit", "out/r.xml", status=1)
    assert done.out.endswith("1 passed, 3 failed, 2 skipped\n")
    assert "FAIL fails (exit status 3)\nwhy <" in done.out
    cases = ElementTree.parse(project / "out/r.xml").iter("testcase")
    assert {case.get("name"): (case[0].tag, case[0].get("message")) for case in cases} == {
        "passes": ("system-out", None),
        "fails": ("failure", "exit status 3"),
        "crashes": ("failure", "killed by signal 11 (Segmentation fault)"),
        "hangs": ("failure", "timed out after 0.2 s"),
        "skips": ("skipped", "no data"),
        "on_gpu": ("skipped", "needs a GPU, and this machine has none"),
    }
    assert project.gencuda("test", "passes").out.endswith("1 passed, 0 failed, 0 skipped\n")
    assert "is not a test" in project.gencuda("test", "no_test", status=2).err


def test_tests_run_side_by_side(project):
    manifest = """
        name: t$(n)
        matrix: {n: [1, 2]}
        sources: sh.c
        test: {args: ["touch $(n); until [ -f 1 -a -f 2 ]; do sleep 0.01; done"], timeout: 60}
    """
    done = project.write({"sh.c": SHELL, "gencuda.yaml": manifest}).gencuda("test", "-j2")
    assert done.out.endswith("2 passed, 0 failed, 0 skipped\n")


def test_one_of_a_list_can_be_named(project):
    project.write({"a.c": "int main(int count, char** words) { return count - 1; }"})
    project.manifest("sources: a.c\ntest: [{name: good}, {name: bad, args: x}]")
    assert "1 passed, 0 failed" in project.gencuda("test", "demo[good]").out
    assert "did you mean 'good'" in project.gencuda("test", "demo[goood]", status=2).err


def test_choosing_listing_repeating_and_running_again(project):
    project.write({"sh.c": SHELL, "data/run.sh": 'test -f run.sh -a -x "$1"'}).manifest("""
        test_defaults: {labels: all}
        targets:
          app:
            sources: sh.c
            test:
              - {name: small_a, args: ['test -f fixed'], labels: quick}
              - {name: small_b, command: [sh, run.sh, $(out)], folder: data}
              - {name: large, args: [echo 1.5 nan], must_not_match: nan}
              - {name: later, args: ['true'], needs: large}
          scripts: {type: headers, test: {command: [echo, $(target.app)], matches: "bin/app more"}}
        """)

    def run(*arguments, status=0):
        return project.gencuda("test", *arguments, status=status).out

    assert run("--list", "app[small_*]", "scr*") == "app[small_a]\napp[small_b]\nscripts\n"
    assert run("--list", "-L", "quick") == "app[small_a]\n" and not (project / "build/bin/app").exists()
    assert run("--list", "--exclude-label", "a*") == "app[small_a]\n"
    assert run("scripts", "--repeat", "3", "--", "more").endswith("3 passed, 0 failed, 0 skipped\n")
    assert "FAIL app[later] (not run, since app[large] failed)" in run("[later]", status=1)
    assert run("app[small_?]", status=1).endswith("1 passed, 1 failed, 0 skipped\n")
    assert run("--failed", "--list") == "app[small_a]\napp[large]\napp[later]\n"
    (project / "build/bin/fixed").touch()
    assert run("--failed", status=1).endswith("1 passed, 2 failed, 0 skipped\n")
    assert "did you mean 'quick'" in project.gencuda("test", "-L", "quik", status=2).err


@pytest.mark.thorough
def test_googletests_cases_are_tests_of_their_own(project):
    code = """
        #include <gtest/gtest.h>
        TEST(A, Crashes) { abort(); }
        TEST(A, DISABLED_Old) {}
        struct P : testing::TestWithParam<int> {};
        TEST_P(P, IsSmall) { EXPECT_LT(GetParam(), 2); }
        INSTANTIATE_TEST_SUITE_P(N, P, testing::Values(1, 2));
        """
    project.write({"a.cpp": code}).manifest("sources: a.cpp\nlibs: [gtest_main, gtest]\ntest: true")
    assert project.gencuda("test", "--list", "[N/*]").out == "demo[N/P.IsSmall/0]\ndemo[N/P.IsSmall/1]\n"
    said = project.gencuda("test", status=1).out
    assert "FAIL demo[A.Crashes] (killed by" in said and said.endswith("1 passed, 2 failed, 1 skipped\n")


def test_gpus_are_handed_out_within_the_users_own_choice(project, monkeypatch):
    monkeypatch.setattr(running, "ask_driver", lambda machine: DriverReport("13.0", [(90, "")] * 3))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, 2,GPU-7,bad")
    project.write({"sh.c": SHELL}).manifest("""
        sources: sh.c
        test_defaults: {args: ['echo "$CUDA_VISIBLE_DEVICES"']}
        test:
          - {gpus: 2, matches: '^5,2$'}
          - {gpu: true, matches: ^GPU-7$}
          - {gpus: all, matches: '^5,2,GPU-7$'}
          - {gpus: 4}
        """)
    said = project.call("test", "-j4").out
    assert "needs 4 GPUs, and has 3" in said and said.endswith("3 passed, 0 failed, 1 skipped\n")


def test_a_gpu_that_one_test_has_to_itself_is_never_shared(project):
    kinds = ["gpu: true", "gpus: 1", "gpus: 2", "gpus: all", "command: x", "alone: true", "locks: a", "gpu: false"]
    chooser = random.Random(1)
    project.manifest(f"sources: a.c\ntest: [{', '.join('{' + chooser.choice(kinds) + '}' for _ in range(200))}]", "a.c")
    (target,) = summary_of(project.resolve()).targets
    sharing, now, most = Sharing([Case(target, test) for test in target.tests], 6, "abc"), [], 0
    while now := now + list(sharing.ready()):
        users = [(case.test, gpus or ("abc" if case.test.may_use_a_gpu else "")) for case, gpus in now]
        for test, gpus in users:
            assert not test.gpus or all(sum(gpu in other for _, other in users) == 1 for gpu in gpus)
            assert len(users) == 1 or not test.alone
        assert sum(bool(test.locks) for test, _ in users) <= 1 and len(users) <= 6
        most = max(most, len(users))
        sharing.end(now.pop(chooser.randrange(len(now)))[0])
    assert not sharing.waiting and most == 6


@pytest.mark.thorough
def test_a_googletest_suite_may_have_any_name(project):
    code = """
        #include <gtest/gtest.h>
        TEST(A, Good) {}
        template <class T> struct S : testing::Test {};
        struct Names { template <class T> static std::string GetName(int) { return "std::vec<a-b>"; } };
        TYPED_TEST_SUITE(S, testing::Types<int>, Names);
        TYPED_TEST(S, Broken) { FAIL(); }
        """
    project.write({"a.cpp": code}).manifest("sources: a.cpp\nlibs: [gtest_main, gtest]\ntest: true")
    assert "FAIL demo[S/std::vec<a-b>.Broken] (exit status 1)" in project.gencuda("test", status=1).out


def test_patterns_see_whole_lines_and_a_clean_up_follows_its_test(project):
    project.write({"sh.c": SHELL}).manifest(r"""
        sources: sh.c
        test:
          - {name: lines, args: ['printf "a\r\nb"'], matches: 'a\nb\n'}
          - {name: tidy, args: ['true'], after: lines, cleans_up: true}
        """)
    assert project.gencuda("test", "[lines]").out.endswith("2 passed, 0 failed, 0 skipped\n")
