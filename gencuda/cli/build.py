"""`gencuda build` and `gencuda run`."""

import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence

from gencuda.builddir.summary import Summary, TargetSummary, read_summary
from gencuda.cli.configure import open_build
from gencuda.cli.under import command_under
from gencuda.disk.layout import Layout
from gencuda.errors import BuildError, ToolError, UsageError
from gencuda.ninja.run import run_ninja


def make(layout: Layout, goals: Sequence[str], arguments: Namespace, *, to_stderr: bool = False) -> None:
    options = [option for option, wanted in (("-k0", arguments.keep_going), ("-v", arguments.verbose)) if wanted]
    sys.stdout.flush()
    if run_ninja(
        layout, [*options, *goals], read_summary(layout).jobs(arguments.jobs), sys.stderr if to_stderr else None
    ):
        raise BuildError("the build failed")


def build(arguments: Namespace) -> int:
    with open_build(arguments) as layout:
        make(layout, read_summary(layout).labels(arguments.targets), arguments)
    return 0


def run(arguments: Namespace) -> int:
    with open_build(arguments) as layout:
        target = _executable(summary := read_summary(layout), arguments.target)
        under = command_under(arguments.under, summary.toolkit_programs)
        if target.runner is None:
            raise UsageError(f"'{target.label}' cannot run on this machine", hint="give its toolchain a `runner`")
        make(layout, [target.label], arguments, to_stderr=True)
        command = [*under, *target.runner, target.artifacts[0], *arguments.program_arguments]
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
        try:
            os.execvp(command[0], command)  # This ends the claim, once the program is loaded.
        except OSError as error:
            raise ToolError(f"cannot run {command[0]}: {error.strerror}") from None


def _executable(summary: Summary, name: str | None) -> TargetSummary:
    executables = [target for target in summary.targets if target.kind.is_program and target.is_wanted]
    hint = "the executables are: " + ", ".join(target.label for target in executables) if executables else ""
    if name is None:
        if len(executables) != 1:
            raise UsageError("say which target to run" if executables else "there is no executable to run", hint=hint)
        return executables[0]
    target = summary.find(name)
    if not target.kind.is_program:
        raise UsageError(f"'{name}' is of type {target.kind.name}, so it cannot be run", hint=hint)
    return target
