"""Small programs that run during a build. They import only the standard library, and start fast."""

import os
import sys

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def step(name: str) -> tuple[str, ...]:
    """The command that starts a step. -I and -S keep the user's environment out, and halve Python's start-up."""
    return (sys.executable, "-IS", f"{PACKAGE_FOLDER}/steps/run.py", name)
