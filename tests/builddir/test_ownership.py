"""gencuda overwrites and removes only what it has recorded as its own."""

import shutil

import pytest

from tests.workspace import MAIN

MANIFEST = """
targets:
  tables: {type: generated, command: [touch, $(out)], outputs: [v.h]}
  app: {sources: [main.c], deps: [tables], data: [table.txt]}
"""


@pytest.mark.thorough
@pytest.mark.parametrize(
    "path", ["gen/tables/notes.txt", "bin/app/results.csv", "bin/app", "bin/table.txt", "obj", "obj/app/main.c.o"]
)
@pytest.mark.parametrize("is_first_build", [True, False])
def test_a_file_of_the_users_in_the_way_is_named_and_kept(project, path, is_first_build):
    project.write({"main.c": MAIN, "table.txt": ""})
    if not is_first_build:
        project.manifest("targets: {other: {type: generated, command: [touch, $(out)], outputs: [x]}}").build()
    project.manifest(MANIFEST).write({f"build/{path}": "mine"})
    assert f"build/{path} is in the way of this build, and gencuda did not make it" in project.refusal()
    assert (project / f"build/{path}").read_text() == "mine"
    (project / f"build/{path}").unlink()
    assert "app" in project.build()


def test_files_of_the_users_beside_the_outputs_outlast_their_targets(project):
    files = {"build/bin/notes.txt": "mine", "build/gen/notes.txt": "mine"}
    project.write({"main.c": MAIN, "table.txt": "", **files}).manifest(MANIFEST).build()
    project.manifest("name: other\nsources: [main.c]").make()
    assert not (project / "build/bin/app").exists() and not (project / "build/gen/tables").exists()
    assert all((project / path).read_text() == "mine" for path in files)

    project.write({"build/bin/app": "mine"}).manifest(MANIFEST)
    assert "build/bin/app is in the way" in project.refusal()


def test_outputs_are_still_known_after_the_state_folder_is_deleted(project):
    project.write({"main.c": MAIN, "table.txt": ""}).manifest(MANIFEST).build()
    shutil.rmtree(project / "build/.gencuda")
    project.make()
    project.run("build/bin/app")


def test_clearing_a_named_cache_leaves_the_users_files(project):
    files = {"kept/cache-2/ab/notes.txt": "mine", "kept/load-1/notes.txt": "mine"}
    project.write({"main.c": MAIN, **files}).manifest("sources: [main.c]\npipeline: staged").build("--cache", "kept")
    assert len([path for path in (project / "kept").rglob("*") if path.is_file()]) > 4
    assert project.call("cache", "clear").status == 0
    left = {str(path.relative_to(project.root)) for path in (project / "kept").rglob("*") if path.is_file()}
    assert left - {"kept/cache-2/CACHEDIR.TAG"} == set(files)
