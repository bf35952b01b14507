"""Prints messages."""

from __future__ import annotations

import sys

from gencuda.errors import Notice


def report(notice: Notice) -> None:
    sys.stdout.flush()
    print(notice, file=sys.stderr)
