"""What may leave the machine in an sdist or a wheel."""

import shutil
import tarfile
import zipfile

import pytest

from tests.backend.environments import PYPROJECT, built, extension, hook
from tests.fetch.sources import Repository
from tests.workspace import Workspace

TRACKED = {
    "pyproject.toml": PYPROJECT,
    "gencuda.yaml": "version: 1\ntype: python_extension\nmodule: my_op._C\nsources: '*.c'\n"
    "include_roots: include\ndata: assets",
    "a.c": extension("_C", "1"),
    "my_op/__init__.py": "",
    "assets/table.txt": "",
    "include/a.h": "",
}
IGNORED = {".gitignore": "*.key\nmade.h\n", "my_op/a.key": "", "assets/b.key": "", "c.key": ""}


def sdist_names(project, **options):
    with tarfile.open(built(project, "build_sdist", **options)) as archive:
        return {name.partition("/")[2] for name in archive.getnames()} - {"PKG-INFO"}


@pytest.mark.thorough
def test_an_sdist_holds_what_is_tracked_or_read_and_gives_the_whole_wheel(project, tmp_path):
    Repository(project.root).commit(TRACKED)
    needed = {"new.c": '#include "new.h"', "new.h": "#include <made.h>", "include/made.h": "", "my_op/new.py": ""}
    project.write(IGNORED | needed | {"deploy_key": "", "include/unused.h": ""})
    Workspace(tmp_path / "private").write({"patients.py": ""})
    for link in ("linked", "my_op/linked", "assets/linked"):
        (project / link).symlink_to(tmp_path / "private")
    (project / "my_op/alias.py").symlink_to("a.key")
    said = hook(project, "build_sdist").err
    assert "git does not track: deploy_key, include/unused.h\n" in said
    assert "git ignores, since the build may read them: include/made.h\n" in said
    assert sdist_names(project) == {*TRACKED, *needed}

    direct = set(zipfile.ZipFile(built(project)).namelist())
    assert {name for name in direct if "dist-info" not in name and "_C" not in name} == {
        *("my_op/__init__.py", "my_op/new.py", "my_op/assets/table.txt")
    }
    # The checkout in which it is unpacked must have no say.
    Repository(tmp_path / "other").commit({".gitignore": "*.py\n*.txt"})
    project.run("tar", "-xf", "dist/my_op-1.tar.gz", "-C", tmp_path / "other")
    assert set(zipfile.ZipFile(built(Workspace(tmp_path / "other/my_op-1"))).namelist()) == direct


@pytest.mark.parametrize("place", ["no checkout", "another owner", "ignored folder"])
def test_ignore_files_hold_where_git_cannot_answer(project, tmp_path, place):
    project.write(TRACKED | IGNORED)
    if place == "another owner":
        Repository(project.root).commit(TRACKED)
    elif place == "ignored folder":
        Repository(tmp_path).write({".gitignore": "*"})
    env = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"} if place == "another owner" else {}
    assert sdist_names(project, env=env) == set(TRACKED)


def test_submodules_and_included_files_are_shipped(project, tmp_path):
    Repository(tmp_path / "third").commit({"lib.h": "", ".gitignore": "*.pem"})
    (checkout := Repository(project.root)).commit(
        TRACKED | {"pyproject.toml": PYPROJECT + "[tool.gencuda]\n    include = ['c.key']"}
    )
    checkout.git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "third", "third")
    project.write(IGNORED | {"third/x.pem": "", "third/notes": ""})
    assert sdist_names(project) == {*TRACKED, ".gitmodules", "third/.gitignore", "third/lib.h", "c.key"}


def test_a_folder_that_is_linked_into_a_package_reaches_the_sdist(project):
    (project.write(TRACKED) / "my_op/include").symlink_to("../include")
    (checkout := Repository(project.root)).commit(TRACKED)
    checkout.git("add", "my_op/include")
    assert sdist_names(project) == {*TRACKED, "my_op/include/a.h"}


def test_a_project_that_cannot_be_configured_here_still_gives_an_sdist(project):
    Repository(project.root).commit(TRACKED | {"gencuda.yaml": TRACKED["gencuda.yaml"] + "\npackages: no-such-package"})
    assert "cannot tell which" in hook(project.write({"new.c": ""}), "build_sdist").err
    assert sdist_names(project) == set(TRACKED)


def test_a_source_from_outside_the_project_must_be_included(project, tmp_path):
    Repository(project.root).commit(TRACKED)
    (project / "b.c").symlink_to(shutil.copy(project / "include/a.h", tmp_path / "b.c"))
    assert "link that leaves the project: b.c" in hook(project, "build_sdist", status=2).err
    project.write({"pyproject.toml": PYPROJECT + "[tool.gencuda]\n    include = ['b.c']"})
    assert sdist_names(project) == {*TRACKED, "b.c"}


@pytest.mark.parametrize(
    "change",
    [
        {"gencuda.yaml": TRACKED["gencuda.yaml"].replace("'*.c'", "[a.c, ../core/f.c]")},
        {"gencuda.yaml": TRACKED["gencuda.yaml"].replace("roots: include", "roots: ../core"), "a.c": "#include <f.c>"},
        {"a.c": '#include "../core/f.c"'},
    ],
)
def test_an_sdist_that_could_not_be_built_is_refused(project, change):
    project.write(TRACKED | change | {"../core/f.c": ""})
    assert "outside the sdist's folder: ../core/f.c\n" in hook(project, "build_sdist", status=2).err


def test_a_submodule_must_be_checked_out_or_excluded(project):
    (checkout := Repository(project.root)).commit(TRACKED)
    checkout.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},third/lib")
    (project / "third/lib").mkdir(parents=True)
    assert "not checked out: third/lib\n" in hook(project, "build_sdist", status=2).err
    project.write({"pyproject.toml": PYPROJECT + "[tool.gencuda]\n    exclude = ['third']"})
    assert sdist_names(project) == set(TRACKED)
