"""Any input gets a right result or a clear refusal."""

import contextlib
import itertools
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from gencuda.device.contents import read_contents
from gencuda.device.coverage import VERDICTS, Coverage
from gencuda.device.elf import DamagedError
from gencuda.device.resources import resources_in
from gencuda.errors import Error
from gencuda.exports.cargo import cargo_directives
from gencuda.packages.libraries import Library
from gencuda.staged.command import NotStagedError
from gencuda.staged.plan import Stage, Tool
from tests import tools
from tests.staged.test_plans import plan_of
from tests.workspace import KERNEL, MAIN, Workspace


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )


ATTACKS = [
    "$(touch owned)",
    "`touch owned`",
    "; touch owned",
    "{{ 7*7 }}",
    "{% raw %}",
    "$out",
    "$$",
    "\\\\",
    '\\"',
    "${x}",
]
PIECES = st.sampled_from([*"ab1 \t,;:=#$%&'\"()*<>?@[\\]^`{|}~!-\u00e9", *ATTACKS])
AWKWARD = st.lists(PIECES, min_size=1, max_size=6).map("".join)
FOLDERS = itertools.count()


def fresh(tmp_path):
    return Workspace(tmp_path / f"p {next(FOLDERS)}")


def as_written(text):
    return text.replace("$(", "$$(")


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
@examples(3)
@given(values=st.lists(AWKWARD, min_size=25, max_size=25))
def test_defines_and_flags_reach_the_host_compiler_unchanged(tmp_path, pipeline, values):
    """Through Ninja, the shell and real nvcc, to a g++ that notes its arguments and drops those under test."""
    project = fresh(tmp_path)
    spy = project.script(
        "tools/g++",
        """
        for word; do
          shift
          case $word in
            -D) continue;;
            X[0-9]*=*|-DX[0-9]*=*|--spied=*) printf '%s\\0' "${word#-D}" >>"$SEEN";;
            __*=*) set -- "$@" "-D$word";;
            *) set -- "$@" "$word";;
          esac
        done
        exec g++ "$@"
        """,
    )
    defines = [f"X{number}={value}." for number, value in enumerate(values)]
    flags = [f"--spied={value}" for value in values]
    settings = {"defines": list(map(as_written, defines)), "flags": {"host": list(map(as_written, flags))}}
    targets = {name: {"type": "objects", "sources": f"a.{name}"} for name in ("cu", "cpp")}
    project.manifest(json.dumps(settings | {"targets": targets, "arches": 80}, ensure_ascii=False), "a.cu", "a.cpp")
    assert "plain nvcc" not in project.configure("--host-compiler", spy, "--pipeline", pipeline).err
    for name in targets:
        project.make(name, env={"SEEN": str(project / f"../seen.{name}")})
        assert set((project / f"../seen.{name}").read_text().split("\0")[:-1]) == {*defines, *flags}
        (project / f"../seen.{name}").unlink()
    assert not list(tmp_path.rglob("owned"))


@pytest.mark.thorough
@pytest.mark.parametrize(("extension", "count"), [("c", 40), pytest.param("cu", 8, marks=pytest.mark.thorough)])
def test_a_path_builds_or_is_refused_by_its_character(tmp_path, extension, count):
    harmless = st.text("ab ,:=#%()@[]{}~!-+\u00e9", min_size=1, max_size=6)

    @examples(count)
    @given(name=harmless | AWKWARD.filter(lambda text: "\\" not in text))
    def check(name):
        project = fresh(tmp_path)
        source, header = f"s{name}/k{name}.{extension}", f"i{name}x/h.h"
        manifest = {"name": "a", "sources": as_written(source), "include_roots": as_written(f"i{name}x"), "arches": 80}
        project.write(
            {"gencuda.yaml": json.dumps(manifest, ensure_ascii=False), source: "#include <h.h>\n" + MAIN, header: ""}
        )
        done = project.call("configure")
        if done.status:
            assert "because of the " in done.err
        else:
            project.make()
            assert "a" in project.write({header: "// edited"}).make()
        assert not list(tmp_path.rglob("owned"))

    check()


