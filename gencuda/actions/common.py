"""Most of a compile's trace is about the system's headers, and is the same for many compiles.

That part is split off, so that a build parses, checks and writes it once, however many objects share it.
"""

import functools
import json
from collections.abc import Callable
from typing import Any

from gencuda.actions.traces import Trace, digest


def contents_of(trace: Trace, respell: Callable[[str], str] = str) -> bytes:
    """Returns the trace's files without their signatures, which mean nothing on another machine."""
    files = {respell(path): state[1] for path, state in trace.files.items()}
    absent = {respell(folder): sorted(names) for folder, names in trace.absent.items()}
    return json.dumps([files, absent], sort_keys=True).encode()


def fill_in(trace: Trace, contents: bytes, respell: Callable[[str], str] = str) -> Trace:
    """Does the reverse of `contents_of`."""
    files, absent = json.loads(contents)
    trace.files = {respell(path): ("", state) for path, state in files.items()}
    trace.absent = {respell(folder): set(names) for folder, names in absent.items()}
    return trace


class Common(Trace):
    """It never changes. `common_part` gives one object for each text."""

    def __init__(self, text: bytes) -> None:
        super().__init__()
        fill_in(self, text)
        self.text, self.name = text, digest(text)[:20]


common_part = functools.cache(Common)


def split(trace: Trace, respell: Callable[[str], str] = str) -> tuple[Trace, Common]:
    """Returns the trace's own part, which leads to its common one. That has the paths which `respell` leaves full."""
    if isinstance(trace.common, Common):
        return trace, trace.common
    own, common = Trace(), Trace()
    own.add(trace)

    def take(entries: dict[str, Any], paths: list[str]) -> dict[str, Any]:
        return {path: entries.pop(path) for path in paths if path[:1] == "/" and respell(path) == path}

    common.files = take(own.files, [path for path, state in own.files.items() if state[1]])
    common.absent = take(own.absent, list(own.absent))
    own.common = part = common_part(contents_of(common))
    return own, part
