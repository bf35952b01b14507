"""A step makes one output: it is one edge of build.ninja, or one compile under another build tool."""

import functools
import os
import time
from collections.abc import Sequence

from gencuda.actions.action import Action, Result
from gencuda.actions.tracer import Tracer
from gencuda.engine.history import Outcome, StageRun
from gencuda.engine.session import Session
from gencuda.execute.executor import Job
from gencuda.execute.processes import ToolFailedError
from gencuda.inputs.compilers import Identity


class Step:
    def __init__(self, session: Session, job: Job, busy_folder: str) -> None:
        """Files in `busy_folder` may come and go while the step runs."""
        self.session, self.job, self.output = session, job, job.name
        self.started_ns, self._busy_folder = 0, busy_folder
        self.identities: list[Identity] = []
        """What its compilers said that they would run."""
        self.outcome = Outcome.RAN
        self.stages: list[StageRun] = []
        self.printed = b""
        self.remarks: list[str] = []
        """What gencuda itself has to say, after what the tools printed."""
        self.was_cleaned = False
        """Whether its output had been built and was then removed."""
        self.listed_inputs: list[str] = []
        """The inputs that its command names through a file."""

    def begin(self, scratch_file: str) -> None:
        """Notes the time by writing a file, since it is the file system's clock that dates the inputs."""
        with open(scratch_file, "w") as file:
            self.started_ns = os.fstat(file.fileno()).st_mtime_ns

    def now(self) -> float:
        return round(time.monotonic() - self.session.started, 3)

    def tracer(self) -> Tracer:
        """Returns a new one, for use once a tool has ended."""
        return Tracer(self.session.files(), self.started_ns, self._busy_folder)

    def action(self, arguments: Sequence[str], *inputs: str) -> Action:
        tools = tuple(dict.fromkeys(program for identity in self.identities for program in identity.programs))
        return Action(tuple(arguments), self.session.variables, tools, inputs, (self.output,))

    def attempt(self, action: Action, name: str = "", rank: int = 0) -> Result:
        """Runs the action when its turn comes, and leaves its result to the caller."""
        return self.after_a_tool(self.session.executor.run(self.job, action, name, rank))

    def after_a_tool(self, result: Result) -> Result:
        self.session.between_tools = self.session.files()
        self.remarks += filter(None, [result.remark])
        return result

    @functools.cached_property
    def compilers_held(self) -> bool:
        """Tells whether its compilers still run what they said they would. Ask it once they have ended."""
        return self.session.compilers.still_answer_so(self.identities)

    def run(self, action: Action, name: str = "") -> Result:
        return self.accept(self.attempt(action, name))

    def accept(self, result: Result) -> Result:
        """Passes on what the tool printed, and ends the step if it failed."""
        self.printed += result.printed
        if result.status:
            raise ToolFailedError
        return result

    def found_in_no_cache(self) -> None:
        """Says that what the step reused were the results of its own earlier builds."""
        self.outcome = Outcome.RAN if self.outcome is Outcome.RAN else Outcome.UNCHANGED
        self.stages = [
            stage._replace(outcome=Outcome.UNCHANGED) if stage.outcome is Outcome.CACHED else stage
            for stage in self.stages
        ]

    def messages(self) -> bytes:
        lines = [*self.remarks, *self.session.notes.take_unprinted()]
        ending = b"\n" if self.printed and lines and not self.printed.endswith(b"\n") else b""
        return self.printed + ending + os.fsencode("".join(f"{line}\n" for line in lines))
