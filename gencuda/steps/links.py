"""The steps that join or copy files: links, archives, device links and the like."""

import os
import re

from gencuda.actions.traces import Trace, digest
from gencuda.disk.files import read, write_if_changed
from gencuda.engine.settings import ENTRY_OBJECT
from gencuda.engine.step import Step
from gencuda.execute.processes import ToolFailedError
from gencuda.focus.launches import link_arguments
from gencuda.inputs.compilers import tool_folders
from gencuda.inputs.libraries import trace_link
from gencuda.steps.focus import with_focus

_FAR_DEVICE_CODE = """SECTIONS {
  .nv_fatbin : { *(.nv_fatbin) }
  __nv_relfatbin : { *(__nv_relfatbin) }
} INSERT AFTER .bss;
"""
"""A linker puts device code between the host's code and its data, which must lie within 2 GB of each other. This script
moves it behind both. Only a link that has failed gets it, since gold and mold cannot read it."""
_TOO_FAR = re.compile(rb"relocation truncated to fit|relocation overflow|offset overflow|GOTPCREL| out of range: ")


def run_tool(step: Step, command: list[str]) -> Trace:
    step.run(step.action(command))
    return Trace()


def run_nvcc(step: Step, command: list[str]) -> Trace:
    step.identities = step.session.compilers.of_nvcc(command)
    return run_tool(step, command)


def link(step: Step, command: list[str]) -> Trace:
    compilers = step.session.compilers
    linker = next((f"ld.{word[9:]}" for word in reversed(command) if word.startswith("-fuse-ld=")), "ld")
    driver = [command[0], *tool_folders(command)]
    named = compilers.ask(*driver, f"-print-prog-name={linker}").strip()
    step.identities = [compilers.of_gcc(driver, links=True)]
    step.identities += [compilers.locate(named)] if named and "\n" not in named else []
    depfile: str | None = f"{step.output}.d"
    has_runtime = any("cudart" in word for word in command)
    if has_runtime and step.session.focus:
        command = [*command, *link_arguments()]
    result = step.attempt(action := step.action([*command, "-Xlinker", f"--dependency-file={depfile}"]))
    if result.status and b"-dependency-file" in result.printed:  # This linker is too old to list what it reads.
        depfile, result = None, step.attempt(action := step.action(command))
    if result.status and _TOO_FAR.search(result.printed):
        # Links run side by side, so each writes a script of its own.
        write_if_changed(script := f"{step.session.state}/far-device-code/{digest(step.output)}.ld", _FAR_DEVICE_CODE)
        result = step.attempt(step.action([*action.arguments, "-T", script]))
    step.accept(result)
    trace_link(tracer := step.tracer(), compilers, command, depfile)
    tracer.trace.files = {path: state for path, state in tracer.trace.files.items() if "/far-device-code/" not in path}
    return with_focus(step, tracer.trace) if has_runtime else tracer.trace


def link_extension(step: Step, command: list[str]) -> Trace:
    """Refuses a Python extension whose entry point has the wrong name, or would be left in an archive.

    Either would go unnoticed, since gencuda's own entry point would take its place and give an empty module.
    """
    wanted = "PyInit_" + os.path.basename(step.output).partition(".")[0]
    words = (*command, *step.listed_inputs)
    inputs = (word for word in words if word.endswith((".o", ".a")) and not word.startswith(("/", "-")))
    found = [
        (name.decode(), path)
        for path in inputs
        if not path.endswith(ENTRY_OBJECT) and os.path.isfile(path)
        for name in re.findall(rb"(PyInit_\w+)\0", read(path))
    ]
    if found and not any(name == wanted and path.endswith(".o") for name, path in found):
        name, path = found[0]
        hint = "give that library whole_archive: true" if name == wanted else "make the code and `module` agree"
        raise ToolFailedError(f"gencuda: error: Python will call {wanted}, but {path} has {name}\nhint: {hint}")
    return link(step, command)
