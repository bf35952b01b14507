"""Finds Ninja."""

import contextlib
import os
import shutil
import subprocess

from gencuda.errors import ToolError
from gencuda.manifest.versions import numbers


def ninja_version(ninja: str) -> str:
    """Returns that Ninja's version, or an empty string if it cannot be run."""
    try:
        return subprocess.run([ninja, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    except OSError:
        return ""


def find_ninja() -> str:
    """The one on PATH comes first: it is the one a bare `ninja` runs, and versions cannot share a log."""
    on_path = shutil.which("ninja")
    if on_path and numbers(ninja_version(on_path)) >= (1, 11):
        return on_path
    with contextlib.suppress(ImportError):
        import ninja

        if packaged := shutil.which("ninja", path=getattr(ninja, "BIN_DIR", os.devnull)):
            return packaged
    raise ToolError("gencuda needs Ninja 1.11 or later", hint="pip install ninja")
