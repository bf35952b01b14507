import os
import sys

import pytest

GENERATOR = """
    import pathlib, sys
    number = int(open("number.txt").read())
    pathlib.Path(sys.argv[1]).write_text("int table(void);")
    pathlib.Path(sys.argv[2], "table.c").write_text(f"int table(void) {{ return {number}; }}")
"""


@pytest.fixture
def generated(project, each_ninja):
    project.write(
        {
            "gencuda.yaml": "subprojects: gen\nsources: main.c\ndeps: //gen",
            "gen/gencuda.yaml": """
                type: generated
                command: $(python) make.py $(out) $(out_dir)
                inputs: number.txt
                outputs: [table.h, table.c]
            """,
            "gen/make.py": GENERATOR,
            "gen/number.txt": "3",
            "main.c": '#include "table.h"\nint main(void) { return table(); }',
        }
    ).build()
    return project


def test_only_outputs_that_changed_rebuild_their_users(generated):
    generated.run("build/bin/demo", status=3)
    assert generated.write({"gen/number.txt": "4"}).make() == {"table.c", "table.c.o", "demo"}
    generated.run("build/bin/demo", status=4)


def test_a_script_in_the_command_is_an_input_and_a_missing_output_fails(generated):
    log = generated.write({"gen/make.py": "pass"}).ninja(status=1).out
    assert "the command did not write build/gen/gen/gen/table.h" in log
    generated.write({"gen/make.py": GENERATOR}).make()
    generated.run("build/bin/demo", status=3)


def test_a_file_after_an_equals_sign_and_the_program_on_path_are_inputs(project, monkeypatch):
    project.write({"gencuda.yaml": "type: generated\ncommand: maker --in=v.txt $(out)\noutputs: o", "v.txt": "1"})
    made = project / "build/gen/demo/o"
    for name in ("first", "second"):
        project.write({f"{name}/maker": f'#!/bin/sh\necho {name} $(cat "${{1#*=}}") >"$2"'})
        (project / name / "maker").chmod(0o755)
        monkeypatch.setenv("PATH", str(project / name), prepend=":")
        project.build()
        assert made.read_text() == f"{name} 1\n"
    project.write({"v.txt": "2"}).make()
    assert made.read_text() == "second 2\n"


def test_data_is_copied_beside_the_artifact(project):
    project.manifest(
        """
        subprojects: plugin
        type: static_library
        sources: a.c
        data: [in/*.txt, assets, $(target.//plugin)]
        """,
        *("a.c", "in/x.txt", "assets/deep/y.bin", "plugin/p.c"),
    ).write({"plugin/gencuda.yaml": "type: module\nsources: p.c"}).build()
    copied = {str(path.relative_to(project / "build/lib")) for path in (project / "build/lib").rglob("*.*")}
    assert copied == {"libdemo.a", "x.txt", "assets/deep/y.bin", "plugin.so"}
    assert project.write({"in/x.txt": "new"}).make() == {"x.txt"}
    assert (project / "build/lib/x.txt").read_text() == "new"


def test_what_a_python_generator_imports_and_reads_is_tracked(project, monkeypatch):
    script = "import sys, values\nopen(sys.argv[1], 'w').write(values.TEXT + open('more.txt').read())"
    monkeypatch.setenv("PYTHONPATH", str(project / "far"))
    project.write({"make.py": script, "far/values.py": "TEXT = 'a'", "more.txt": "1"})
    project.manifest("type: generated\ncommand: $(python) -B make.py $(out)\noutputs: o").build()
    for files, text in (
        ({"far/values.py": "TEXT = 'b'"}, "b1"),
        ({"more.txt": "2"}, "b2"),
        ({"values.py": "TEXT = 'c'"}, "c2"),
    ):
        assert project.write(files).make() == {"o"}
        assert (project / "build/gen/demo/o").read_text() == text
    assert project.write({"unrelated.py": ""}).make() == set()


def test_the_environments_own_sitecustomize_still_runs(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(project / "site"))
    project.write({"site/sitecustomize.py": "import sys; sys.mine = 'yes'"})
    script = "import sys; open(sys.argv[1], 'w').write(sys.mine)"
    project.write({"make.py": script}).manifest(
        "type: generated\ncommand: $(python) make.py $(out)\noutputs: o"
    ).build()
    assert (project / "build/gen/demo/o").read_text() == "yes"


def test_a_python_that_cannot_be_followed_runs_every_time(project):
    project.write({"make.py": "import sys; open(sys.argv[1], 'w')"})
    project.manifest("type: generated\ncommand: $(python) -I make.py $(out)\noutputs: o").configure()
    assert ["GENERATE" in project.ninja().out for _ in range(2)] == [True, True]
    assert "name a depfile" in project.call("explain").out


def test_a_depfile_names_further_inputs(project, each_ninja):
    script = 'cat "a b.txt" >"$1"; printf "o: a\\\\\\\\ b.txt \\\\\\\\\\n gone.txt\\n" >"$2"'
    manifest = "type: generated\ncommand: [sh, make.sh, $(out), $(out_dir)/deps.d]\noutputs: o\ndepfile: %s"
    project.write({"make.sh": script.replace("\\\\\\\\", "\\\\"), "a b.txt": "1"}).manifest(manifest % "deps.d").build()
    assert project.write({"a b.txt": "2"}).make() == project.write({"gone.txt": ""}).make() == {"o"}
    assert (project / "build/gen/demo/o").read_text() == "2"
    assert "did not write build/gen/demo/other.d" in project.manifest(manifest % "other.d").ninja(status=1).out
    assert "must lie below $(out_dir)" in project.manifest(manifest % "../deps.d").refusal()


def test_one_build_is_enough_after_its_program_was_cleaned(project):
    manifest = """
        targets:
          maker: {sources: maker.c}
          made: {type: generated, command: [$(target.maker), $(out)], outputs: o}
    """
    maker = '#include <stdio.h>\nint main(int count, char** words) { return !fopen(words[1], "w"); }'
    project.manifest(manifest).write({"maker.c": maker}).build()
    project.ninja("-t", "clean")
    assert project.make() == {"maker.c.o", "maker", "o"}


def test_workers_globs_and_bytecode_hide_nothing(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    script = """
        import glob, multiprocessing, sys, values
        def text_of(path):
            return open(path, "r+").read()
        if __name__ == "__main__":
            with multiprocessing.Pool(1) as pool:
                open(sys.argv[1], "w").write(values.TEXT + "".join(pool.map(text_of, sorted(glob.glob("parts/*")))))
    """
    project.write({"make.py": script, "values.py": "TEXT = 'a'", 'parts/1"': "1"})
    os.utime(project / "values.py", (1e9, 1e9))
    project.run(sys.executable, "-c", "import values")
    project.manifest("type: generated\ncommand: $(python) make.py $(out)\noutputs: o").build()
    for files, text in (({'parts/1"': "2"}, "a2"), ({"parts/2": "3"}, "a23"), ({"values.py": "TEXT = 'b'"}, "b23")):
        os.utime(project.write(files) / "values.py", (1e9, 1e9))
        project.make()
        assert (project / "build/gen/demo/o").read_text() == text
