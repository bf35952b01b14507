"""Carries out one edge of build.ninja, and writes its receipt and its depfile. A failure leaves no output."""

import os
import re
import shlex
from collections.abc import Callable, Mapping

from gencuda.actions.common import split
from gencuda.actions.tracer import CHANGED_MEANWHILE
from gencuda.actions.traces import Trace
from gencuda.disk.files import read, remove
from gencuda.disk.locks import CLAIM_VARIABLE
from gencuda.engine.earlier import forget_earlier, hold_over, keep_earlier
from gencuda.engine.history import HISTORY_FILE, Outcome, StepRun
from gencuda.engine.receipts import Receipt, Receipts
from gencuda.engine.session import Notes, Session
from gencuda.engine.settings import Kind
from gencuda.engine.step import Step
from gencuda.execute.executor import Limits
from gencuda.execute.jobserver import Jobserver
from gencuda.execute.processes import ToolFailedError
from gencuda.inputs.depfile import write_depfile
from gencuda.steps import clang, compiles, focus, generate, links
from gencuda.steps.findings import Findings

_WORK: Mapping[Kind, Callable[[Step, list[str]], Trace]] = {
    Kind.TOOL: links.run_tool,
    Kind.NVCC_TOOL: links.run_nvcc,
    Kind.LINK: links.link,
    Kind.LINK_EXTENSION: links.link_extension,
    Kind.GENERATE: generate.generate,
    Kind.PRECOMPILE: compiles.precompile,
    Kind.GCC: compiles.with_gcc,
    Kind.NASM: compiles.with_nasm,
    Kind.CLANG: clang.with_clang,
    Kind.NVCC: compiles.with_nvcc,
    Kind.CHECK_FOCUS: focus.check,
    Kind.NVCC_IN_STAGES: compiles.in_stages,
}
_NAMING_AN_INPUT = re.compile(r"-(?:-?specs|fplugin|f[\w-]+list)=(.+)")


class Steps:
    def __init__(self, build: Findings, slots: int, jobserver: Jobserver | None) -> None:
        os.environ[CLAIM_VARIABLE] = os.getcwd()  # A generator may call gencuda, or import an editable install.
        limits = Limits(slots, len(os.sched_getaffinity(0)), jobserver=jobserver)
        self.session = Session(build.settings, limits, build.compilers, build.state, Notes())
        self.session.known.update(build.known)
        self._receipts = Receipts(build.state)
        forget_earlier(build.state)
        self._history = os.open(f"{build.state}/{HISTORY_FILE}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)

    def perform(self, arguments: list[str]) -> tuple[bool, bytes]:
        """Takes `KIND OUTPUT COMMAND...`. Returns whether the step succeeded, and what it has to say."""
        session, kind, (output, *command) = self.session, Kind(arguments[0]), arguments[1:]
        with session.executor.job(output, session.settings.pool_of.get(output, "")) as job:
            step = Step(session, job, os.path.dirname(session.state))
            began, has_succeeded = step.now(), False
            try:
                self._make(step, kind, command)
                has_succeeded = True
            except ToolFailedError as error:
                step.remarks += filter(None, [str(error)])
            except OSError as error:
                step.remarks.append(f"gencuda: error: {error.filename or output}: {error.strerror}")
        if step.outcome is Outcome.RAN:
            session.between_tools = session.files()
        if not has_succeeded:
            hold_over(session.state, output)
            remove(output)
            remove(f"{output}.d")
        os.write(self._history, StepRun(output, step.outcome, began, step.now(), step.stages).line())
        return has_succeeded, step.messages()

    def _make(self, step: Step, kind: Kind, command: list[str]) -> None:
        output, receipts = step.output, self._receipts
        step.was_cleaned = not os.path.exists(output) and not receipts.is_unfinished(output)
        receipts.begin(output)
        step.begin(f"{output}.d")
        is_listed = f"@{output}.rsp" in command or kind is Kind.GENERATE  # Ninja wrote the inputs into a file.
        step.listed_inputs = shlex.split(os.fsdecode(read(f"{output}.rsp"))) if is_listed else []
        earlier = receipts.last(output) if kind.makes_device_code and os.path.exists(output) else None
        if not (trace := earlier and focus.unaffected(step, earlier, kind, command)):
            if kind.makes_device_code:
                keep_earlier(step.session.state, output)
            if not kind.keeps_an_equal_output:
                remove(output)
            trace = _WORK[kind](step, command)
        if kind.is_compile:
            trace = split(trace)[0]  # Ninja need not hear of the system's headers, since the check covers them.
        # What a generator was found to read may be made from its own outputs, which Ninja would take for a cycle.
        for_ninja = [] if kind is Kind.GENERATE else trace.paths_read()
        trace.add(_trace_command(step, [] if kind is Kind.GENERATE else command))
        trace.files[output] = step.session.files(is_own=True).state(output)

        has_new_inputs = for_ninja and not (earlier and earlier.trace.files.keys() >= set(for_ninja))
        if has_new_inputs and kind.keeps_an_equal_output and os.stat(output).st_mtime_ns < step.started_ns:
            os.utime(output)  # Ninja would find a new header newer than the output, and call again.
        write_depfile(f"{output}.d", [*_as_ninja_needs_them(for_ninja), receipts.path(output)])
        ended_ns = max(step.started_ns, os.stat(output).st_mtime_ns)
        receipts.write(output, Receipt(kind.value, [*command, *step.listed_inputs], ended_ns, trace))
        late = (doubt for doubt in trace.doubts[:1] if doubt.endswith(CHANGED_MEANWHILE))
        step.remarks += (f"gencuda: note: {doubt}, so the next build runs it again" for doubt in late)


def _as_ninja_needs_them(paths: list[str]) -> list[str]:
    """Ninja would drop `link/..` from a path without following the link."""
    parts = [path.rpartition("/../") for path in paths]
    real = {folder: os.path.realpath(f"{folder}/..") for folder in {folder for folder, climb, _ in parts if climb}}
    moved = {folder for folder, path in real.items() if path != os.path.realpath(os.path.normpath(f"{folder}/.."))}
    return [f"{real[folder]}/{rest}" if folder in moved else folder + climb + rest for folder, climb, rest in parts]


def _trace_command(step: Step, command: list[str]) -> Trace:
    """Traces the tools, their variables, and any other file that an argument names, such as a plugin."""
    tracer, own = step.tracer(), (step.output, f"{step.output}.d", f"{step.output}.rsp")
    words = (word for word in command if not word.startswith("-D"))
    named = {part.removeprefix("@") for word in words for part in (word, *word.replace("=", ",").split(","))}
    for path in (path for path in named if path[:1] not in ("", "-") and path not in own):
        # One that has just changed is taken for something that the tool writes, such as a link map.
        if os.path.isfile(path) and os.stat(path).st_ctime_ns < step.started_ns:
            tracer.read(path)
    for path in (found[1] for word in command if (found := _NAMING_AN_INPUT.match(word))):
        tracer.read(path)
    if command and step.outcome is Outcome.RAN and not step.compilers_held:
        tracer.trace.doubts.append(f"what its compiler runs {CHANGED_MEANWHILE}")
    for identity in step.identities:
        tracer.trace.answers[identity.question] = identity.digest
        for program in identity.programs:
            tracer.read(program)
    if command and step.identities:
        tracer.trace.variables = {name: value or "" for name, value in step.session.settings.variables.items()}
    return tracer.trace