@examples(100)
@given(text=st.lists(PIECES | st.sampled_from(["\n", "\r", "\ncargo:rustc-cfg=x"]), max_size=5).map("".join))
def test_no_text_adds_a_cargo_directive(text):
    with contextlib.suppress(Error):
        printed = cargo_directives([Library(arguments=(f"-l{text}",))], [text], [text], [text], stubs=False)
        assert [line.partition("=")[0][6:] for line in printed.splitlines()] == [
            *("rustc-link-lib", "rustc-check-cfg", "warning", "rerun-if-changed", "rerun-if-env-changed")
        ]


@pytest.mark.parametrize("text", ['defines: "A=1\\nbuild owned: phony"', "defines: A=$(env.LINES)", "defines: A=$(o)"])
def test_no_line_break_adds_a_ninja_statement(project, monkeypatch, text):
    monkeypatch.setenv("LINES", "1\nbuild owned: phony")
    project.manifest(f"options: {{o: x}}\nsources: a.c\n{text}", "a.c")
    assert "line break" in project.refusal("-D", "o=1\nbuild owned: phony")


def mutations(originals, pieces):
    """An original with a few spans replaced."""

    def apply(original, edits):
        for place, length, piece in edits:
            start = int(place * len(original))
            original = original[:start] + piece + original[start + (len(piece) if length is None else length) :]
        return original

    edit = st.tuples(st.integers(0, 9999).map(lambda n: n / 10000), st.sampled_from([None, None, 0, 1, 20]), pieces)
    return st.builds(apply, st.sampled_from(originals), st.lists(edit, min_size=1, max_size=3))


MANIFESTS = [path.read_bytes() for path in sorted(tools.REPOSITORY.glob("projects/*/gencuda.yaml"))]
YAML_PIECES = [
    b"",
    b"[",
    b"]",
    b"{}",
    b"[]",
    b"''",
    b": ",
    b"\n",
    b"\n  ",
    b"*x",
    b"&x ",
    b"$(",
    b"$()",
    b"<<: ",
    b"..",
    b"/",
    b"? ",
]


@pytest.mark.parametrize("count", [300, pytest.param(5000, marks=pytest.mark.slow)])
def test_a_damaged_manifest_gives_no_traceback(project, count):
    for name in ("npu", "jit", "transport", "autotune", "cargo", "kernels", "saxpy", "monorepo"):
        project.example(name)
    outcomes = set()

    @examples(count)
    @given(data=mutations(MANIFESTS, st.sampled_from(YAML_PIECES) | st.binary(max_size=2)))
    def check(data):
        (project / "gencuda.yaml").write_bytes(data)
        try:
            outcomes.add(bool(project.edges(cuda="off")))
        except Error as error:
            outcomes.add(False)
            assert ": error: " in str(error)

    check()
    assert outcomes == {True, False}


@examples(500)
@given(
    text=mutations(
        [(Path(__file__).parent.parent / "staged/plans/13.0.txt").read_text()],
        PIECES | st.sampled_from(["\n", " -o ", ""]),
    )
)
def test_a_damaged_plan_is_read_whole_or_not_at_all(text):
    with contextlib.suppress(NotStagedError):
        plan, tools = plan_of(text), (Tool.PREPROCESSOR, Tool.CICC)
        assert all(Stage(tool, arch) in plan.actions for arch in plan.lower_in_family for tool in tools)


@pytest.mark.thorough
def test_a_damaged_device_file_gives_no_traceback(project):
    manifest = "name: k$(t)\nmatrix: {t: [cubin, fatbin, static_library, shared_library]}\ntype: $(t)\ncudart: shared"
    project.write({"gencuda.yaml": f"{manifest}\nsources: k.cu\narches: 80", "k.cu": KERNEL}).build()
    files = [
        path.read_bytes() for folder in ("device", "lib") for path in sorted((project / "build" / folder).iterdir())
    ]

    @examples(1000)
    @given(data=mutations(files, st.sampled_from([b"\xff" * 8, bytes(8), b"\x01"]) | st.binary(max_size=4)))
    def check(data):
        with contextlib.suppress(Error, DamagedError):
            contents = read_contents(memoryview(data), "file")
            assert Coverage(contents.units).verdict(80) in VERDICTS
            for image in (image for unit in contents.units for image in unit.images if image.kind == "sass"):
                list(resources_in(image.data, image.arch))

    check()
