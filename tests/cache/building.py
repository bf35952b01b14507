"""What the tests of the cache share."""

import json
import os
import shutil
from pathlib import Path

from gencuda.engine.history import Outcome, read_history
from tests.workspace import Workspace

C_PROJECT = {
    "gencuda.yaml": "pipeline: staged\nname: app\nsources: [main.c, value.cpp]\ninclude_roots: [first, second]",
    "main.c": "int value(void);\nint main(void) { return value(); }",
    "value.cpp": '#include <value.h>\nextern "C" int value() { return VALUE; }',
    "first/.keep": "",
    "second/value.h": "#define VALUE 1",
}
CUDA_PROJECT = {
    "gencuda.yaml": "pipeline: staged\nname: app\nsources: a.cu\ninclude_roots: [first, second]\narches: [80, 86]",
    "a.cu": "#include <value.h>\n__global__ void kernel(int* p) { *p = DEVICE; }\nint main() { return VALUE; }",
    "first/.keep": "",
    "second/value.h": "#define VALUE 1\n#define DEVICE 1",
}


def checkout(project, name):
    """Another copy of the sources, with new times."""
    skipped = shutil.ignore_patterns("build", "build.ninja", "compile_commands.json", ".clangd")
    shutil.copytree(project.root, folder := project.root.parent / name, ignore=skipped, copy_function=shutil.copy)
    other = Workspace(folder)
    other.ninja_program = project.ninja_program
    return other


def outcomes(project):
    """By the source's name and stage; for a whole compile, by its name alone."""
    found = {}
    for run in read_history(str(project / "build/.gencuda")):
        name = os.path.basename(run.output).removesuffix(".o")
        if run.stages and run.outcome is Outcome.RAN:
            found |= {f"{name} {stage.arch or 'host'}.{stage.tool}": _word(stage.outcome) for stage in run.stages}
        elif run.output.endswith(".o"):
            found[name] = _word(run.outcome)
    return found


def _word(outcome):
    return outcome.name.lower().replace("_", "-")


def build_afresh(project, *flags, env=None):
    """Returns what Ninja printed."""
    shutil.rmtree(project / "build", ignore_errors=True)
    project.configure(*flags)
    return project.ninja(env=env).out


def result(project):
    return project.run("build/bin/app", status=None).status


def stats(project, *flags):
    return json.loads(project.call("cache", "stats", "--json", *flags).out)


def entry_files(folder=None):
    return sorted(Path(folder or Path(os.environ["XDG_CACHE_HOME"], "gencuda")).glob("cache-2/??/*"))
