import os
import shutil
import time

import pytest

from tests import tools
from tests.workspace import MAIN

pytestmark = pytest.mark.usefixtures("each_ninja")


@pytest.fixture
def built(project, each_ninja):
    project.write({"gencuda.yaml": "sources: ['**/*.c']\ndefines: N=1", "main.c": "int main() { return N; }"}).build()
    return project


def test_ninja_has_no_need_to_configure_after_configure(project):
    project.write({"gencuda.yaml": "sources: ['*.c']", "main.c": MAIN}).configure()
    assert project.ninja().out.count("CHECK") == 1


def test_a_manifest_edit(built):
    assert built.manifest("sources: ['**/*.c']\ndefines: N=2").make() == {"main.c.o", "demo"}
    built.run("build/bin/demo", status=2)


def test_an_older_manifest_moved_into_place(built):
    built.write({".old": "sources: main.c\ndefines: N=3"})
    os.utime(built / ".old", (1e9, 1e9))
    (built / ".old").replace(built / "gencuda.yaml")
    built.make()
    built.run("build/bin/demo", status=3)


@pytest.mark.thorough
def test_files_and_folders_come_and_go_under_a_glob(built):
    # The folder has the name of the target, which Ninja must not confuse with it.
    assert built.write({"demo/deep/new.c": "int fresh;"}).make() == {"new.c.o", "demo"}
    assert built.write({"demo/more.c": "int more;"}).make() == {"more.c.o", "demo"}
    shutil.rmtree(built / "demo")
    assert built.make() == {"demo"}
    assert "fresh" not in tools.output("nm", built / "build/bin/demo")


@pytest.mark.thorough
def test_a_removed_source_leaves_the_archive_and_a_removed_target_the_build(project):
    project.manifest("type: static_library\nsources: ['*.c']", "a.c", "b.c").build()
    (project / "b.c").unlink()
    project.make()
    assert tools.output("ar", "t", project / "build/lib/libdemo.a") == "a.c.o\n"
    project.manifest("name: other\ntype: static_library\nsources: a.c").make()
    assert os.listdir(project / "build/lib") == ["libother.a"]


@pytest.mark.thorough
def test_nothing_is_rewritten_or_rebuilt_without_a_change(built):
    files = [built / "build.ninja", built / "compile_commands.json"]
    before = [(file.stat().st_ino, file.stat().st_mtime_ns) for file in files]
    assert not built.write({"gencuda.yaml": "sources: ['**/*.c'] # same\ndefines: N=1", "notes.txt": ""}).make()
    built.configure()
    assert not built.make()
    assert [(file.stat().st_ino, file.stat().st_mtime_ns) for file in files] == before


@pytest.mark.thorough
def test_a_broken_manifest_shows_its_place_and_mending_it_is_enough(built):
    assert "gencuda.yaml:1:1: error: unknown key 'sorces'" in built.manifest("sorces: main.c").ninja(status=1).err
    built.manifest("sources: main.c\ndefines: N=4").make()
    built.run("build/bin/demo", status=4)


def test_the_record_is_replayed_in_any_shell_and_after_build_is_deleted(project):
    manifest = "options: {n: 1}\nsources: main.c\ndefines: N=$(n)+$(env.BONUS)"
    project.write({"gencuda.yaml": manifest, "main.c": "int main() { return N; }"})
    project.gencuda("configure", "-D", "n=5", "--profile", "debug", env={"BONUS": "10"})
    before = project.database()
    shutil.rmtree(project / "build")
    (project / "compile_commands.json").unlink()
    project.script("bin/g++", "exit 1")
    project.make(env={"BONUS": "99", "CC": "false", "PATH": f"{project / 'bin'}:{os.environ['PATH']}"})
    project.run("build/bin/demo", status=15)
    assert project.database() == before


def test_a_manifest_from_the_future_neither_loops_nor_hides_an_edit(built):
    for number in (5, 6):
        built.manifest(f"sources: main.c\ndefines: N={number}")
        os.utime(built / "gencuda.yaml", (time.time() + 9000 - number,) * 2)
        built.ninja()
        built.run("build/bin/demo", status=number)
        assert "no work to do" in built.ninja().out


@pytest.mark.thorough
def test_a_separate_build_folder_leaves_the_sources_alone(project):
    project.write({"gencuda.yaml": "sources: src/*.c", "src/main.c": MAIN})
    assert "ninja -C ../out" in project.configure("-B", "../out").out
    project.make(folder="../out")
    assert project.write({"src/new.c": ""}).make(folder="../out") == {"new.c.o", "demo"}
    project.run("../out/bin/demo")
    assert len(project.database("../out")) == 2
    assert sorted(os.listdir(project.root)) == ["gencuda.yaml", "src"]
