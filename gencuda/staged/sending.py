"""Decides which stages go to a farm: those that give the same bytes there, and are worth the trip."""

import contextlib
import os

from gencuda.actions.action import Action
from gencuda.staged.plan import Plan, Stage, Tool

_WORTH_A_TRIP_SECONDS = 0.5
_WORTH_A_TRIP_BYTES = {Tool.CUDAFE: 3_000_000, Tool.CICC: 0, Tool.PTXAS: 50_000}
"""A stage with smaller inputs runs here. Their size says nothing of cicc, which is judged by its last time."""


def can_be_sent(plan: Plan, stage: Stage, action: Action) -> bool:
    """Tells whether a worker would give the same bytes. Debug information and LTO code name the tool's folder."""
    if stage.tool not in _WORTH_A_TRIP_BYTES or plan.has_device_lines or {"-lto", "-olto"} & set(action.arguments):
        return False
    if plan.host_keeps_positions and not plan.folder.isascii():  # A line marker may spell such a name with escapes.
        return False
    if stage.tool is Tool.CUDAFE:
        # Without a seed, the module's id may come from the process.
        return "--frandom-seed" in action.arguments
    return True


def for_a_worker(plan: Plan, action: Action) -> Action:
    """Returns the action with nothing left open: a focus's text is among its inputs, and it has one thread."""
    texts = (word for word in action.arguments if word.startswith(plan.folder) and word.endswith(".ii"))
    *arguments, last = action.arguments
    return action._replace(
        arguments=(*arguments, f"{last}1" if action.most_threads else last), inputs=tuple({*action.inputs, *texts})
    )


def is_worth_the_trip(stage: Stage, action: Action, last_seconds: bytes | None) -> bool:
    with contextlib.suppress(ValueError):
        if last_seconds and stage.tool is Tool.CICC:
            return float(last_seconds) >= _WORTH_A_TRIP_SECONDS
    return sum(map(os.path.getsize, action.inputs)) >= _WORTH_A_TRIP_BYTES[stage.tool]
