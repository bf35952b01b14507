"""An on/off option means the same in conditions, defines and config headers."""

import pytest

import gencuda
from gencuda.backend.settings import read_settings

USES = """
targets:
  config: {type: generated, template: config.h.in}
  app:
    sources: a.c
    defines: {BY_VALUE: $(lean)}
    when: [{if: {lean: true}, defines: ON}, {if: {lean: false}, defines: OFF}]
"""
FILES = {"a.c": "", "config.h.in": "#cmakedefine01 lean\n@lean@"}


def assert_means(project, digit, **request):
    defines = {flag for flag in project.flags("a.c", **request) if flag.startswith("-D")}
    assert defines == {f"-DBY_VALUE={digit}", "-DON" if digit else "-DOFF"}
    written = [text for target in project.resolve(**request).targets for _, text in target.written]
    assert written == [f"#define lean {digit}\n{digit}"]


@pytest.mark.thorough
@pytest.mark.parametrize(("word", "digit"), [("TRUE", 1), ("On", 1), ("1", 1), ("no", 0), ("False", 0)])
def test_every_source_of_a_value(project, monkeypatch, word, digit):
    monkeypatch.setenv("LEAN", word)
    from_variable = ("$(env.LEAN)", "$(env.LEAN:-)", "$(env.LEAN:-0)", "'$(env.LEAN:-false)'")
    for default in (word, f"'{word}'", f"{{default: {word}}}", *from_variable):
        assert_means(project.write(FILES).manifest(f"options: {{lean: {default}}}{USES}"), digit)
    monkeypatch.delenv("LEAN")
    for default in ("false", "ON", "{default: true, choices: [true, false]}", "0", "$(env.LEAN:-yes)", "$(env.LEAN:-)"):
        options = read_settings({"D": f"lean={word}"}).request.options
        assert_means(project.manifest(f"options: {{lean: {default}}}{USES}"), digit, options=options)


def test_from_python_and_from_a_parent(project):
    project.write({"sub/a.c": "", "sub/gencuda.yaml": "options: {lean: false}\nsources: a.c\ndefines: L=$(lean)"})
    assert "-DL=1" in project.manifest("subprojects: sub\noptions: {lean: ON}").flags("sub/a.c")
    project.manifest("subprojects: sub\noptions: {lean: 0}")
    gencuda.configure(project.root, options={"lean": True})
    assert "-DL=1" in (project / "compile_commands.json").read_text()
    assert "makes it the text 'maybe'" in project.manifest("subprojects: sub\noptions: {lean: maybe}").refusal()


@pytest.mark.parametrize("default", ["$(env.MODE:-fast)", "{default: off, choices: [off, fast]}"])
def test_an_option_that_holds_words_keeps_them(project, monkeypatch, default):
    monkeypatch.setenv("MODE", "off")
    project.manifest(f"options: {{mode: {default}}}\nsources: a.c\ndefines: M=$(mode)", "a.c")
    assert "-DM=off" in project.flags("a.c")


def test_a_variable_that_is_neither_on_nor_off_is_refused(project, monkeypatch):
    monkeypatch.setenv("LEAN", "y")
    project.write(FILES).manifest("options: {lean: $(env.LEAN:-false)}" + USES)
    assert "1:17: error: expected true or false, not 'y'" in project.refusal()
