"""Finds and runs Ninja."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import AbstractContextManager

from gencuda.api.folders import locked
from gencuda.errors import ToolError
from gencuda.layout import Layout
from gencuda.versions import numbers


def ninja_version(ninja: str) -> str:
    """Empty if it cannot be run."""
    try:
        return subprocess.run([ninja, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    except OSError:
        return ""


def find_ninja() -> str:
    """The one on PATH comes first: it is the one a bare `ninja` runs, and versions cannot share a log."""
    on_path = shutil.which("ninja")
    if on_path and numbers(ninja_version(on_path)) >= (1, 11):
        return on_path
    try:
        import ninja
    except ImportError:
        pass
    else:
        if packaged := shutil.which("ninja", path=getattr(ninja, "BIN_DIR", os.devnull)):
            return packaged
    raise ToolError("gencuda needs Ninja 1.11 or later", hint="pip install ninja")


def ninja_command(
    layout: Layout, labels: Sequence[str], *, jobs: int | None = None, keep_going: bool = False, verbose: bool = False
) -> list[str]:
    # -C also tells editors where the paths in diagnostics start.
    elsewhere = ["-C", os.path.relpath(layout.work)] * (layout.work != os.getcwd())
    options = [f"-j{jobs}"] * (jobs is not None) + ["-k0"] * keep_going + ["-v"] * verbose
    return [find_ninja(), *elsewhere, *options, *labels]


def building(layout: Layout) -> AbstractContextManager[None]:
    """Two Ninjas in one folder would overwrite each other's outputs, so gencuda's wait their turn."""
    return locked(layout.state("ninja.lock"))
