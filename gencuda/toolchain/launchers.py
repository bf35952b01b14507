"""Compiler caches, set up so that they cannot return a stale CUDA object."""

import os
import re
import shlex
from typing import NamedTuple

from gencuda.errors import UsageError
from gencuda.manifest.versions import numbers
from gencuda.toolchain.commands import Command
from gencuda.toolchain.compilers import require_tool
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.toolkit import Toolkit

_FIRST_SOUND_SCCACHE = (0, 11)
_FIRST_NVCC_THAT_SCCACHE_FAILS_ON = (13, 5)


class Launcher(NamedTuple):
    command: tuple[str, ...]
    kind: str
    """`ccache`, `sccache`, or empty for any other."""
    version: str
    languages: tuple[str, ...] = ("cuda", "cxx", "c")

    def wrapped(self, command: Command) -> Command:
        if self.kind == "sccache":  # It places nvcc's intermediates itself, and fails if they are elsewhere.
            return (*self.command, *(word for word in command if word != "--objdir-as-tempdir"))
        return (*self.command, *command)

    def objection(self, toolkit: Toolkit) -> str:
        """Why it must not be used with this nvcc, if it must not."""
        if self.kind == "sccache" and numbers(self.version) < _FIRST_SOUND_SCCACHE:
            return f"sccache {self.version} can return stale CUDA objects (0.11 does not)"
        if self.kind == "sccache" and numbers(toolkit.version) >= _FIRST_NVCC_THAT_SCCACHE_FAILS_ON:
            return f"sccache is known to fail on nvcc {toolkit.version}"
        return ""


def find_launcher(machine: Machine, written: str) -> Launcher:
    try:
        program, *arguments = [written] if os.path.isfile(written) else shlex.split(written)
    except ValueError:
        raise UsageError(f"--launcher '{written}' is not a command") from None
    path = require_tool(machine, program, "the launcher")
    # Only a cache is asked for its version: any other program might take the flag for a command.
    is_cache = any("ccache" in os.path.basename(name) for name in (path, os.path.realpath(path)))
    found = (
        re.match(r"(s?ccache) (?:version )?([0-9.]+)", machine.run([path, "--version"]).stdout) if is_cache else None
    )
    return Launcher((path, *arguments), found[1] if found else "", found[2] if found else "")
