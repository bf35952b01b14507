import pytest

from tests.fetch.sources import Repository

STAMPED = """
    version: 1.4
    targets:
      stamp:
        type: generated
        template: stamp.h.in
        values: {COMMIT: "$(git.commit:-none)", NAME: "$(git.describe:-unknown)", VERSION: $(version)/$(version.patch)}
      demo: {sources: [main.c, other.c], deps: stamp}
    """
FILES = {
    "gencuda.yaml": STAMPED,
    "stamp.h.in": '#define STAMP "@COMMIT@ @NAME@ @VERSION@"\n',
    "main.c": '#include <stdio.h>\n#include "stamp.h"\nint main(void) { fputs(STAMP, stdout); }',
    "other.c": "int other;",
}


def stamp(project):
    return project.run("build/bin/demo").out.split()


def test_a_bare_ninja_follows_the_checkout_and_rebuilds_only_the_users(project):
    project.write(FILES).build()
    assert stamp(project) == ["none", "unknown", "1.4/0"]
    checkout = Repository(project.root)
    assert project.make() == set()
    checkout.git("add", *FILES)
    first = checkout.commit({"NOTES": ""})
    assert project.make() == {"main.c.o", "demo"}
    assert stamp(project)[:2] == [first, first[:7]]

    checkout.git("tag", "releases/v1")
    project.make()
    assert stamp(project)[:2] == [first, "releases/v1"]
    checkout.git("pack-refs", "--all")
    assert project.make() == set()
    second = checkout.commit({"README": ""})
    assert project.make() == {"main.c.o", "demo"}
    assert stamp(project)[:2] == [second, f"releases/v1-1-g{second[:7]}"]
    checkout.git("checkout", "--quiet", first)
    project.make()
    assert stamp(project)[0] == first


def test_a_worktree_has_its_own_commit(project, tmp_path):
    checkout = Repository(tmp_path / "first")
    checkout.commit(FILES)
    checkout.git("worktree", "add", "--quiet", "-b", "topic/a", project.root)
    project.build()
    checkout.git("-C", project.root, "commit", "--quiet", "--allow-empty", "--message", "more")
    project.make()
    assert stamp(project)[0] == checkout.git("rev-parse", "topic/a") != checkout.git("rev-parse", "main")


def test_a_project_unpacked_in_another_checkout_does_not_take_its_commit(project):
    outer = Repository(project.root.parent)
    outer.commit({"README": ""})
    project.manifest("sources: a.c\ndefines: C=$(git.commit)", "a.c")
    assert "has not committed this project\n" in project.refusal()
    commit = outer.commit({"demo/a.c": ""})
    assert f"-DC={commit}" in project.flags("a.c")


@pytest.mark.parametrize(
    ("top", "name", "said"),
    [
        ("", "git.commit", "as in $(git.commit:-unknown)"),
        ("", "git.comit", "did you mean 'commit'?"),
        ("", "version", "nor one above it has a `version`"),
        ("version: $(version)", "version", "nor one above it has a `version`"),
        ("version: next", "version.major", "does not start with a number"),
    ],
)
def test_a_stamp_without_a_value_is_refused(project, top, name, said):
    assert said in project.manifest(f"{top}\nsources: a.c\ndefines: A=$({name})", "a.c").refusal()


def test_options_keep_the_names_that_came_to_have_a_meaning(project):
    project.manifest(
        """
        version: 1
        options: {version: two, compiler: mine, git: three}
        sources: a.c
        when: {if: {compiler: mine}, defines: A=$(version)-$(git)}
        """,
        "a.c",
    )
    assert "-DA=two-three" in project.flags("a.c")
