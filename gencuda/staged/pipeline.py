"""Runs the stages of one compile. Each is skipped if the cache, or another arch, already has its result."""

import os
from collections.abc import Callable

from gencuda.actions.action import Place
from gencuda.disk.files import read
from gencuda.engine.history import Outcome, StageRun
from gencuda.inputs.depfile import read_gcc_depfile
from gencuda.staged.focused import FocusedCode
from gencuda.staged.host_code import HostCode
from gencuda.staged.optimiser import Optimiser, retargeted
from gencuda.staged.plan import HOST_CODE, Stage, Tool
from gencuda.staged.stages import ASKING_FOR_THE_ARCH, Stages, write

_PTX_BYTES_PER_THREAD = 500_000
_MOST_THREADS = 8
_AWAY = {Place.FARM: Outcome.REMOTE, Place.FARMS_CACHE: Outcome.REMOTE_CACHED}


class Pipeline:
    def __init__(self, stages: Stages, before_cudafe: Callable[[], None], *, gives_threads: bool) -> None:
        """`before_cudafe` is called once the host's text is there, and may end the compile with an exception."""
        self._stages, self._plan, self._before_cudafe = stages, stages.plan, before_cudafe
        self._gives_threads = gives_threads and stages.plan.ptxas_takes_threads
        self.host_code = HostCode(stages)
        self.focused = FocusedCode(stages)
        self.outcomes: dict[Stage, Outcome] = {}
        self._work: dict[Tool, Callable[[Stage], Outcome]] = {
            Tool.PREPROCESSOR: self._preprocess,
            Tool.CUDAFE: self._split_off_host_code,
            Tool.CICC: self._make_ptx,
            Tool.HOST_COMPILER: self._compile_host_code,
            Tool.PTXAS: self._make_machine_code,
            Tool.FATBINARY: self._pack,
            Tool.ASSEMBLER: lambda _: self.host_code.assemble(),
        }

    def run(self) -> None:
        self._stages.order.run(lambda stage: self.outcomes.update({stage: self._work[stage.tool](stage)}))

    def stage_runs(self) -> list[StageRun]:
        now = self._stages.step.now()
        times = {stage: self._stages.times.get(stage, (now, now)) for stage in self.outcomes}
        away = {stage: _AWAY[result.place] for stage, result in self._stages.results.items() if result.place in _AWAY}
        outcomes = self.outcomes | away
        return [StageRun(stage.tool.value, stage.arch, outcomes[stage], *times[stage]) for stage in times]

    def files_read(self) -> list[str]:
        """Returns those that any arch's preprocessor read, with the source first."""
        texts = map(self._stages.text_file, ("", *self._plan.lower_in_family))
        return list(dict.fromkeys(path for text in texts for path in read_gcc_depfile(f"{text}.d")))

    def _preprocess(self, stage: Stage) -> Outcome:
        action = self._plan.actions[stage]
        listing = ("-MD", "-MT", "text", "-MF", f"{action.outputs[0]}.d")
        self._stages.run(stage, action._replace(arguments=(*action.arguments, *listing)))
        return Outcome.RAN

    def _split_off_host_code(self, stage: Stage) -> Outcome:
        self._before_cudafe()
        return self._stages.reuse_or_run(stage, self._plan.actions[stage])

    def _leader(self, stage: Stage, arch: str) -> str:
        """Returns the lowest arch of the family that has the same text, and whose PTX therefore serves this one."""
        stages, family = self._stages, (*self._plan.lower_in_family[arch], arch)
        stages.order.wait(stage, *(Stage(Tool.PREPROCESSOR, member) for member in family))
        texts = [stages.digest_of(stages.text_file(member)) for member in family]
        leader = family[texts.index(texts[-1])]
        asks = leader != arch and any(map(read(stages.text_file(arch)).__contains__, ASKING_FOR_THE_ARCH))
        return arch if asks else leader

    def _make_ptx(self, stage: Stage) -> Outcome:
        if (leader := Stage(Tool.CICC, self._leader(stage, stage.arch))) == stage:
            return self.focused.make(stage.arch) or Optimiser(self._stages, stage.arch).make()
        self._stages.order.wait(stage, leader)
        ptx = read(self._plan.actions[leader].outputs[0])
        write(self._plan.actions[stage].outputs[0], retargeted(ptx, leader.arch, stage.arch))
        return Outcome.SHARED

    def _compile_host_code(self, stage: Stage) -> Outcome:
        leader = self._leader(stage, self._plan.stub_arch)
        self._stages.order.wait(HOST_CODE, Stage(Tool.CICC, leader))
        if not os.path.exists((optimiser := Optimiser(self._stages, leader)).stub):
            optimiser.run_front_end()
        return self.host_code.compile(optimiser.stub, self.focused.left_out.get(leader, {}))

    def _make_machine_code(self, stage: Stage) -> Outcome:
        stages, action = self._stages, self._plan.actions[stage]
        threads = min(os.path.getsize(action.inputs[0]) // _PTX_BYTES_PER_THREAD, _MOST_THREADS)
        if threads < 2 or not self._gives_threads or not action.outputs:
            return stages.reuse_or_run(stage, action)
        action = action._replace(arguments=(*action.arguments, "--split-compile="))
        if stages.restore(stage, action.outputs, key := stages.key(action)):
            return Outcome.CACHED
        result = stages.run(stage, action._replace(most_threads=threads))
        # The cubin has a note of ptxas's flags, and nothing else in it depends on the number of threads.
        cubin = read(action.outputs[0])
        write(action.outputs[0], cubin.replace(b" -split-compile %d " % result.threads, b" -split-compile 1 "))
        stages.store(key, action.outputs, result)
        return Outcome.RAN

    def _pack(self, stage: Stage) -> Outcome:
        # ptxas also checks the PTX of an arch that gets no machine code.
        self._stages.order.wait(stage, *(other for other in self._plan.actions if other.tool is Tool.PTXAS))
        self._stages.run(stage, self._plan.actions[stage])
        return Outcome.RAN
