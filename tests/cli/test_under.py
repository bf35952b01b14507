from tests.workspace import MAIN


def test_a_tool_stands_before_the_program(project):
    project.write({"a.c": MAIN}).manifest("name: app\ntype: executable\nsources: a.c\ntest: {args: [x y]}")
    for name in ("ncu", "compute-sanitizer", "cuda-gdb"):
        project.script(f"my tools/{name}", 'printf "<%s>" "$@"; echo; exit "${STATUS:-0}"')
    program = project / "build/bin/app"
    assert project.gencuda("run", "--under", "'my tools/ncu' -k 'a b'", "--", "1").out == f"<-k><a b><{program}><1>\n"
    assert project.gencuda("run", "--under", "'my tools/cuda-gdb'", "--", "1").out == f"<--args><{program}><1>\n"
    checked = ("test", "--under", "'my tools/compute-sanitizer' --tool racecheck")
    assert f"<--error-exitcode=1><--tool><racecheck><{program}><x y>" in project.gencuda(*checked).out
    assert "FAIL app" in project.gencuda(*checked, env={"STATUS": "1"}, status=1).out
    assert f"<--args><{program}><x y>" in project.gencuda("test", "--under", "'my tools/cuda-gdb'").out
    assert "neither on PATH nor in the toolkit" in project.gencuda("run", "--under", "absent", status=None).err
