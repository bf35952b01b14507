"""Whatever a project's CMake code does, import leaves the user's files as they were."""

import ctypes
import os
import tarfile

import pytest

from gencuda.importing.cmake import private_copy
from tests import tools
from tests.workspace import MAIN

START = "cmake_minimum_required(VERSION 3.24)\nproject(demo NONE)\nset(S ${CMAKE_SOURCE_DIR})\n"
END = "\nenable_language(CXX)\nadd_executable(app main.cpp ${MORE})\ntarget_compile_definitions(app PRIVATE ${SEEN})\n"
SHELL = (
    "execute_process(COMMAND sh -c [[{}]] WORKING_DIRECTORY ${{S}} OUTPUT_VARIABLE SEEN COMMAND_ERROR_IS_FATAL ANY\n"
)
SHELL += "OUTPUT_STRIP_TRAILING_WHITESPACE)\n"


def state(root):
    def of(path):
        return (
            os.readlink(path) if path.is_symlink() else path.is_file() and (path.read_bytes(), path.stat().st_ctime_ns)
        )

    return {path: of(path) for path in root.rglob("*") if path.name != "gencuda.yaml"}


def git(folder, *arguments):
    settings = ("user.name=a", "user.email=a@example.com", "protocol.file.allow=always")
    return tools.output("git", *(word for item in settings for word in ("-c", item)), *arguments, cwd=folder)


def commit_all(folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(folder, *arguments)


@pytest.fixture
def imported(project, tmp_path_factory, monkeypatch):
    """Imports a folder of the project, and returns the manifest, or else the error."""
    tools.need("cmake")
    scratch = tmp_path_factory.mktemp("scratch") / "a b"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))

    def run(folder, *arguments, status=0):
        before = state(project.root)
        done = project.call("import", "cmake", folder, "--", *arguments)
        assert done.status == status, done.out + done.err
        assert state(project.root) == before
        text = done.err if status == 2 else (project / folder / "gencuda.yaml").read_text()
        assert str(scratch) not in text + done.out + done.err
        return text

    return run


def test_no_way_of_writing_reaches_the_originals(project, imported, monkeypatch):
    top = project / "p"
    lists = f"""
        file(RENAME ${{S}}/a.txt ${{S}}/a.bak)
        file(REMOVE ${{S}}/gone.h "{top}/b.txt")
        file(WRITE ${{GIVEN}}/b.txt lost)
        file(WRITE ${{BY_LINK}}/b.txt lost)
        file(WRITE $ENV{{PLACE}}/b.txt lost)
        file(WRITE ${{S}}/../beside.txt lost)
        file(CREATE_LINK ${{CMAKE_BINARY_DIR}}/compile_commands.json ${{S}}/db.json SYMBOLIC)
        set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${{S}}/../bin)
    """
    lists += SHELL.format("cat out/c; for name in back/b.txt absolute out/c far; do echo lost >$name; done")
    project.write({"p/CMakeLists.txt": START + lists + END, "p/main.cpp": MAIN, "outside/c": "READ", "other/d": ""})
    project.write(dict.fromkeys(("p/a.txt", "p/b.txt", "p/gone.h", "beside.txt"), "mine"))
    links = {
        "p/back": top,
        "p/absolute": top / "b.txt",
        "p/out": "../outside",
        "p/far": project / "other/d",
        "alias": top,
    }
    for name, destination in links.items():
        (project / name).symlink_to(destination)
    monkeypatch.setenv("PLACE", str(top))
    text = imported("p", f"-DGIVEN={top}", f"-DBY_LINK:PATH={project / 'alias'}", status=1)
    assert "READ" in text
    assert "the removal of gone.h" in text


