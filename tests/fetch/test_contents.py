"""A fetched folder holds what was asked for: submodules, large files and patches, and nobody's edits."""

import os
from pathlib import Path

import pytest

from tests import tools
from tests.fetch.sources import HEADER_USER, PRINT, Repository, header, printed, sha256, tar_of
from tests.workspace import Workspace

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(b'x')}\nsize 1\n"


def with_keys(project, keys):
    return project.manifest(HEADER_USER.replace("rev: main", f"rev: main, {keys}"))


def files(project):
    top = Path(project.resolve().fetched[0].folder)
    return {str(path.relative_to(top)): path.read_text() for path in top.rglob("[!.]*") if path.is_file()}


def add_submodule(repository, url, path):
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", url, path)
    repository.git("commit", "--message", "add")


def test_submodules_come_at_their_recorded_commits(project, dep):
    leaf, inner = (Repository(project.root.parent / name) for name in ("leaf", "inner"))
    leaf.commit({"l.h": "recorded"})
    inner.commit({"i.h": ""})
    add_submodule(inner, str(leaf.root), "deep")
    dep.commit(header(1))
    add_submodule(dep, "../inner", "third party/inner")
    add_submodule(dep, "../leaf", "tests")
    leaf.commit({"l.h": "later"})
    needed = header(1) | {"third party/inner/i.h": "", "third party/inner/deep/l.h": "recorded"}
    assert files(project) == needed | {"tests/l.h": "recorded"}
    assert files(with_keys(project, "submodules: [third party/inner/]")) == needed
    assert files(with_keys(project, "submodules: false")) == header(1)
    assert "did you mean 'tests'?" in with_keys(project, "submodules: [test]").refusal()
    leaf.root.rename(leaf.root.with_name("gone"))
    assert "in its submodule tests: " in with_keys(project, "submodules: [tests]").refusal()


def test_a_link_out_of_a_repository_is_left_out(project, dep):
    project.write({"private.h": "private"})
    for name, destination in {"out.h": project / "private.h", "through.h": "out.h", "alias.h": "real.h"}.items():
        (dep / name).symlink_to(destination)
        dep.git("add", name)
    dep.commit(header(1) | {"real.h": "public"})
    assert "which is left out: out.h" in project.configure().err
    assert files(project) == header(1) | {"real.h": "public", "alias.h": "public"}


def test_a_file_in_git_lfs_is_fetched(project, dep):
    tools.need("git-lfs")
    dep.git("lfs", "install", "--local")
    dep.commit({".gitattributes": "*.h filter=lfs -text\n"} | header(4))
    assert "git-lfs" in dep.git("show", "HEAD:include/dep.h")
    assert files(project) == header(4)


def test_a_pointer_is_refused_or_left_out(project, dep, server):
    dep.commit(header(1) | {"table.bin": POINTER})
    assert "table.bin is kept in Git LFS" in project.refusal()
    assert files(with_keys(project, "lfs: false")) == header(1)
    archive = tar_of({"a/table.bin": POINTER.encode()})
    assert "table.bin is only a pointer" in server.offer(project, "a.tgz", archive).refusal()


def patch(old, new):
    return f"--- a/include/dep.h\n+++ b/include/dep.h\n@@ -1 +1 @@\n-#define VALUE {old}\n+#define VALUE {new}\n"


@pytest.mark.thorough
def test_patches_apply_in_order_to_a_copy_and_an_edit_to_one_rebuilds(project, dep):
    Repository(Path(os.environ["XDG_CACHE_HOME"]))  # Some people keep their whole home in git.
    dep.commit(header(1))
    project.call("fetch")
    project.write({"a.patch": dep.write(header(2)).git("diff"), "b.patch": patch(2, 3).replace("\n", "\r\n").encode()})
    with_keys(project, "patches: [a.patch, b.patch]").configure("--offline")
    assert printed(project) == "3"
    assert printed(project.write({"b.patch": patch(2, 4)})) == "4"
    assert "b.patch does not apply to 'dep'" in with_keys(project, "patches: b.patch").refusal()
    assert "the patch c.patch is not a file" in with_keys(project, "patches: c.patch").refusal()
    assert files(project.manifest(HEADER_USER)) == header(1)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["dep.h", "stdio.h"], ids=["changed", "added"])
def test_an_edit_in_the_store_reaches_no_build_and_is_not_lost(project, dep, name):
    dep.commit(header(1))
    project.build()
    folder = Path(project.resolve().fetched[0].folder)
    (folder / "include/dep.h").chmod(0o644)
    project.configure("--offline")
    project.configure()
    Workspace(folder).write({f"include/{name}": "#define VALUE 9\n"})
    other = Workspace(project.root.parent / "other").write({"main.c": PRINT, "gencuda.yaml": HEADER_USER})
    other.write({"gencuda.lock": (project / "gencuda.lock").read_text()})
    assert "may have been edited" in other.refusal("--offline")
    assert "has been moved to" in project.ninja().err
    assert printed(project) == "1"
    assert [path.read_text() for path in folder.parent.glob(f"edited-*/include/{name}")] == ["#define VALUE 9\n"]
