"""Runs the command line, as `python -m gencuda` or by this folder's path."""

import os
import sys

if not __package__:
    # Ninja runs us by path, so that regeneration needs neither PATH nor PYTHONPATH.
    _package = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [os.path.dirname(_package), *(entry for entry in sys.path if entry != _package)]

from gencuda.cli.main import program

sys.exit(program())
