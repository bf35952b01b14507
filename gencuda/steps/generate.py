"""Runs a generated target's command: `OUTPUT... FOLDER OUT_DIR OPTION... -- COMMAND...`.

The command starts with an empty OUT_DIR, so nothing from an earlier run survives. A file whose bytes did not change
keeps its time, so that Ninja does not rebuild its users.
"""

import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence

from gencuda.actions.action import Action
from gencuda.actions.tracer import Tracer
from gencuda.actions.traces import Trace, digest
from gencuda.disk.files import read, remove, write_if_changed
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.engine.step import Step
from gencuda.execute.processes import ToolFailedError
from gencuda.inputs.depfile import read_gcc_depfile

FILE_LIST = ".gencuda-files"
"""This further output changes when the generator's folder gains a name or an undeclared file changes. Ninja knows of
neither, so all that can see the folder depends on it."""
ALWAYS, DEPFILE, PYTHON = "--always", "--depfile", "--python"
"""The last one's value is a digest that tells Python environments apart, and then the places of `$(python)`."""

_REPORT_VARIABLE = "GENCUDA_PYTHON_REPORT"
_NOT_FILES = ("/proc/", "/sys/", "/dev/")


def generate(step: Step, arguments: list[str]) -> Trace:
    head, command = arguments[: arguments.index("--")], arguments[arguments.index("--") + 1 :]
    options = {word.partition("=")[0]: word.partition("=")[2] for word in head if word.startswith("--")}
    *outputs, folder, out_dir = step.output, *(word for word in head if not word.startswith("--"))
    python_places = list(map(int, options.get(PYTHON, "").split(",")[1:]))
    for place in python_places:
        command[place] = sys.executable
    program = os.path.join(folder, command[0]) if "/" in command[0] else command[0]
    step.identities = [] if 0 in python_places else [step.session.compilers.locate(program)]

    before, report = _files_in(out_dir, step.output), os.path.abspath(f"{step.session.state}/{digest(out_dir)}.report")
    shutil.rmtree(out_dir, ignore_errors=True)
    for output in outputs:
        os.makedirs(os.path.dirname(output), exist_ok=True)
    write_if_changed(report, "")
    tracking = os.pathsep.join(filter(None, (f"{TEMPLATE_FOLDER}/python-tracking", os.environ.get("PYTHONPATH"))))
    try:
        result = step.attempt(Action(tuple(command), {"PYTHONPATH": tracking, _REPORT_VARIABLE: report}, folder=folder))
        step.printed = result.printed
        reports = [defaultdict(list, json.loads(os.fsdecode(line))) for line in read(report).splitlines()]
        if result.status:
            raise ToolFailedError(f"gencuda: error: {command[0]} exited with status {result.status}")
        if missing := [path for path in (*outputs, *filter(None, [options.get(DEPFILE)])) if not os.path.isfile(path)]:
            raise ToolFailedError(f"gencuda: error: the command did not write {', '.join(missing)}")
    except (ToolFailedError, OSError):
        shutil.rmtree(out_dir, ignore_errors=True)
        raise
    finally:
        remove(report)

    tracer = step.tracer()
    tracer.linked = {os.lstat(f"{inner}/{name}").st_ino for inner, _, names in os.walk(out_dir) for name in names}
    listed = [os.path.join(folder, path) for path in read_gcc_depfile(options[DEPFILE])] if DEPFILE in options else []
    own = f"{tracer.resolve(out_dir)}/"
    for path in (*step.listed_inputs, *listed, *_trace_imports(tracer, reports)):
        if not os.path.realpath(path).startswith((own, *_NOT_FILES)):
            tracer.read(path)
    trace = tracer.trace
    trace.folder = step.session.work  # The command holds full paths.
    if ALWAYS in options:
        trace.doubts = ["it runs on every build"]
    elif python_places and not reports and DEPFILE not in options:
        trace.doubts = ["its Python ran with -I, -E or -S and did not say what it imported; name a depfile"]
    files = step.session.files(is_own=True)
    trace.files |= {path: files.state(path) for path in _settle(out_dir, outputs, options.get(DEPFILE), before)}
    return trace


def _trace_imports(tracer: Tracer, reports: Sequence[dict[str, list[str]]]) -> set[str]:
    """Notes where each Python looked for modules, and the folders that it listed. Returns the files that they read."""
    for report in reports:
        for folder in report["folders"]:
            for module in report["modules"]:
                tracer.look_up(folder, f"{module.replace('.', '/')}.py")
                tracer.look_up(folder, f"{module.replace('.', '/')}/__init__.py")
    for folder in {folder for report in reports for folder in report["listed"] if not tracer.is_busy(folder)}:
        tracer.list_folder(folder)
    written = {path for report in reports for path in report["written"]}
    return {path for report in reports for path in report["read"] if not os.path.isdir(path)} - written


def _files_in(out_dir: str, first_output: str) -> dict[str, tuple[str, int]]:
    """Returns each one's digest and time."""
    paths = {f"{folder}/{name}" for folder, _, names in os.walk(out_dir) for name in names}
    paths -= {f"{first_output}.d", f"{first_output}.rsp"}
    return {path: (digest(read(path)), os.stat(path).st_mtime_ns) for path in paths if os.path.isfile(path)}


def _settle(out_dir: str, outputs: list[str], depfile: str | None, before: dict[str, tuple[str, int]]) -> list[str]:
    """Writes the list of files, and gives back its old time to each that is unchanged. Returns them all."""
    if depfile and depfile.startswith(f"{out_dir}/") and depfile not in outputs:
        remove(depfile)
    after = _files_in(out_dir, outputs[0])
    listing = "".join(f"{path} {'' if path in outputs else after[path][0]}\n" for path in sorted(after))
    write_if_changed(f"{out_dir}/{FILE_LIST}", listing)
    after[f"{out_dir}/{FILE_LIST}"] = digest(listing), 0
    for path, (contents, _) in after.items():
        if os.path.islink(path) or os.stat(path).st_nlink > 1:  # It becomes a copy, or its time would be another's too.
            os.replace(shutil.copy(path, f"{path}.copy"), path)
        if before.get(path, [""])[0] == contents:
            os.utime(path, ns=(before[path][1], before[path][1]))
        else:
            os.utime(path)
    return list(after)
