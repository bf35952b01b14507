from pathlib import Path

import pytest

import gencuda
from gencuda.api.arguments import check_arguments


@pytest.fixture(autouse=True)
def here(project, monkeypatch):
    monkeypatch.chdir(project.write({"run[3]/f.c": "int f;", "run[3]/k.cu": ""}) / "run[3]")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sources", "no.c"),
        ("sources", None),
        ("sources", []),
        ("sources", b"f.c"),
        ("sources", [None]),
        ("sources", "f\0.c"),
        ("sources", [{"files": "f.c", "language": "go"}]),
        ("type", "objcts"),
        ("arches", 8.6),
        ("arches", "ampere"),
        ("arches", 31),
        ("ptx", "some"),
        ("defines", ["-DX"]),
        ("defines", {"A": "\ud800"}),
        ("flags", ["-O2"]),
        ("flags", {"host": object()}),
        ("include_dirs", "inc"),
        ("deps", "other"),
        ("toolchain", "gcc"),
        ("toolchain", {"cxx": "./none"}),
        ("profile", 3),
        ("profile", "fastest"),
        ("build_dir", 3),
        ("build_dir", "f.c"),
    ],
)
def test_a_wrong_argument_is_named_and_no_manifest_is(name, value):
    with pytest.raises(gencuda.Error) as caught:
        gencuda.compile_bytes(**{"sources": "k.cu", "type": "objects", "arches": 80, name: value})
    assert name in str(caught.value)
    assert "gencuda.yaml" not in str(caught.value)


def test_a_glob_starts_in_a_folder_with_brackets_and_a_slip_is_a_python_warning():
    with pytest.warns(UserWarning, match=r"argument 'defines': this defines only A.*\nhint: ") as caught:
        assert gencuda.compile_bytes("*.c", type="objects", defines="A=1 B=2").startswith(b"\x7fELF")
    assert [warning.filename for warning in caught] == [__file__]


def test_the_types_that_configure_and_make_take():
    check_arguments(folder=Path(), arches=(80, 8.6), ptx=iter([80]), options={"a": 1}, jobs=2, targets=(), nvcc=None)
    wrong = {"folder": None, "options": ["a=1"], "jobs": -1, "targets": [1], "sanitize": True, "strict_arches": "no"}
    for name, value in wrong.items():
        with pytest.raises(gencuda.UsageError, match=f"argument '{name}' takes"):
            check_arguments(**{name: value})
