from xml.etree import ElementTree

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
