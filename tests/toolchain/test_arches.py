import pytest

from gencuda.device.arch import Arch
from gencuda.errors import Error, Text
from gencuda.toolchain.arches import ArchModel
from tests import tools

SUPPORTED = {Arch(n) for n in (75, 80, 86, 89, 90, 100, 103, 110, 120, 121)} | {Arch(90, "a"), Arch(100, "f")}


def select(arches, ptx="", gpus=(), supported=SUPPORTED, strict=False, notices=None):
    report = (notices if notices is not None else []).append
    model = ArchModel("13.0", frozenset(supported), lambda: list(gpus), lambda _: [75, 80], strict, report)
    return model.select([Text(arches)], [Text(ptx)])


@pytest.mark.parametrize(
    ("arches", "ptx", "expected"),
    [
        ("major", "", "SASS 80, 86, 89, 90, 100, 120; PTX 100, 120"),
        ("120;89", "", "SASS 89, 120; PTX 89, 120"),
        ("90 120", "", "SASS 90, 120; PTX 90, 120"),
        ("80,9.0A", "", "SASS 80, 90a; PTX 80"),
        ("90a", "", "SASS 90a; PTX none"),
        ("SM_90, 9.0, 90, 100f", "", "SASS 90, 100f; PTX 90"),
        ("100,103,110,120,121", "", "SASS 100, 103, 110, 120, 121; PTX 110, 121"),
        ("80-real,90-real", "", "SASS 80, 90; PTX none"),
        ("80,90-real", "", "SASS 80, 90; PTX 80"),
        ("80,90-virtual", "none", "SASS 80; PTX 90"),
        ("compute_90", "", "SASS none; PTX 90"),
        ("8.0;8.6+PTX;9.0", "none", "SASS 80, 86, 90; PTX 86"),
        ("90", "75,80,70", "SASS 90; PTX 75, 80"),
        ("all-major", "none", "SASS 75, 80; PTX none"),
    ],
)
def test_selection(arches, ptx, expected):
    assert str(select(arches, ptx).code) == expected


def test_major_is_quietly_less_what_the_toolkit_lacks():
    notices = []
    old = {arch for arch in SUPPORTED if arch.number < 100}
    assert str(select("major", supported=old, strict=True, notices=notices).code) == "SASS 80, 86, 89, 90; PTX 90"
    assert not notices


def test_auto_and_native_follow_the_gpus():
    assert select("", gpus=[86, 90]) == (select("86,90").code, "auto: this machine's GPUs")
    assert select("auto") == (select("major").code, "auto: no usable GPU here, so major")
    assert select("native", gpus=[89]).code == select("89").code


def test_an_arch_that_the_toolkit_lacks_is_skipped_with_a_warning():
    notices = []
    assert str(select("70,80", notices=notices).code) == "SASS 80; PTX 80"
    assert [notice.message for notice in notices] == ["CUDA 13.0 does not support 70; it is skipped"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"arches": "native"}, "has no GPU"),
        ({"arches": "70,80", "strict": True}, "does not support 70"),
        ({"arches": "70"}, "supports none of: 70"),
        ({"arches": "100,100f"}, "both 100 and 100f"),
        ({"arches": "80", "ptx": "none,80"}, "'none' and a list"),
        *(({"arches": f"80,{text}"}, "not a GPU architecture") for text in ("hopper", "9", "800", "80a", "sm_")),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(Error, match=words):
        select(**arguments)


def test_the_flag_beats_the_variable_which_beats_the_manifest(project, monkeypatch):
    project.manifest("sources: a.cu\narches: 80\nptx: none", "a.cu")
    assert str(project.resolve().arches.code) == "SASS 80; PTX none"
    monkeypatch.setenv("CUDA_ARCHS", "86")
    monkeypatch.setenv("CUDA_PTX_ARCHS", "75")
    assert str(project.resolve().arches.code) == "SASS 86; PTX 75"
    assert str(project.resolve(arches="90", ptx="forward").arches.code) == "SASS 90; PTX 90"


def test_a_group_keeps_its_own_arches_and_no_ptx_list_made_for_others(project):
    project.manifest("sources: [a.cu, {files: b.cu, arches: 90a}]\nptx: [80]", "a.cu", "b.cu")
    assert [flag for flag in project.flags("b.cu", arches="86") if "arch=" in flag] == ["arch=compute_90a,code=sm_90a"]


def test_all_means_what_the_real_nvcc_lists(project):
    listed = {int(code[3:]) for code in tools.output(tools.toolkit().nvcc, "--list-gpu-code").split()}
    everything = {
        arch.number for arch in project.manifest("sources: a.cu", "a.cu").resolve(arches="all").arches.code.sass
    }
    majors = {arch.number for arch in project.resolve(arches="all-major").arches.code.sass}
    assert {80, 86, 90} <= everything <= listed
    assert majors == {number for number in everything if number % 10 == 0} | {min(everything)}
