"""Reads `--under`, the tool that `run` and `test` put in front of a program."""

import os
import shlex
import shutil

from gencuda.errors import ToolError, UsageError


def is_debugger(command: list[str]) -> bool:
    return bool(command) and command[0].endswith("gdb")


def command_under(written: str | None, toolkit_programs: str) -> list[str]:
    try:
        words = shlex.split(written or "")
    except ValueError as error:
        raise UsageError(f"cannot split --under: {str(error).lower()}") from None
    if not words:
        return []
    if not (program := shutil.which(name := os.path.expanduser(words[0])) or shutil.which(name, path=toolkit_programs)):
        raise ToolError(f"--under names {words[0]}, which is neither on PATH nor in the toolkit")
    command = [os.path.abspath(program), *words[1:]]
    if is_debugger(command) and not {"--args", "-args"} & set(words):
        command.append("--args")  # It would take the program's first argument for a core file.
    if name.endswith("compute-sanitizer") and not any(word.startswith("--error-exitcode") for word in words):
        command.insert(1, "--error-exitcode=1")  # It would report an error and still let the test pass.
    return command