@pytest.mark.skipif(ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1) < 3, reason="needs Landlock 3")
def test_a_path_that_a_script_works_out_cannot_be_written(project, imported, monkeypatch, tmp_path):
    script = f"cd {project / 'p'}; rm a; echo lost >b; mv c d; touch e; mktemp && echo >{tmp_path}/cache/kept"
    lists = START + "execute_process(COMMAND sh ${S}/clean.sh)" + END
    project.write({"p/CMakeLists.txt": lists, "p/main.cpp": MAIN, "p/clean.sh": script})
    project.write(dict.fromkeys(("p/a", "p/b", "p/c"), "mine"))
    (tmp_path / "cache").mkdir(exist_ok=True)
    imported("p")
    assert (tmp_path / "cache/kept").exists()

    (project / "p/gencuda.yaml").unlink()
    monkeypatch.setenv("HOME", str(project.root))
    project.write({"p/CMakeLists.txt": START + "file(WRITE $ENV{HOME}/p/a lost)" + END})
    assert "Permission denied" in imported("p", status=2)


def test_what_cmake_names_outside_the_copy_is_added(project, imported, monkeypatch):
    monkeypatch.setattr(private_copy, "_LARGE_FILE", 1000)
    lists = """
        include(../cmake/more.cmake OPTIONAL)
        file(GLOB MORE ../common/*.cpp)
        file(STRINGS large.txt large)
        file(STRINGS old/CMakeCache.txt old)
        set(SEEN ${included} ${large} ${old} ${cached} "ROOT=${S}")
    """
    files = {"cmake/more.cmake": "set(included INCLUDED)", "common/x.cpp": "", "p/old/CMakeCache.txt": "OLD"}
    files |= {"p/large.txt": "LARGE" + "\n" * 2000, "first.cmake": 'set(cached CACHED CACHE STRING "")'}
    project.write({"p/CMakeLists.txt": START + lists + END, "p/main.cpp": MAIN} | files)
    text = imported("p", "-C", "first.cmake")
    assert all(word in text for word in ("INCLUDED", "LARGE", "OLD", "CACHED", "../common/x.cpp", "ROOT=$(dir)"))


@pytest.mark.thorough
@pytest.mark.parametrize("folder", ["repo/p", "worktree/p", "super/sub/p"])
def test_git_gives_the_same_answers_and_changes_nothing(project, imported, folder):
    script = (
        "git diff-index --quiet HEAD -- && echo $(cat ../VERSION)$(git rev-parse HEAD) && git tag t && git rm -q ../V*"
    )
    files = {"p/CMakeLists.txt": START + SHELL.format(script) + END, "p/main.cpp": MAIN, "VERSION": "V"}
    project.write({f"repo/{name}": text for name, text in files.items()} | {"super/a": ""})
    for name in ("repo", "super"):
        commit_all(project / name)
    git(project / "repo", "worktree", "add", "../worktree")
    git(project / "super", "submodule", "add", "../repo", "sub")
    assert "V" + git(project / folder, "rev-parse", "HEAD").strip() in imported(folder, status=1)


def test_a_download_among_the_sources_is_still_a_fetched_source(project, imported):
    project.write({"tiny/tiny.cpp": ""})
    with tarfile.open(archive := project / "tiny.tar", "w") as file:
        file.add(project / "tiny", "tiny")
    lists = f"""
        set(FETCHCONTENT_BASE_DIR ${{S}}/deps CACHE PATH "")
        include(FetchContent)
        FetchContent_Declare(tiny URL "file://{archive}" URL_HASH SHA256={tools.output("sha256sum", archive)[:64]})
        FetchContent_MakeAvailable(tiny)
        set(MORE ${{tiny_SOURCE_DIR}}/tiny.cpp)
    """
    project.write({"p/CMakeLists.txt": START + lists + END, "p/main.cpp": MAIN})
    assert "$(fetch.tiny)/tiny.cpp" in imported("p")


def test_errors_name_the_users_paths(project, imported):
    project.write({"p/CMakeLists.txt": START + 'message(FATAL_ERROR " in ${S}/here")', "p/main.cpp": MAIN})
    assert f"{project / 'p'}/here" in imported("p", status=2)
    project.write({"p/CMakeLists.txt": START + SHELL.format("git init -q sub; touch sub/a.h") + END})
    assert "CMake would check out p/sub" in imported("p", status=2)
