"""What the stages of one compile share: their files, their messages, and how each is run or taken from the cache."""

import functools
import os
import threading
from collections.abc import Callable

from gencuda.actions.action import Action, Result
from gencuda.actions.traces import digest
from gencuda.cache.results import STAGES, Cache
from gencuda.cache.traced import Roots
from gencuda.disk.files import read
from gencuda.engine.history import Outcome
from gencuda.engine.step import Step
from gencuda.execute.plans import PlanRun
from gencuda.execute.processes import ToolFailedError
from gencuda.staged.plan import Plan, Stage, Tool
from gencuda.staged.positions import without_positions
from gencuda.staged.sending import can_be_sent, for_a_worker, is_worth_the_trip

ASKING_FOR_THE_ARCH = (b"nvvm_reflect", b"nvvm.reflect")
"""Code can learn its arch from cicc through this, and then the same text does not give the same PTX."""


def write(path: str, contents: bytes) -> None:
    with open(path, "wb") as file:
        file.write(contents)


class Stages:
    """A stage's key covers the bytes of all that it reads, so its result is right whatever happens to the sources."""

    def __init__(self, step: Step, plan: Plan, source: str, cache: Cache, *, is_bound: bool) -> None:
        """`is_bound` says that no result may be used in another folder."""
        self.step, self.plan, self.source, self.cache = step, plan, source, cache
        self.is_bound = is_bound or plan.names_its_folder
        self.order = PlanRun(step.job, plan.actions)
        self.results: dict[Stage, Result] = {}
        self.times: dict[Stage, tuple[float, float]] = {}
        """When each stage's tools began and ended."""
        self.digest_of: Callable[[str], str] = functools.cache(self._digest_of)
        self._erased: dict[str, str] = {}
        self._ranks = {stage: rank for rank, stage in enumerate(plan.actions)}
        # nvcc names only internal symbols after the source's full path.
        self._full_path = Roots((os.path.realpath(source),))

    def path(self, name: str) -> str:
        return f"{self.plan.folder}/{name}"

    def text_file(self, arch: str) -> str:
        return self.plan.actions[Stage(Tool.PREPROCESSOR, arch)].outputs[0]

    def erased(self, arch: str) -> bytes | None:
        """Returns the arch's text without positions, or None if the code may ask for them."""
        # It is kept in a file, since hundreds of compiles may be waiting for a farm.
        if (text := self.digest_of(self.text_file(arch))) in self._erased:
            return read(path) if (path := self._erased[text]) else None
        erased = without_positions(read(self.text_file(arch)), self.source)
        write(path := self.path(f"{arch}.{threading.get_ident()}.erased"), erased or b"")
        self._erased[text] = "" if erased is None else path
        return erased

    def key(self, action: Action, *more: str) -> str:
        place = self.step.session.work if self.is_bound else os.path.basename(self.source)
        return action.with_arguments(self._full_path.hide).key(self.digest_of, place, *more)

    def attempt(self, stage: Stage, action: Action, part: str = "") -> Result:
        """`part` names an action that only serves the stage's own."""
        name = f"{stage.tool.value} {stage.arch} {part}"
        here = functools.partial(self.step.session.executor.run, self.step.job, action, name, self._ranks[stage])
        result = self.step.after_a_tool(here() if part else self._here_or_on_the_farm(stage, action, here))
        self.times[stage] = self.times.get(stage, (self.step.now() - result.wall,))[0], self.step.now()
        return result

    def _here_or_on_the_farm(self, stage: Stage, action: Action, here: Callable[[], Result]) -> Result:
        if not (farm := self.step.session.farm) or not farm.is_working or not can_be_sent(self.plan, stage, action):
            return here()
        key, whole = digest("seconds", self.step.output, str(stage)), for_a_worker(self.plan, action)
        is_sent = is_worth_the_trip(stage, whole, self.cache.get_local(key))
        result = farm.run(whole, self.plan.folder, here) if is_sent else here()
        if result.seconds and not result.status:
            self.cache.put(key, b"%.2f" % result.seconds, is_local=True)
        return result

    def accept(self, stage: Stage, result: Result) -> Result:
        self.results[stage] = result
        if result.status:
            raise ToolFailedError
        return result

    def run(self, stage: Stage, action: Action) -> Result:
        return self.accept(stage, self.attempt(stage, action))

    def restore(self, stage: Stage, outputs: tuple[str, ...], *keys: str) -> bool:
        stored = next(filter(None, (self.cache.load(key, len(outputs)) for key in keys)), None)
        self.cache.count_lookup(STAGES, is_hit=bool(stored))
        if stored:
            for path, contents in zip(outputs, stored.files, strict=True):
                write(path, contents)
            self.results[stage] = stored.result
        return bool(stored)

    def store(self, key: str, outputs: tuple[str, ...], result: Result) -> None:
        self.cache.store(key, list(map(read, outputs)), result)

    def reuse_or_run(self, stage: Stage, action: Action, *more: str) -> Outcome:
        if self.restore(stage, action.outputs, key := self.key(action, *more)):
            return Outcome.CACHED
        self.store(key, action.outputs, self.run(stage, action))
        return Outcome.RAN

    def printed(self, *, by_preprocessor: bool = True) -> bytes:
        """Returns each message once, however many arches and stages gave it."""
        stages = (stage for stage in self.plan.actions if by_preprocessor or stage.tool is not Tool.PREPROCESSOR)
        texts = (self.results[stage].printed for stage in stages if stage in self.results)
        parts = dict.fromkeys(part.strip(b"\n") for text in texts for part in text.split(b"\n\n") if part.strip())
        return b"".join(part + b"\n\n" for part in parts)[:-1]

    def _digest_of(self, path: str) -> str:
        return digest(read(path)) if path.startswith(self.path("")) else self.step.session.files().digest(path)
