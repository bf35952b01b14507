"""After every edit, the staged object has the PTX and SASS of a clean plain one; as a rule, all its bytes.

The cache keeps every fingerprint of a walk. Each edit changes one thing against a common start, so a fingerprint that
missed that thing would bring back the wrong PTX.
"""

import os
import random
import re
from collections import Counter

import pytest

from gencuda.staged.verified import VERIFIED
from tests import tools
from tests.cache.building import outcomes
from tests.staged.edits import EVERY_EDIT, HARMLESS, TELLING, files

MODES = {
    "release": "arches: 90",
    "family": "arches: [80, 86]",
    "rdc": "arches: 90\nrdc: true",
    "lto": "arches: 90\nlto: true",
    "lineinfo": "arches: 80\nflags: {cuda: -lineinfo --no-compress}",  # nvcc 12.0 crashes on this source for 90.
}
PARTS = 4


def warnings(text):
    return set(re.findall(r"[\w.]+\(\d+\): warning.*", text))


def device_code(project, data):
    """An object's PTX, which holds each instruction's line, and its machine code.

    They are cut out here, since cuobjdump 13 refuses some cubins of CUDA 12.0 to 12.2.
    """
    cubin = project / "../cubin"
    cubin.write_bytes(data[data.index(b"\x7fELF", 1) :])
    sections = sorted(set(re.findall(r" (\.text\.\S+)", tools.output("readelf", "-SW", cubin))))
    code = tools.output("readelf", *(f"-x{name}" for name in sections), cubin)
    return data[data.index(b"\n.version ") :].partition(b"\0")[0], code


def walk(project, monkeypatch, mode, steps, *flags):
    """Returns how often each outcome was seen, and `refused` for the steps that plain nvcc cannot compile."""
    monkeypatch.setenv("GENCUDA_FINGERPRINT", "always")
    # C++14 has shorter headers than 17.
    project.manifest(f"pipeline: staged\ntype: objects\nstd: 14\nsources: a.cu\n{MODES[mode]}").write(files({}))
    assert "plain nvcc" not in project.configure(*flags).err
    ((command, built),) = [(entry["arguments"], project / entry["output"]) for entry in project.database()]
    seen = Counter()
    for chosen in [{}, *steps]:
        staged = project.write(files(chosen)).ninja(status=None)
        seen.update(set(outcomes(project).values()))
        ours, times = (built.read_bytes(), built.stat()) if built.exists() else (None, None)
        plain = project.run(*command, status=None)
        assert bool(staged.status) == bool(plain.status), (chosen, staged.out, plain.err)
        if plain.status:
            assert chosen, plain.err
            seen["refused"] += 1
            continue
        if mode == "lineinfo":  # ptxas writes each source's time and size into the table of lines.
            assert device_code(project, ours) == device_code(project, built.read_bytes()), chosen
        else:
            assert ours == built.read_bytes(), chosen
        assert warnings(staged.out) <= warnings(plain.err), chosen
        if warnings(staged.out) != warnings(plain.err):
            assert "NVCC" not in staged.out, chosen
        os.utime(built, ns=(times.st_atime_ns, times.st_mtime_ns))
    return seen


def sampled(seed, count):
    """Each telling edit is followed by a harmless one on top of it."""
    chance = random.Random(seed)
    for _ in range(count):
        gap, harmless = chance.choice(list(TELLING)), chance.choice(list(HARMLESS))
        yield (chosen := {gap: chance.choice(TELLING[gap][1:])})
        yield chosen | {harmless: chance.choice(HARMLESS[harmless][1:])}


MOVED = [
    chosen
    for edit in ({"value": "__builtin_LINE()"}, {"statement": "int never_used;"}, {"statement": "{ assert(x) ;}"})
    for chosen in (edit, edit | {"top": "\n\n"})
]


@pytest.mark.thorough
def test_a_few_edits(project, monkeypatch):
    steps = [{"header": HARMLESS["header"][1]}, *MOVED[:4]]
    steps += ({"likely": text} for text in TELLING["likely"][1:])
    # Each of these gives another module id, which is in a kernel's name.
    steps += ({"top": f"int defined_{place}() {{ return 1; }}"} for place in ("first", "instead"))
    seen = walk(project, monkeypatch, "release", steps)
    assert (seen["same-text"], seen["same-code"], seen["refused"]) == (1, 3, 0)


@pytest.mark.slow
@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("version", VERIFIED)
def test_every_edit_on_each_toolkit(project, monkeypatch, version, part):
    gaps = list(dict(EVERY_EDIT))[part::PARTS]
    steps = [{gap: text} for gap, text in EVERY_EDIT if gap in gaps]
    random.Random(part).shuffle(steps)
    seen = walk(project, monkeypatch, "release", steps, "--nvcc", tools.nvcc_of(version))
    print(version, len(steps), dict(seen))
    assert seen["refused"] < len(steps) / 4


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("version", VERIFIED)
def test_moved_lines_and_mixed_edits_on_each_toolkit(project, monkeypatch, version, mode):
    by_arch = [{"statement": text} for text in TELLING["statement"][-2:]] if mode == "family" else []
    steps = [*MOVED, *by_arch, *sampled(f"{version} {mode}", 4)]
    seen = walk(project, monkeypatch, mode, steps, "--nvcc", tools.nvcc_of(version))
    print(version, len(steps), dict(seen))
    assert bool(seen["same-code"]) <= (VERIFIED[version].fingerprints and mode != "lto")
    assert seen["refused"] < len(steps) / 2
