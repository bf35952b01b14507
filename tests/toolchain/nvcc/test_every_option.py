"""Each option in `nvcc --help` that plain nvcc takes for a compile builds in both pipelines, or is refused."""

import json
import re
import subprocess

import pytest

from tests import tools
from tests.workspace import KERNEL

# For an option whose help does not list the values that it takes.
VALUES = {
    **dict.fromkeys(("-I", "-isystem", "-L", "-odir", "-keep-dir"), "folder"),
    **dict.fromkeys(("-t", "-split-compile", "-split-compile-extended", "-O"), "2"),
    **dict.fromkeys(("-ftemplate-backtrace-limit", "-ftemplate-depth"), "500"),
    **dict.fromkeys(("-diag-error", "-diag-suppress", "-diag-warn"), "177"),
    **dict.fromkeys(("-Xptxas", "-Xnvlink", "-Xarchive", "-Xlinker"), "-v"),
    **dict.fromkeys(("-idp", "-ddp", "-dp"), "/"),
    "-include": "stddef.h",
    "-l": "m",
    "-ccbin": "g++",
    "-arbin": "ar",
    "-opt-info": "inline",
    "-Ofc": "min",
    "-dopt": "on",
    "-Xcompiler": "-Wall",
    "-arch": "sm_80",
    "-code": "sm_80",
    "-maxrregcount": "32",
    "-jtd": "50",
    "-gencode": "arch=compute_80,code=sm_80",
    "-e": "_Z6kernelPi",
    "-Werror": "reorder",
    "-sanitize": "memcheck",
    "-optf": "options.txt",
    "-compress-mode": "size",
    "-std": "c++17",
    "-target-dir": "x86_64-linux",
}


def listed_options(nvcc):
    """Each as words, with a value if it takes one. An option with a list of values comes once for each."""
    pattern = r"^(--[\w-]+) *(.*?) *(?:\((-[\w-]+)\)|\1) *$"
    for long, value, short in re.findall(pattern, tools.output(nvcc, "--help"), re.MULTILINE):
        if not value:
            yield [long]
        elif value.startswith("{") and short not in VALUES:
            yield from ([long, choice] for choice in value.strip("{}").split("|"))
        else:
            yield [long, VALUES.get(short, "word")]


def is_taken(nvcc, option, folder, *more):
    command = [nvcc, "-gencode", "arch=compute_80,code=sm_80", *option, "-c", "k.cu", "-o", "plain.o", *more]
    return not subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode


def manifest(options):
    targets = {
        f"t{number}": {"type": "objects", "sources": ["k.cu"], "flags": {"cuda": option}} for number, option in options
    }
    return json.dumps({"arches": [80], "targets": targets})


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_each_option_builds_or_is_refused_with_a_reason(project, pipeline):
    nvcc = tools.toolkit().nvcc
    project.write({"k.cu": KERNEL, "options.txt": "--threads 2 -DX", "folder/empty": ""})
    taken = [option for option in listed_options(nvcc) if is_taken(nvcc, option, project.root, "--dryrun")]
    assert len(taken) > 100 and ["--threads", "2"] in taken

    accepted = []
    for number, option in enumerate(taken):
        done = project.manifest(manifest([(number, option)])).call("describe")
        if done.status:
            assert option[0] in done.err and "gencuda.yaml:1:" in done.err
        else:
            accepted.append((number, option))
    assert len(accepted) > len(taken) - 25

    project.manifest(manifest(accepted)).configure("--pipeline", pipeline)
    log = project.ninja("-k0", "-j2", status=None).out
    objects = {number: project / f"build/obj/t{number}/k.cu.o" for number, _ in accepted}
    failed = [option for number, option in accepted if not objects[number].exists()]
    assert [option for option in failed if is_taken(nvcc, option, project.root)] == [], log
    lacking = [option for number, option in accepted if option not in failed and not holds_the_kernel(objects[number])]
    assert lacking == []


def holds_the_kernel(path):
    data = path.read_bytes()
    return data.startswith(b"\x7fELF") and b"_Z6kernelPi" in data and b"nv_fatbin" in data.replace(b"relfat", b"fat")


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_threads_change_nothing_in_the_object(project, pipeline):
    project.write({"k.cu": KERNEL}).manifest("type: objects\nsources: [k.cu]\narches: [80, 90]")
    project.build("--pipeline", pipeline)
    without = (project / "build/obj/demo/k.cu.o").read_bytes()
    project.manifest("type: objects\nsources: [k.cu]\narches: [80, 90]\nflags: {cuda: [--threads, 4]}")
    assert project.configure("--pipeline", pipeline).err == ""
    assert project.make(env={"GENCUDA_CACHE": "off"})
    assert (project / "build/obj/demo/k.cu.o").read_bytes() == without
