"""The one check of whether a result is still good, and the keys of actions."""

import hashlib
import json
import os

import pytest

from gencuda.actions.action import Action
from gencuda.actions.tracer import Tracer
from gencuda.actions.traces import Files, Trace

LATER = 1 << 62


@pytest.fixture
def trace(project):
    project.write({"a.h": "one", "sub/b.h": "", "tree/x/.keep": ""})
    tracer = Tracer(Files(str(project.root)), LATER, "build")
    tracer.read("a.h")
    assert [tracer.look_up("", name) for name in ("sub/b.h", "sub/c.h", "no/d.h")] == ["sub/b.h", "", ""]
    tracer.list_tree("tree")
    tracer.trace.variables, tracer.trace.answers = {"CPATH": ""}, {"cc": "answer"}
    return Trace.from_json(json.loads(json.dumps(tracer.trace.as_json())))


def reasons(project, trace, variables=(), answer="answer"):
    changes = Files(str(project.root)).changes(trace, dict(variables), lambda _: answer)
    return [change.reason.format(change.subject) for change in changes]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("touch a.h; echo new >sub/b.h; touch sub/other.h", []),
        ("cp -p a.h kept; printf two >a.h; touch -r kept a.h", ["a.h changed"]),
        ("chmod +x a.h", ["a.h changed"]),
        ("rm a.h sub/b.h", ["a.h is gone", "sub/b.h is gone"]),
        ("touch sub/c.h; mkdir no", ["sub/c.h is new, and was looked for", "no is new, and was looked for"]),
        ("touch tree/x/new", ["tree/x has other entries"]),
    ],
)
def test_each_change_has_its_reason(project, trace, command, expected):
    project.run("sh", "-ec", command)
    assert reasons(project, trace) == expected


def test_variables_answers_and_the_folder_count_too(project, trace):
    assert reasons(project, trace, {"CPATH": "x"}) == ["the variable CPATH changed"]
    assert reasons(project, trace, answer="other") == ["its compiler or program now runs something else"]
    trace.folder = "/elsewhere"
    assert reasons(project, trace) == ["it was built in /elsewhere, and depends on that path"]


def test_a_file_that_changed_since_the_tool_began_is_doubted(project):
    began = (project.write({"old.h": ""}).write({"clock": ""}) / "clock").stat().st_mtime_ns
    for name, doubts in (("old.h", []), ("new.h", ["new.h changed while this ran"])):
        (tracer := Tracer(Files(str(project.write({"new.h": ""}).root)), began, "build")).read(name)
        assert tracer.trace.doubts == doubts


def test_a_digest_is_the_sha256_of_the_bytes(project):
    assert Files(os.fspath(project.write({"a": "text"}).root)).digest("a") == hashlib.sha256(b"text").hexdigest()


def test_a_key_covers_all_that_decides_a_result_and_nothing_else():
    action = Action(("cc", "a"), {"CPATH": "x", "PATH": "/bin"}, ("cc",), ("a",), ("a.o",))
    others = [
        action._replace(arguments=("cc a",)),
        action._replace(environment={"CPATH": "y"}),
        action._replace(tools=("other",)),
        action._replace(inputs=("b",)),
        action._replace(folder="/"),
    ]
    assert len({action.key(str), action.key(str, "more"), *(other.key(str) for other in others)}) == 7
    assert action._replace(environment={"CPATH": "x", "PATH": "/usr/bin"}).key(str) == action.key(str)
