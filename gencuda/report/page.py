"""Writes the build report: one HTML page that needs no script and no other file."""

from typing import NamedTuple

from gencuda.disk.templates import render
from gencuda.report.kernel_table import KernelRow

_KINDS = (
    "compile",
    "preprocess",
    "cudafe++",
    "cicc",
    "ptxas",
    "the host compile",
    "link or other",
    "fatbinary",
    "assemble",
)


class Step(NamedTuple):
    name: str
    kind: str
    arch: str
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


class SourceCost(NamedTuple):
    path: str
    object: str
    seconds: float
    steps: list[Step]
    by_stage: dict[str, float]
    advice: list[str]


class HeaderCost(NamedTuple):
    path: str
    users: int
    seconds: float


class Facts(NamedTuple):
    name: str
    steps: list[Step]
    """In order of their start."""
    critical_path: list[Step]
    sources: list[SourceCost]
    headers: list[HeaderCost]
    savings: list[tuple[str, list[str]]]
    """For a source, what was skipped or came from the cache."""
    kernels: list[KernelRow]


def report_text(facts: Facts) -> str:
    lanes: list[list[Step]] = []
    for step in facts.steps:
        lane = next((lane for lane in lanes if lane[-1].end <= step.start), None)
        if lane:
            lane.append(step)
        else:
            lanes.append([step])
    used = {step.kind for step in facts.steps}
    return render(
        "report.html.j2",
        **facts._asdict(),
        lanes=lanes,
        critical=set(facts.critical_path),
        wall=max(0.001, *(step.end for step in facts.steps)),
        colours={kind: number for number, kind in enumerate(_KINDS) if kind in used},
    )
