import os
import shutil
import sys

from tests import tools
from tests.workspace import MAIN

ECHO = '#include <stdio.h>\nint main(int c, char** v) { printf("%d %s\\n", N, v[c - 1]); return 7; }'


def test_configure_ends_with_a_summary(project):
    lines = project.manifest("sources: a.cu\narches: 90a", "a.cu").configure().out.splitlines()
    assert lines[0].startswith(f"Toolkit  CUDA {tools.toolkit().version} (")
    assert lines[1].startswith("Host     gcc ")
    assert lines[2:] == [
        "SASS     90a",
        "PTX      none, so newer GPUs cannot run this build",
        "Profile  release",
        "Targets  demo",
        "Next     ninja",
    ]


def test_run_configures_builds_and_passes_everything_through(project):
    project.write({"gencuda.yaml": "sources: a.c\ndefines: N=1", "a.c": ECHO})
    assert project.gencuda("run", "-C", "demo", "demo", "--", "-v x", folder="..", status=7).out == "1 -v x\n"


def test_flags_and_variables_merge_into_the_record_until_configure_starts_afresh(project):
    project.write({"gencuda.yaml": "options: {a: 1, b: 1}\nsources: a.c\ndefines: N=$(a)$(b)$(env.C:-1)", "a.c": ECHO})

    def printed(*arguments, **env):
        return project.gencuda("run", *arguments, env=env, status=7).out.split()[0]

    assert [printed("-Da=2"), printed("-Db=3"), printed(C="4"), printed()] == ["211", "231", "234", "234"]
    project.configure()
    assert printed() == "111"


def test_build_exits_1_on_a_compile_error_and_2_on_wrong_usage(project):
    project.write({"gencuda.yaml": "targets: {good: {sources: a.c}, bad: {sources: b.c}}", "a.c": MAIN, "b.c": "?"})
    project.gencuda("build", "good")
    assert "b.c:1:1: error" in project.gencuda("build", status=1).out
    assert "did you mean 'good'?" in project.gencuda("build", "god", status=2).err
    assert "the executables are: good, bad" in project.gencuda("run", status=2).err
    assert "there is no gencuda.yaml" in project.gencuda("build", folder="..", status=2).err
    assert "not a folder" in project.gencuda("-C", "nowhere", "build", status=2).err


def test_the_packaged_ninja_serves_when_there_is_none_on_path(project):
    project.write({"gencuda.yaml": "sources: a.c", "a.c": MAIN, "tools/.keep": ""})
    for name in ("g++", "gcc", "as", "ld"):
        (project / "tools" / name).symlink_to(shutil.which(name))
    bare = {"PATH": str(project / "tools")}
    assert "Next     gencuda build" in project.gencuda("configure", env=bare).out
    project.gencuda("run", env=bare)
    project.script("tools/ninja", f'echo "mine $*" >&2; exec "{tools.packaged_ninja()}" "$@"')
    assert "mine demo" in project.gencuda("run", env=bare).err


def test_a_build_folder_named_build_is_found_without_the_flag(project):
    project.write({"gencuda.yaml": "sources: a.c", "a.c": MAIN}).configure("-B", "build")
    project.gencuda("run")
    project.gencuda("run", folder="build")
    assert not (project / "build.ninja").exists()
    assert "pass -B build" in project.refusal()


def test_files_of_the_user_are_never_overwritten(project):
    project.write({"gencuda.yaml": "sources: a.c", "a.c": MAIN, "build.ninja": "mine", "compile_commands.json": "[{}]"})
    assert "build.ninja was not written by gencuda" in project.refusal()
    assert (project / "build.ninja").read_text() == "mine"
    os.remove(project / "build.ninja")
    assert "compile_commands.json is not gencuda's" in project.configure().err
    assert (project / "compile_commands.json").read_text() == "[{}]"
    assert "holds sources" in project.refusal("-B", ".")
    assert "holds sources" in project.write({"src/deep/b.c": ""}).refusal("-B", "src")


def test_a_record_of_a_newer_format_is_refused(project):
    project.write({"gencuda.yaml": "sources: a.c", "a.c": MAIN}).configure()
    project.write({"build.ninja": (project / "build.ninja").read_text().replace('"format": 1', '"format": 2')})
    assert "comes from a newer gencuda" in project.call("build").err


def test_python_dash_m():
    assert tools.output(sys.executable, "-m", "gencuda", "--version", cwd=tools.REPOSITORY).startswith("gencuda 0.")
