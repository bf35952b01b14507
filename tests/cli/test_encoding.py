def test_the_c_locale_gives_the_same_build_files(project):
    project.manifest(
        "sources: [zo\u00eb.c, \u00e9*.c]\ndefines: {WHO: Zo\u00eb}", "zo\u00eb.c", "\u00e91.c"
    ).configure()
    expected = project.database()
    (project / "compile_commands.json").unlink()
    project.gencuda("configure", env={"LC_ALL": "C"})
    assert project.database() == expected


def test_a_python_that_cannot_name_a_file_says_what_to_set(project):
    project.manifest("sources: zo\u00eb.c", "zo\u00eb.c")
    done = project.gencuda("configure", status=None, env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert done.status and "PYTHONUTF8=1" in done.err and "Traceback" not in done.err
