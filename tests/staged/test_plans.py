"""Plans as each toolkit printed them, for 80, PTX-only 86 and 90a, with the toolkit's folder as /opt/cuda."""

import re
import shlex
from pathlib import Path

import pytest

from gencuda.staged.command import NotStagedError
from gencuda.staged.dry_run import read_dry_run
from gencuda.staged.plan import FATBINARY, HOST_TEXT, Stage, Tool, make_plan
from tests.cache.building import outcomes
from tests.workspace import KERNEL

PLANS = {path.stem: path.read_text() for path in sorted(Path(__file__).with_name("plans").glob("*.txt"))}


def plan_of(text):
    """These were recorded with -MD, which gencuda no longer passes on."""
    return make_plan(read_dry_run(re.sub(r"#\$ -- Filter.*\n", "", text)), {}, "a.cu", "a.o")


@pytest.mark.parametrize("version", PLANS)
def test_a_recorded_plan(version):
    plan = plan_of(PLANS[version])
    assert plan.lower_in_family == {"80": [], "86": ["80"], "90a": []}
    cicc = plan.actions[Stage(Tool.CICC, "80")]
    assert cicc.arguments[0].endswith("/nvvm/bin/cicc")
    assert (set(cicc.inputs), cicc.outputs) == ({"a.o.stages/80.ii", "a.o.stages/module_id"}, ("a.o.stages/80.ptx",))
    assert 'S="a, $b\\n"' in plan.actions[HOST_TEXT].arguments
    assert "a.o.stages/90a.cubin" in plan.actions[FATBINARY].inputs
    assert not [word for action in plan.actions.values() for word in action.arguments if "gencuda-" in word]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("#$ fatbinary", "#$ tileiras x\n#$ fatbinary"),
        ("#$ fatbinary", "something else\n#$ fatbinary"),
        ("#$ cudafe++ ", "#$ cudafe++ `id` "),
        ("#$ cudafe++ ", '#$ cudafe++ "$UNKNOWN" '),
        ("#$ cudafe++ ", "#$ cudafe++ gencuda-objects/gencuda-object.o.new "),
        ("--gen_module_id_file", ""),
    ],
)
def test_nothing_unknown_is_dropped(old, new):
    with pytest.raises(NotStagedError):
        plan_of(PLANS["13.0"].replace(old, new))


@pytest.mark.thorough
def test_an_unknown_flag_leaves_its_sources_to_plain_nvcc_with_one_note(project):
    group = "{files: [b.cu, c.cu], flags: {cuda: --source-in-ptx -lineinfo}}"
    manifest = f"pipeline: staged\narches: 80\ntype: objects\nsources: [a.cu, {group}]"
    project.manifest(manifest, "b.cu", "c.cu").write({"a.cu": KERNEL}).configure()
    log = project.ninja().out
    assert (log.count("note: "), log.count("all that a flag does: --source-in-ptx")) == (1, 1)
    assert {name.partition(" ")[0] for name in outcomes(project) if " " in name} == {"a.cu"}


def test_an_unverified_toolkit_is_left_to_plain_nvcc():
    with pytest.raises(NotStagedError, match=r"not verified on this toolkit: CUDA 19\.0"):
        plan_of(PLANS["13.0"].replace("VER_MAJOR__=13", "VER_MAJOR__=19"))


def test_each_object_is_one_edge_that_shows_nvccs_command(project):
    project.manifest("pipeline: staged\ntype: objects\nsources: a.cu\narches: major", "a.cu").configure()
    (command,) = project.ninja("-t", "commands").out.splitlines()
    (entry,) = project.database()
    assert shlex.split(command)[4 : 4 + len(entry["arguments"])] == entry["arguments"]
