"""The record of what the last build ran and reused, for `explain` and `report`."""

import enum
import json
from typing import NamedTuple

from gencuda.disk.files import read

HISTORY_FILE = "last-build.jsonl"


class Outcome(enum.Enum):
    RAN = "ran"
    REMOTE = "ran on the farm"
    REMOTE_CACHED = "came from the farm's cache"
    CACHED = "came from the cache"
    SAME_TEXT = "came from the cache, since only comments or positions had changed"
    SAME_CODE = "skipped, since the device code was the same"
    SHARED = "shared with a lower arch"
    UNCHANGED = "skipped, since the input was the same"


class StageRun(NamedTuple):
    tool: str
    arch: str
    outcome: Outcome
    start: float
    end: float


class StepRun(NamedTuple):
    """Times are in seconds since the build began."""

    output: str
    outcome: Outcome
    start: float
    end: float
    stages: list[StageRun]

    def line(self) -> bytes:
        return json.dumps(self, default=lambda outcome: outcome.name).encode() + b"\n"


def read_history(state: str) -> list[StepRun]:
    try:
        rows = [json.loads(line) for line in read(f"{state}/{HISTORY_FILE}").split(b"\n")[:-1]]
    except (OSError, ValueError):
        return []
    return [StepRun(row[0], Outcome[row[1]], row[2], row[3], list(map(_stage_run, row[4]))) for row in rows]


def _stage_run(row: tuple[str, str, str, float, float]) -> StageRun:
    return StageRun(row[0], row[1], Outcome[row[2]], row[3], row[4])
