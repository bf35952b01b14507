"""What the last build skipped or took from the cache, in a user's words."""

from collections.abc import Iterator
from typing import NamedTuple

from gencuda.disk.layout import Layout
from gencuda.engine.history import Outcome, StepRun, read_history


class Saving(NamedTuple):
    object: str
    """As commands spell it."""
    parts: list[str]


def last_savings(layout: Layout) -> list[Saving]:
    savings = (Saving(run.output, list(_in_words(run))) for run in read_history(layout.state("")))
    return sorted(saving for saving in savings if saving.parts)


def _in_words(run: StepRun) -> Iterator[str]:
    if run.outcome is not Outcome.RAN:
        yield run.outcome.value
        return
    arches: dict[tuple[str, Outcome], list[str]] = {}
    for stage in (stage for stage in run.stages if stage.outcome is not Outcome.RAN):
        arches.setdefault((stage.tool, stage.outcome), []).append(stage.arch)
    for (tool, outcome), own in arches.items():
        which = f" for {', '.join(sorted(own, key=lambda arch: (len(arch), arch)))}" if own[0] else ""
        yield f"{tool}{which} {outcome.value}"
