"""Makes one object from an nvcc command, for build.ninja and for `gencuda-launcher` alike.

The cache is asked first by the bytes of the files that the compile read, which needs no tool. Then it is asked by the
preprocessed text without positions, which a comment or a moved line leaves as it was. Only then do the stages run.
"""

import contextlib
import os
import shutil
from typing import NamedTuple

from gencuda.actions.action import Result
from gencuda.actions.traces import Trace, digest
from gencuda.cache.results import Cache, Stored
from gencuda.cache.traced import Roots, respelled
from gencuda.disk.files import read
from gencuda.engine.history import Outcome
from gencuda.engine.reuse import Reuse, circumstances
from gencuda.engine.step import Step
from gencuda.inputs.headers import Headers
from gencuda.inputs.known_flags import unknown_flag
from gencuda.inputs.search_path import gcc_search_path
from gencuda.staged.command import CompileCommand, NotStagedError, Reason
from gencuda.staged.dry_run import read_dry_run
from gencuda.staged.pipeline import Pipeline
from gencuda.staged.plan import CUDAFE, HOST_TEXT, OBJECT, Stage, Tool, dry_run_command, make_plan
from gencuda.staged.positions import headers_entered, without_markers
from gencuda.staged.stages import Stages, write

_MARK = "gencuda-stages"
"""This file tells a folder that a killed compile left from one of the user's."""


class Compiled(NamedTuple):
    trace: Trace
    object: bytes
    header_list: bytes
    """Each line is a header's path, after `s` if it is the system's and `o` if not, in the order of nvcc's depfile."""
    has_assembler_files: bool = False


class _FoundError(Exception):
    """It ends the stages, because the cache has the object."""


