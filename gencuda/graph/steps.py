"""How an edge runs one of gencuda's own steps."""

from __future__ import annotations

import os
import sys

from gencuda.graph.records import Argv, Command, Slot

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def step(name: str, *arguments: str | Slot) -> Command:
    """-I and -S keep the user's environment out, and halve Python's start-up."""
    return (sys.executable, "-IS", f"{PACKAGE_FOLDER}/steps/{name}.py", *arguments)


def regenerate_command() -> Argv:
    """By path, so that it works in any shell. Configured folders hold this command: it must keep working."""
    return (sys.executable, PACKAGE_FOLDER, "regenerate")
