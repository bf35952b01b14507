"""A kernel that a focus keeps has the machine code of a whole build, as cuobjdump reads it."""

import os
import re
from pathlib import Path

import pytest

from gencuda.device.names import name_in, signatures
from gencuda.staged.verified import VERIFIED
from tests import tools

TEMPLATES = ["plain", "v1::nested", "unnamed", "internal", "overloaded", "bounded"]
TEMPLATES += ["special", "enabled", "trailing", "apply"]
PATTERNS = [*(f"{name}<float*" for name in TEMPLATES), "valued<float, (Mode)7, (bool)1, (unsigned int)3>"]
LEFT_OUT = {*TEMPLATES, "valued", "outer::v1::nested"} - {"v1::nested"}
MODES = {
    "release": "flags: {cuda: [--extended-lambda, -Werror, all-warnings]}",
    "c++11": "std: c++11\nflags: {cuda: --extended-lambda}",
    "lineinfo": "flags: {cuda: [--extended-lambda, -lineinfo, --use_fast_math], host: -g}",
    "rdc": "rdc: true\nflags: {cuda: --extended-lambda}",
}


def machine_code(project):
    """Returns the instructions and their encodings, by signature and arch."""
    (path,) = (project / "build").rglob("forms.cu.o")
    with_disassembler = os.environ | {"PATH": f"{os.path.dirname(tools.need('nvdisasm'))}:{os.environ['PATH']}"}
    listing = tools.output(tools.need("cuobjdump"), "-all", "-sass", path, env=with_disassembler)
    code = {}
    for arch, part in re.findall(r"code for (sm_\d+)(.*?)(?=code for sm_|\Z)", listing, re.DOTALL):
        functions = dict(re.findall(r"Function : (\S+)\n(.*?)\n\s*\.{6}", part, re.DOTALL))
        code |= {(signature, arch): functions[symbol] for symbol, signature in signatures(functions).items()}
    return code


def compare(project, mode, *flags):
    project.write({"forms.cu": Path(__file__).with_name("forms.cu").read_bytes()})
    project.manifest(f"type: objects\nsources: forms.cu\n{MODES[mode]}").build(*flags)
    whole = machine_code(project)
    said = project.gencuda("build", *(f"--focus={pattern}" for pattern in PATTERNS))
    assert "warning" not in said.out
    focused = machine_code(project)
    assert focused.keys() == whole.keys()
    changed = {key for key, code in whole.items() if focused[key] != code}
    assert all("BPT.TRAP" in focused[key] and "<int" in key[0] for key in changed)
    assert {name_in(signature).partition("<")[0] for signature, _ in changed} == LEFT_OUT


@pytest.mark.parametrize(
    "mode", [mode if mode == "release" else pytest.param(mode, marks=pytest.mark.thorough) for mode in MODES]
)
def test_each_form_of_kernel(project, mode):
    compare(project, mode, "--arches", "80" if mode == "release" else "80,86,90")


@pytest.mark.slow
@pytest.mark.parametrize("version", VERIFIED)
@pytest.mark.parametrize("mode", MODES)
def test_each_form_on_each_toolkit(project, version, mode):
    compare(project, mode, "--arches", "80,86", "--nvcc", tools.nvcc_of(version))
