import pytest

from tests import tools

TEMPLATE = """\
#cmakedefine ON_ONE
#  cmakedefine TEXT "@TEXT@ ${TEXT}" // é
#cmakedefine OFF_ONE @ON_ONE@
#cmakedefine ZERO
#cmakedefine LOST
#cmakedefine UNNAMED 1
#cmakedefine01 ON_ONE
#cmakedefine01 EMPTY
#cmakedefine01 UNNAMED
#define PLAIN @TEXT@@ZERO@ /* a@b.c, @param x */
"""
VALUES = {"ON_ONE": "ON", "TEXT": r"a \1 & b", "OFF_ONE": "Off", "ZERO": "0", "LOST": "x-NOTFOUND", "EMPTY": ""}


def test_a_template_is_filled_as_cmake_fills_it(project):
    values = ", ".join(f"{name}: '{value}'" for name, value in VALUES.items())
    project.write({"config.h.in": TEMPLATE, "fill.cmake": "configure_file(config.h.in expected.h)"})
    project.manifest(f"type: generated\ntemplate: config.h.in\nvalues: {{{values}}}")
    assert project.configure().err == ""
    project.run(tools.need("cmake"), *(f"-D{name}={value}" for name, value in VALUES.items()), "-P", "fill.cmake")
    assert (project / "build/gen/demo/config.h").read_text() == (project / "expected.h").read_text()


def test_a_template_keeps_its_encoding_and_line_ends_and_a_value_stays_text(project):
    project.write({"a.in": b"\xef\xbb\xbf#cmakedefine A @A@\r\n#cmakedefine B\r\n// \xe9 ${HOME}\r\n"})
    project.manifest("type: generated\ntemplate: a.in\noutputs: sub/a.h\nvalues: {A: '@B@'}").configure()
    expected = b"\xef\xbb\xbf#define A @B@\r\n/* #undef B */\r\n// \xe9 ${HOME}\r\n"
    assert (project / "build/gen/demo/sub/a.h").read_bytes() == expected


def test_options_and_checks_need_no_values_and_edits_rebuild_only_the_users(project):
    project.write(
        {
            "config.h.cmake": "#cmakedefine01 HAS\n#define SIZE @size@\n",
            "table.c.in": "int table = @size@;",
            "main.c": '#include "config.h"\nextern int table;\nint main(void) { return HAS + SIZE + table; }',
            "other.c": "",
        }
    )
    project.manifest(
        """
        options: {size: 2}
        checks: {HAS: {header: stdio.h}}
        targets:
          config: {type: generated, template: config.h.cmake}
          table: {type: generated, template: table.c.in}
          demo: {sources: [main.c, other.c], deps: [config, table]}
        """
    ).build()
    project.run("build/bin/demo", status=5)
    project.write({"config.h.cmake": "#define HAS 0\n#define SIZE @size@\n"})
    assert "main.c.o" in project.call("explain").out
    assert project.make() == {"main.c.o", "demo"}
    project.run("build/bin/demo", status=4)
    (project / "build/gen/config/config.h").unlink()
    project.make()
    assert (project / "build/gen/config/config.h").exists()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("template: a.in", "a.in:2:4: error: 'B' has no value"),
        ("template: b.in", "template 'b.in' does not exist"),
        ("template: a.in\ncommand: cp", "'command' cannot stand beside 'template'"),
        ("template: a.in\noutputs: [a, b]\nvalues: {B: 1}", "a template makes one file"),
        ("command: cp\noutputs: a\nvalues: {B: 1}", "'values' are for a 'template'"),
    ],
)
def test_a_wrong_template_is_refused(project, keys, said):
    assert said in project.write({"a.in": "first\nis @B@"}).manifest(f"type: generated\n{keys}").refusal()


def test_a_value_that_the_template_never_uses_is_a_warning(project):
    project.write({"a.in": "#cmakedefine USE_CUDA"}).manifest("type: generated\ntemplate: a.in\nvalues: {USE_CDUA: 1}")
    said = project.configure().err
    assert "a.in does not use 'USE_CDUA'" in said
    assert "did you mean 'USE_CUDA'?" in said


def test_a_generator_that_always_runs_rebuilds_its_users_only_on_a_change(project, each_ninja):
    project.write({"main.c": '#include "n.h"\nint main(void) { return N; }', "elsewhere/n": "#define N 1\n"})
    project.manifest(
        """
        targets:
          n: {type: generated, always: true, outputs: n.h, command: [sh, -c, 'cp elsewhere/n "$0"', $(out)]}
          demo: {sources: main.c, deps: n}
        """
    ).configure()
    project.ninja()
    again = project.ninja().out
    assert ("GENERATE" in again, "CC " in again, again.count("CHECK") > 1) == (True, False, False)
    assert "it runs on every build" in project.call("explain").out
    project.write({"elsewhere/n": "#define N 2\n"}).ninja()
    project.run("build/bin/demo", status=2)
