"""What a focus means for the steps of a build, beyond the compiles that it changes."""

from gencuda.actions.traces import FOCUS_VARIABLE, Trace
from gencuda.disk.files import read, write_if_changed
from gencuda.engine.history import Outcome
from gencuda.engine.receipts import Receipt
from gencuda.engine.settings import Kind
from gencuda.engine.step import Step
from gencuda.execute.processes import ToolFailedError


def with_focus(step: Step, trace: Trace) -> Trace:
    """Makes the trace depend on the focus."""
    trace.variables[FOCUS_VARIABLE] = step.session.settings.traced_variables[FOCUS_VARIABLE] or ""
    return trace


def unaffected(step: Step, earlier: Receipt, kind: Kind, command: list[str]) -> Trace | None:
    """Returns the object's trace if only the focus has changed, and names none of its kernels."""
    session, variables = step.session, step.session.settings.traced_variables
    is_same_focus = earlier.trace.variables.get(FOCUS_VARIABLE) in (None, variables[FOCUS_VARIABLE])
    if is_same_focus or (earlier.kind, earlier.command) != (kind.value, command):
        return None
    trace = with_focus(step, earlier.trace)
    if session.files().changes(trace, variables, session.compilers.digest_of) or session.focus.bears_on(
        read(step.output)
    ):
        return None
    step.outcome = Outcome.UNCHANGED
    del trace.files[step.output]
    return trace


def check(step: Step, patterns: list[str]) -> Trace:
    from gencuda.focus.matching import complaint_about  # Only a focused build should wait for this.

    if complaint := complaint_about(step.session.focus, step.session.settings.focused_files):
        raise ToolFailedError(complaint)
    write_if_changed(step.output, "".join(f"{pattern}\n" for pattern in patterns))
    return Trace()