class StagedCompile:
    def __init__(self, step: Step, command: CompileCommand, cache: Cache, roots: Roots) -> None:
        self._step, self._command, self._cache, self._roots = step, command, cache, roots
        self._is_launched = not step.session.state
        step.identities = step.session.compilers.of_nvcc(command.others)
        self._action = step.action([*command.others, command.source, command.output])
        self._circumstances = [*circumstances(command.others, step.identities), str(self._is_launched)]
        self._circumstances += step.session.settings.focus
        self._found: tuple[Trace, Stored] | None = None

    def run(self) -> Compiled:
        step, command = self._step, self._command
        by_files = Reuse(
            step, self._cache, self._action._replace(inputs=(command.source,)), self._roots, self._circumstances
        )
        if found := by_files.find(2):
            trace, (files, result) = found
            step.outcome, step.printed = Outcome.CACHED, result.printed
            return Compiled(trace, files[0], respelled(files[1], self._roots.reveal))
        more = " ".join(step.session.variables.get(f"NVCC_{end}_FLAGS") or "" for end in ("PREPEND", "APPEND"))
        if flag := unknown_flag([*command.others, *more.split()], of_nvcc=True):
            raise NotStagedError(Reason.UNKNOWN_FLAG, flag)
        dry_run = read_dry_run(step.session.compilers.ask(*dry_run_command(command)))
        plan = make_plan(dry_run, step.session.variables, command.source, command.output)
        if self._is_launched and os.path.lexists(plan.folder) and not os.path.exists(f"{plan.folder}/{_MARK}"):
            raise NotStagedError(Reason.AWKWARD_PATH)
        # Two folders may each compile a `k.cu` with the same text, and relocatable objects must differ to be linked.
        is_bound = self._is_launched and "--device-c" in plan.actions[CUDAFE].arguments and command.source[0] != "/"
        self._stages = stages = Stages(step, plan, command.source, self._cache, is_bound=is_bound)
        pipeline = Pipeline(stages, self._look_up_by_text, gives_threads=not self._is_launched)
        try:
            shutil.rmtree(plan.folder, ignore_errors=True)
            os.mkdir(plan.folder)
            write(stages.path(_MARK), b"")
            try:
                with contextlib.suppress(_FoundError):
                    pipeline.run()
            finally:
                step.printed, step.stages = os.fsencode(dry_run.warnings) + stages.printed(), pipeline.stage_runs()
            step.printed += pipeline.focused.warnings()
            return self._finish(pipeline, by_files)
        finally:
            shutil.rmtree(plan.folder, ignore_errors=True)

    def _arches(self) -> list[str]:
        return [*self._stages.plan.lower_in_family, ""]

    def _text_reuse(self, arches: list[str]) -> Reuse | None:
        """Returns None if positions affect the object."""
        stages, texts = self._stages, list[str]()
        for arch in arches:
            if stages.plan.keeps_positions or (erased := stages.erased(arch)) is None:
                return None
            is_portable = self._roots.occur_in(erased) and not self._roots.occur_in(without_markers(erased))
            texts.append(digest(respelled(erased, self._roots.hide) if is_portable else erased))
        return Reuse(self._step, self._cache, self._action, self._roots, [*self._circumstances, *texts])

    def _look_up_by_text(self) -> None:
        """The host's text alone says whether it is worth holding cudafe++ back until all the texts are there."""
        if (by_host_text := self._text_reuse([""])) and self._cache.get(by_host_text.key) is not None:
            self._stages.order.wait(CUDAFE, *(Stage(Tool.PREPROCESSOR, arch) for arch in self._arches()))
            if (by_text := self._text_reuse(self._arches())) and (found := by_text.find(is_counted=False)):
                self._found = found
                raise _FoundError

    def _finish(self, pipeline: Pipeline, by_files: Reuse) -> Compiled:
        step, stages = self._step, self._stages
        preprocessor = [word for word in stages.plan.actions[HOST_TEXT].arguments[:-2] if word != stages.source]
        search = gcc_search_path(step.session.compilers, preprocessor)
        headers = Headers(tracer := step.tracer(), search, preprocessor).add(pipeline.files_read())
        if self._found:
            step.outcome, of_host_code, made = Outcome.SAME_TEXT, self._found[0], self._found[1].files[0]
        else:
            Headers(host_tracer := step.tracer(), search._replace(forced=[]), []).add(pipeline.host_code.headers)
            of_host_code, made = host_tracer.trace, read(stages.plan.actions[OBJECT].outputs[0])
        distinct = {stages.digest_of(stages.text_file(arch)): arch for arch in self._arches()}.values()
        if (
            stages.is_bound
            or headers.names_a_full_path
            or self._roots.occur_in(made)
            or any(map(self._uses_a_root, distinct))
        ):
            of_host_code.folder = step.session.work
        tracer.trace.add(of_host_code)
        header_list = self._header_list()
        if headers.can_be_cached:
            by_files.store(tracer.trace, [made, respelled(header_list, self._roots.hide)], Result(step.printed))
            # A warning would have to be given at its new position.
            is_silent = not self._found and not stages.printed(by_preprocessor=False) + pipeline.focused.warnings()
            if is_silent and (by_text := self._text_reuse(self._arches())) and (by_host := self._text_reuse([""])):
                by_text.store(of_host_code, [made], Result())
                self._cache.put(by_host.key, b"")
        return Compiled(tracer.trace, made, header_list, headers.has_assembler_files)

    def _uses_a_root(self, arch: str) -> bool:
        """Tells whether the code may depend on where the checkout lies, as it does through `__FILE__`."""
        if not self._roots.occur_in(text := read(self._stages.text_file(arch))):
            return False
        return self._stages.erased(arch) is None or self._roots.occur_in(without_markers(text))

    def _header_list(self) -> bytes:
        headers: dict[str, bool] = {}
        for arch in self._arches() if self._is_launched else ():
            headers |= headers_entered(read(self._stages.text_file(arch)))
        return os.fsencode("".join(f"{'s' if is_system else 'o'}{path}\n" for path, is_system in headers.items()))
