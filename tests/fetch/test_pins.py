"""A pin belongs to one address and revision, wherever its lock file is."""

import json

import pytest

from tests.fetch.sources import HEADER_USER, Repository, empty_the_cache, header, pins, printed

RELEASED_LOCK = """{
  "format": 1,
  "fetch": {
    "dep": {
      "git": "ADDRESS",
      "rev": "main",
      "commit": "COMMIT"
    },
    "unused@v1": {
      "git": "../unused",
      "rev": "v1",
      "commit": "1111111111111111111111111111111111111111"
    }
  }
}
"""


@pytest.fixture
def fork(project):
    fork = Repository(project.root.parent / "fork")
    fork.commit(header(9))
    return fork


def test_each_address_that_an_option_chooses_has_its_own_pin(project, dep, fork):
    dep.commit(header(1))
    project.manifest(HEADER_USER.replace("../dep", "../$(repo)") + "options: {repo: dep}").configure()
    dep.commit(header(2))
    project.configure("-D", "repo=fork")
    assert printed(project) == "9"
    project.configure()
    assert printed(project) == "1"


def test_a_build_follows_a_variable_and_a_bare_ninja_keeps_to_it(project, dep, fork):
    dep.commit(header(1))
    manifest = HEADER_USER.replace("../dep", "'$(env.REPO:-../dep)'")
    project.manifest(manifest).gencuda("build", env={"REPO": str(dep.root)})
    assert project.gencuda("run", env={"REPO": str(fork.root)}).out == "9"
    assert "Fetched" not in project.gencuda("build", env={"REPO": str(fork.root)}).err
    assert printed(project.manifest(manifest + "# Edited.")) == "9"


@pytest.mark.parametrize("address", ["../dep", "../$(repo)"])
def test_a_lock_file_of_the_first_release_keeps_its_pins(project, dep, fork, address):
    first = dep.commit(header(1))
    dep.commit(header(2))
    lock = RELEASED_LOCK.replace("ADDRESS", address).replace("COMMIT", first)
    project.write({"gencuda.lock": lock}).manifest(HEADER_USER.replace("../dep", address) + "options: {repo: dep}")
    project.configure()
    now = (project / "gencuda.lock").read_text()
    assert (printed(project), [*json.loads(now)["fetch"].values()]) == ("1", [*json.loads(lock)["fetch"].values()])
    project.configure("-D", "repo=fork")
    assert (printed(project), now == lock) == (("1", True) if address == "../dep" else ("9", False))


def locking(project, name, dep):
    """Returns a library that has pinned `dep` at its present commit."""
    library = Repository(project.root.parent / name)
    fetch = f"fetch: {{dep: {{git: '{dep.root}', rev: main}}}}"
    library.manifest(f"{fetch}\ntype: headers\npublic: {{include_roots: $(fetch.dep)/include}}")
    assert library.call("fetch", "--update", "dep").status == 0
    library.git("add", ".")
    library.git("commit", "--message", "pin")
    return library


def test_a_fetched_subprojects_lock_counts_until_the_root_has_a_pin(project, dep):
    for value in (1, 2):
        dep.commit(header(value))
        locking(project, "mid", dep)
        dep.commit(header(value + 10))
        project.manifest("fetch: {mid: {git: ../mid, rev: main}}\nsources: main.c\ndeps: mid//")
        project.call("fetch", "--update")
        project.configure()
        assert (printed(project), set(pins(project))) == (str(value), {"mid"})
    project.call("fetch", "--update", "dep")
    assert (printed(project), set(pins(project))) == ("12", {"mid", "dep"})


def test_two_subprojects_that_lock_different_commits_conflict(project, dep):
    for value, name in enumerate("ab"):
        dep.commit(header(value))
        locking(project, name, dep)
    fetch = "fetch: {a: {git: ../a, rev: main}, b: {git: ../b, rev: main}}"
    assert "conflicting pins in lock files" in project.manifest(f"{fetch}\nsources: main.c\ndeps: [a//, b//]").refusal()


def test_an_annotated_tags_hash_works_offline(project, dep):
    commit = dep.commit(header(1))
    dep.git("tag", "--annotate", "--message", "one", "v1")
    project.manifest(HEADER_USER.replace("rev: main", f"rev: '{dep.git('rev-parse', 'v1')}'")).configure()
    project.configure("--offline")
    assert (printed(project), pins(project)) == ("1", {"dep": commit})


def test_a_repository_with_sha256_names_works(project, dep):
    modern = Repository(project.root.parent / "modern", "--object-format=sha256")
    commit = modern.commit(header(3))
    for rev in ("main", "main", commit, commit[:40], commit[:9]):
        project.manifest(HEADER_USER.replace("../dep, rev: main", f"../modern, rev: '{rev}'")).configure()
        assert (printed(project), pins(project)) == ("3", {"dep": commit})
        empty_the_cache()
