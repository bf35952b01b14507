"""Reads the compiles of CMake's old FindCUDA module, which runs nvcc from a script for each source."""

import os
import re
import shlex
import subprocess

from gencuda.disk.files import read, remove, write_if_changed
from gencuda.importing.cmake.ninja_file import Step, simple_commands

_NVCC = re.compile(rb"^set\(CUDA_NVCC_EXECUTABLE .*", re.MULTILINE)
_STAND_IN = """#!/bin/sh
printf '%s\\0' "$@" >"$0.arguments"
for word; do [ "$before" = -o ] && : >"$word"; before=$word; done
exit 0
"""


def as_a_compile(step: Step, build: str) -> Step | None:
    """Runs the script with a stand-in for nvcc, whose last call is the compile."""
    if step.rule != "CUSTOM_COMMAND":
        return None
    words = next((words for words in simple_commands(step.command) if "-P" in words[:-1]), [])
    script = words[words.index("-P") + 1] if words else ""
    if not step.outputs[0].endswith(".o") or not os.path.isfile(script) or not _NVCC.search(read(script)):
        return None
    stand_in = f"{build}/CMakeFiles/gencuda-nvcc"
    write_if_changed(stand_in, _STAND_IN)
    os.chmod(stand_in, 0o755)
    write_if_changed(
        script, _NVCC.sub(lambda _: os.fsencode(f"set(CUDA_NVCC_EXECUTABLE [[{stand_in}]])"), read(script))
    )
    done = subprocess.run(words, cwd=os.path.dirname(script), capture_output=True, check=False)
    remove(step.outputs[0])
    if done.returncode:
        return None
    source, *arguments = os.fsdecode(read(f"{stand_in}.arguments")).split("\0")[:-1]
    return step._replace(
        rule="CUDA_COMPILER__", inputs=[os.path.normpath(source)], command=shlex.join(["nvcc", *arguments])
    )
