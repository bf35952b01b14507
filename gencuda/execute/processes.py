"""Runs an action as a process on this machine."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping

from gencuda.actions.action import Action, Result

_KILL_SAID_BY_A_DRIVER = re.compile(
    rb"Killed signal terminated program|died due to signal 9|terminated with signal 9"
    rb"|unable to execute command: Killed|died with status 0x00000009"
)
_END_SAID_BY_A_DRIVER = re.compile(
    rb"signal terminated program|died due to signal|terminated with signal|unable to execute command: "
    rb"|died with status|out of memory allocating|virtual memory exhausted"
)


class ToolFailedError(Exception):
    """A step cannot go on. The text is for the user, and is empty if the tool has already said why."""


def ran_out_of_memory(result: Result) -> bool:
    """Linux ends a process with SIGKILL when memory runs out, and little else does."""
    is_said = bool(result.status and _KILL_SAID_BY_A_DRIVER.search(result.printed))
    return is_said or result.status in (-signal.SIGKILL, 128 + signal.SIGKILL)


def gave_no_answer(result: Result) -> bool:
    """Tells whether the tool, or one that it started, was ended before it could say yes or no."""
    is_said = bool(result.status and _END_SAID_BY_A_DRIVER.search(result.printed))
    return is_said or result.status < 0 or 128 < result.status <= 128 + signal.SIGTERM


class Processes:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self._running: dict[int, Action] = {}
        self._is_stopped = False

    def run(self, action: Action) -> Result:
        variables = {**self.environment, **action.environment}
        with subprocess.Popen(
            action.arguments,
            cwd=action.folder,
            env={name: value for name, value in variables.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            close_fds=False,  # The tool may be a make that takes slots from the jobserver.
        ) as process:
            assert process.stdout
            self._running[process.pid] = action
            printed = process.stdout.read()
            del self._running[process.pid]
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if self._is_stopped:  # A tool may catch the signal, and report success with its work half done.
            raise ToolFailedError
        return Result(printed, usage.ru_utime + usage.ru_stime, process.returncode, usage.ru_maxrss * 1024)

    def stop(self) -> None:
        self._is_stopped = True
        self.end(None)

    def end(self, action: Action | None) -> None:
        """Ends the tool that has this action's inputs and outputs, or with None, every tool."""
        for process, own in list(self._running.items()):
            if not action or (own.outputs == action.outputs and own.inputs and set(own.inputs) <= set(action.inputs)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGTERM)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._running and time.monotonic() < deadline:
            time.sleep(0.005)
