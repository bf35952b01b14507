import os
import shutil
from pathlib import Path

import pytest

import gencuda
from tests.fetch.sources import HEADER_USER, Repository, empty_the_cache, header, pins, printed
from tests.workspace import MAIN


def test_the_lock_pins_a_branch_until_it_is_updated(project, dep):
    first = dep.commit(header(1))
    assert "fetching 'dep': main of ../dep" in project.configure().err
    assert (printed(project), pins(project)) == ("1", {"dep": first})

    second = dep.commit(header(2))
    assert project.configure().err == project.call("fetch").err == ""
    empty_the_cache()
    assert (printed(project), pins(project)) == ("1", {"dep": first})

    assert f"'dep' moves from {first[:12]} to {second[:12]}" in project.call("fetch", "--update", "dep").err
    assert (printed(project), pins(project)) == ("2", {"dep": second})


def test_update_moves_only_the_sources_named(project, dep):
    first = dep.commit(header(1))
    project.manifest(
        """
        fetch:
          dep: {git: ../dep, rev: main}
          other: {git: ../dep, rev: HEAD}
        sources: main.c
        include_roots: [$(fetch.dep)/include, $(fetch.other)]
        """
    ).configure()
    second = dep.commit(header(2))
    project.call("fetch", "--update", "other")
    assert pins(project) == {"dep": first, "other": second}
    project.call("fetch", "--update")
    assert pins(project) == {"dep": second, "other": second}
    assert "did you mean 'other'?" in project.call("fetch", "--update", "othr").err


def test_a_rev_may_be_a_tag_or_a_commit_and_editing_it_pins_afresh(project, dep):
    commits = [dep.commit(header(value)) for value in range(4)]
    dep.git("tag", "--annotate", "--message", "one", "v1.0", commits[0])
    for rev, commit in zip(("v1.0", commits[1].upper(), commits[2][:9]), commits, strict=False):
        project.manifest(HEADER_USER.replace("rev: main", f"rev: '{rev}'")).configure()
        assert pins(project) == {"dep": commit}
    before = (project / "gencuda.lock").read_text()
    project.manifest(HEADER_USER.replace("rev: main", "rev: v9"))
    assert "cannot fetch 'dep', v9 of ../dep" in project.refusal()
    assert (project / "gencuda.lock").read_text() == before


def test_offline_uses_the_cache_or_says_what_it_lacks(project, dep):
    dep.commit(header(1))
    assert "'dep' is not pinned in gencuda.lock, and --offline" in project.refusal("--offline")
    project.call("fetch")
    shutil.move(dep.root, dep.root.with_name("gone"))
    project.configure("--offline")
    assert printed(project) == "1"
    empty_the_cache()
    assert "'dep' is not in the cache" in project.ninja(status=1).err


def test_an_override_is_used_live_and_leaves_the_lock_alone(project, dep):
    dep.write(header(5))
    assert "by --override" in project.configure("--override", "dep=../dep", "--offline").out
    assert printed(project) == "5"
    dep.write(header(6))
    assert printed(project) == "6"
    assert not (project / "gencuda.lock").exists()
    assert gencuda.configure(project.root, override={"dep": dep.root}, offline=True).make().ok
    assert "did you mean 'dep'?" in project.refusal("--override", "dep=../dep", "--override", "deb=../dep")
    assert "which is not a folder" in project.refusal("--override", "dep=nowhere")


def test_only_what_an_enabled_target_uses_is_fetched(project):
    project.manifest(
        """
        options: {extra: false}
        fetch:
          absent: {git: ../absent, rev: main}
        targets:
          app:
            sources: main.c
            when: {if: {extra: true}, include_roots: $(fetch.absent)}
          more: {enabled: $(extra), sources: main.c, deps: "absent//:core"}
        """,
        "main.c",
    ).configure()
    assert project.call("fetch") == (0, "No enabled target uses a fetched source.\n", "")
    assert "cannot fetch 'absent'" in project.refusal("-D", "extra=true")
    assert not (project / "gencuda.lock").exists()


def test_a_source_with_a_manifest_is_a_subproject(project, dep):
    inner = Repository(project.root.parent / "inner")
    inner.commit({"gencuda.yaml": "{type: headers, public: {defines: INNER=100}}"})
    commit = dep.commit(
        {
            "gencuda.yaml": f"""
                version: 3.1
                options: {{factor: 1}}
                fetch: {{inner: {{git: "{inner.root}", rev: main}}}}
                subprojects: util
                targets:
                  core: {{type: static_library, sources: core.c, deps: [//util, inner//],
                          public: {{include_roots: include}}}}
                  broken: {{sources: absent.c}}
                """,
            "core.c": "int util(void); int core(void) { return util() + INNER; }",
            "include/dep.h": "int core(void);\n#define VALUE core()\n",
            "util/gencuda.yaml": "{type: static_library, sources: $(root)/u.c, defines: N=$(factor)*$(version.major)}",
            "u.c": "int util(void) { return N; }",
        }
    )
    project.manifest(
        """
        version: 9
        fetch: {dep: {git: ../dep, rev: main}}
        targets:
          demo: {sources: main.c, deps: dep//core, defines: FROM=$(fetch.dep.commit)}
          wrap: {type: static_library, sources: $(fetch.dep)/u.c, defines: N=0,
                  public: {deps: "dep//:core"}, install: true}
        """
    ).configure("-D", "factor=2")
    assert printed(project) == "106"
    assert f"-DFROM={commit}" in project.flags("main.c")
    assert set(pins(project)) == {"dep", "inner"}
    assert (project / "build/__fetch/dep/util/lib/libutil.a").exists()
    assert (project / "build/obj/wrap/__fetch/dep/u.c.o").exists()
    project.ninja("dep//:core", "dep//util:util")

    assert "refers to" not in project.gencuda("install", "--prefix", "prefix").err
    assert (project / "prefix/include/dep.h").exists()
    assert "unknown option 'facto'" in project.refusal("-D", "facto=2")
    project.write({"main.c": "broken"})
    assert set(gencuda.configure(project.root).make().artifacts) >= {"dep//:core", "wrap"}


