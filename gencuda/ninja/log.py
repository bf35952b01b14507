"""Reads Ninja's log of past builds."""

import contextlib
import os


def outputs_logged(build: str) -> dict[str, float]:
    """Returns the seconds that each output took in its longest run, since a cache hit takes no time."""
    longest: dict[str, float] = {}
    with contextlib.suppress(OSError), open(os.path.join(build, ".ninja_log"), errors="surrogateescape") as log:
        for fields in (line.split("\t") for line in log):
            if len(fields) == 5 and all(field.isdecimal() for field in fields[:3]):
                longest[fields[3]] = max((int(fields[1]) - int(fields[0])) / 1000, longest.get(fields[3], 0))
    return longest