@pytest.mark.parametrize(
    ("label", "said"),
    [
        ("dep//:cor", "did you mean 'dep//:core'?"),
        ("dep", "write dep// or dep//:TARGET"),
        ("deb//:core", "no entry of `fetch` is named 'deb'"),
        ("bare//", "'bare' has no gencuda.yaml"),
    ],
)
def test_a_wrong_label_says_what_would_be_right(project, dep, label, said):
    bare = dep.commit(header(1))
    dep.commit({"gencuda.yaml": "targets: {core: {type: headers}}"})
    fetch = f"fetch: {{dep: {{git: ../dep, rev: main}}, bare: {{git: ../dep, rev: '{bare}'}}}}"
    assert said in project.manifest(f"{fetch}\nsources: main.c\ndeps: '{label}'").refusal()


def test_conflicting_pins_name_both_places(project, dep):
    project.write({"sub/gencuda.yaml": "fetch: {dep: {git: ../../dep, rev: v2}}\ntype: headers"})
    project.manifest("fetch: {dep: {git: ../dep, rev: v1}}\nsubprojects: sub")
    said = project.refusal()
    assert "sub/gencuda.yaml:1:9: error: 'dep' has two conflicting pins: v1 of ../dep, and v2 of ../../dep" in said
    assert "\ngencuda.yaml:1:9: note: the other is here" in said
    project.manifest("fetch: {dep: {git: ../dep, rev: v2}}\nsubprojects: sub").configure()


def test_fetching_runs_no_filter_or_hook_and_keeps_the_bytes(project, dep, monkeypatch):
    dep.commit(header(1) | {".gitattributes": "* filter=spy text eol=crlf\ninclude export-ignore\n"})
    mark = project / "ran"
    hook = project.script("hooks/reference-transaction", f"touch '{mark}'")
    settings = f"[filter \"spy\"]\nsmudge = touch '{mark}'\n[core]\nhooksPath = {os.path.dirname(hook)}\n"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.write({"gitconfig": settings}) / "gitconfig"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(mark))
    (fetched,) = project.resolve().fetched
    file = Path(fetched.folder, "include/dep.h")
    assert (file.read_bytes(), file.stat().st_mode & 0o222, mark.exists()) == (b"#define VALUE 1\n", 0, False)


def test_a_secret_in_the_address_reaches_neither_the_lock_nor_a_message(project, dep, monkeypatch):
    dep.commit(header(1))
    monkeypatch.setenv("PLACE", "../dep")
    done = project.manifest(HEADER_USER.replace("../dep", "$(env.PLACE)")).configure()
    assert "../dep" not in done.out + done.err + (project / "gencuda.lock").read_text()


@pytest.mark.parametrize(
    ("lock", "said"),
    [
        ("<<<<<<< HEAD\n{}", "gencuda.lock is damaged"),
        ('{"format": 2}', "comes from a newer gencuda"),
        ('{"format": 1, "fetch": {"dep": {"git": "../dep", "rev": "main", "commit": "../x"}}}', "has no full commit"),
        (
            '{"format": 1, "fetch": {"dep": {"git": "../dep", "rev": "main", "commit": "%s"}}}' % ("1" * 40),
            "--update dep",
        ),
    ],
)
def test_a_lock_that_cannot_be_followed_is_refused_and_kept(project, dep, lock, said):
    dep.commit(header(1))
    assert said in project.write({"gencuda.lock": lock}).refusal()
    assert (project / "gencuda.lock").read_text() == lock


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("a: {git: x}", "needs either 'git' and 'rev', or 'url' and 'sha256'"),
        ("a: {git: x, tag: v1}", "did you mean 'rev'?"),
        ("a: {git: x, rev: --upload-pack=x}", "is not a tag, branch or commit"),
        ("a: {url: 'http://localhost/a', sha256: abc}", "is not a SHA-256 hash"),
        ("a: {url: a.tar, sha256: abc}", "must start with https://"),
        ("a.b: {git: x, rev: y}", "cannot be a fetched source's name"),
    ],
)
def test_a_wrong_entry_is_refused(project, entry, said):
    assert said in project.write({"main.c": MAIN}).manifest(f"fetch: {{{entry}}}\nsources: main.c").refusal()


def test_each_value_of_a_variable_revision_keeps_its_pin(project, dep):
    first = dep.commit(header(1))
    dep.git("tag", "v1")
    second = dep.commit(header(2))
    project.manifest(HEADER_USER.replace("main}", "$(r)}") + "options: {r: main}").configure()
    project.configure("-D", "r=v1")
    dep.commit(header(3))
    project.configure()
    assert pins(project) == {"dep@main": second, "dep@v1": first}


def test_an_update_by_name_ignores_a_recorded_override(project, dep):
    dep.commit(header(1))
    project.configure()
    project.configure("--override", f"dep={dep.root}")
    second = dep.commit(header(2))
    assert project.call("fetch", "--update", "dep").status == 0
    assert pins(project) == {"dep": second}
