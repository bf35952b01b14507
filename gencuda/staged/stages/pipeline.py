"""nvcc's stages for one source, each as an action.

A stage has a key that covers all that it reads, and is skipped while that key is the same. Ninja's edges only decide
what runs side by side: a stage brings up those that it needs, so the last edge alone would do.

A family is a set of arches for which cicc gives the same PTX from the same text; see `staged/plan.py`.
"""

import os

from gencuda.cache.results import Result
from gencuda.disk.files import digest, read, remove, write_if_changed
from gencuda.staged.stages.actions import Action, Runner
from gencuda.staged.stages.commands import (
    CUDAFE,
    FATBIN,
    FATBIN_CODE,
    FATBINARY,
    HOST,
    HOST_OBJECT,
    HOST_STUB,
    MODULE_ID,
    SKIPPED_SUFFIX,
    Commands,
)
from gencuda.staged.stages.optimiser import Optimiser, retargeted
from gencuda.staged.stages.store import Memo, Store, unchanged
from gencuda.staged.stages.text import Texts
from gencuda.steps.this_build import RAN, SHARED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MADE_AHEAD = "made-ahead"
"""Names a file whose presence says that the object was written before its own edge began."""

_NOTHING = Memo("", {}, "")
_SMALL_PTX_BYTES = 16_000
"""Below this, ptxas takes about as long as Python takes to start."""
_PTX_BYTES_PER_THREAD = 500_000
_MOST_THREADS = 8


def ptxas_threads(ptx_bytes: int) -> int:
    """From the input alone, since the cubin records the number."""
    return max(1, min(ptx_bytes // _PTX_BYTES_PER_THREAD, _MOST_THREADS))


class _GivenUpError(Exception):
    """The host code cannot be compiled as things stand."""


class Stages:
    """A stage is `ARCH.KIND`, and each kind has a method."""

    def __init__(self, commands: Commands, store: Store, runner: Runner, texts: Texts) -> None:
        self._commands = commands
        self._store = store
        self._runner = runner
        self._texts = texts
        (self._host_code,) = commands.values(CUDAFE, "--gen_c_file_name")
        self.finished: dict[str, Memo] = {}
        self._cicc_changed_nothing = False
        self._methods: dict[str, Callable[[str], Memo]] = {
            "text": texts.bring_up,
            "cudafe": self._cudafe,
            "cicc": self._cicc,
            "ptxas": self._ptxas,
            "fatbinary": self._fatbinary,
            "object": self._object,
            "share": self._skip_cicc_if_shared,
            "follow": self._assemble_if_small,
            "ahead": self._compile_host_code_early,
        }

    def bring_up(self, stage: str) -> Memo:
        if stage not in self.finished:
            arch, _, kind = stage.partition(".")
            self._store.lock(stage)
            self.finished[stage] = self._methods[kind](arch)
            self._store.unlock(stage)
        return self.finished[stage]

    def leader(self, arch: str) -> str:
        """The lowest arch of the family that has the same text, and whose PTX therefore serves this one."""
        text, lower = self._texts.memo_of(arch).note, self._commands.lower_in_family[arch]
        return next((other for other in lower if self._texts.memo_of(other).note == text), arch)

    def _on_text(self, arch: str, action: Action, *, again: bool) -> Memo:
        try:
            return self._runner.bring_up(action, again=again)
        finally:
            self._texts.discard(arch)

    def _cudafe(self, _: str, *, again: bool = False) -> Memo:
        """Splits off the host code. The note is its digest: the code itself lasts only until the object is made."""
        action = Action(
            CUDAFE,
            lambda: (self._commands.run(CUDAFE, text=self._texts.file(HOST)), RAN),
            [self._commands.path(MODULE_ID)],
            facts=(self._texts.memo_of(HOST).note,),
            passing=self._host_code,
        )
        # With new arches the object will need the host code, so it is made while its text is at hand.
        return self._on_text(HOST, action, again=again or (self._texts.holds(HOST) and not self._last_fatbin()))

    def _cicc(self, arch: str) -> Memo:
        """Compiles to PTX, or retargets the leader's."""
        stage, outputs = f"{arch}.cicc", self._cicc_outputs(arch)
        if (leader := self.leader(arch)) != arch:
            reads = self.bring_up(f"{leader}.cicc").outputs
            action = Action(stage, lambda: self._retarget(leader, arch), outputs, reads=reads, is_cached=False)
            return self._runner.bring_up(action)
        host, before = self.bring_up(CUDAFE), self._store.load(stage)
        needs_stub = self._makes_the_stub(arch)

        def make() -> tuple[Result, str]:
            optimiser = Optimiser(self._commands, self._store, self._runner, arch)
            return optimiser.make(self._texts.file(arch), host.seconds, needs_stub=needs_stub)

        action = Action(stage, make, outputs, reads=host.outputs, facts=(self._texts.memo_of(arch).note,))
        lacks_stub = needs_stub and os.path.exists(outputs[-1]) and not os.path.getsize(outputs[-1])
        memo = self._on_text(arch, action, again=lacks_stub)
        self._cicc_changed_nothing = before is not None and before.key != memo.key and before.result == memo.result
        return memo

    def _makes_the_stub(self, arch: str) -> bool:
        """The host code includes the kernel stubs of one arch."""
        wanted = self._commands.stub_arch
        return arch in (wanted, *self._commands.lower_in_family[wanted]) and self.leader(wanted) == arch

    def _cicc_outputs(self, arch: str) -> list[str]:
        return self._commands.values(f"{arch}.cicc", "-o", "-olto", "--stub_file_name")

    def _retarget(self, leader: str, arch: str) -> tuple[Result, str]:
        for theirs, ours in zip(self._cicc_outputs(leader), self._cicc_outputs(arch), strict=True):
            write_if_changed(ours, retargeted(read(theirs), leader, arch))
        return Result(b""), SHARED

    def _ptxas(self, arch: str) -> Memo:
        """Its result covers all that the object takes from this arch."""
        stage, source_arch = f"{arch}.ptxas", self._commands.assembled_from[arch]
        compiled, ptx = self.bring_up(f"{source_arch}.cicc"), self._cicc_outputs(source_arch)[0]
        if not self._commands.words(stage):  # Link-time optimisation assembles later.
            return Memo("", {}, compiled.result)
        threads = ptxas_threads(os.path.getsize(ptx)) if self._commands.splits_ptxas else 1
        split = (f"--split-compile={threads}",) if threads > 1 else ()
        action = Action(
            stage,
            lambda: (self._commands.run(stage, *split), RAN),
            self._commands.values(stage, "-o"),
            reads={ptx: compiled.outputs[ptx]},
            facts=split,
            note=compiled.result,
        )
        return self._runner.bring_up(action)

    def _fatbinary(self, _: str) -> Memo:
        """Makes the two files that the host code includes. The note is the command's own key."""
        commands = self._commands
        images = [self.bring_up(f"{arch}.ptxas") for arch in commands.assembled_from]
        compiled = [self.bring_up(f"{arch}.cicc") for arch in commands.lower_in_family]

        def make() -> tuple[Result, str]:
            ended = commands.run(FATBINARY)
            remove(commands.path(FATBIN))
            # A copy, which no cicc rewrites while the host code is compiled ahead.
            write_if_changed(commands.path(HOST_STUB), read(self._cicc_outputs(commands.stub_arch)[-1]))
            return ended, RAN

        outputs = [commands.path(FATBIN_CODE), commands.path(HOST_STUB)]
        unused = {self._cicc_outputs(arch)[-1] for arch in commands.lower_in_family if arch != commands.stub_arch}
        reads = {
            path: seen for memo in (*images, *compiled) for path, seen in memo.outputs.items() if path not in unused
        }
        action = Action(FATBINARY, make, outputs, reads=reads, note=commands.key(FATBINARY), is_cached=False)
        return self._runner.bring_up(action)

    def _last_fatbin(self) -> Memo | None:
        """If it is still there, and was made for the same arches."""
        memo = self._store.load(FATBINARY)
        return memo if memo and memo.note == self._commands.key(FATBINARY) and unchanged(memo.outputs) else None

    def _mark_skipped(self, job: str, is_skipped: bool) -> None:
        """Lets a later edge end before it starts a Python."""
        marker = self._commands.path(job + SKIPPED_SUFFIX)
        if is_skipped:
            write_if_changed(marker, "")
        else:
            remove(marker)

    def _skip_cicc_if_shared(self, arch: str) -> Memo:
        """Skips the cicc edge of an arch that has a leader."""
        self._mark_skipped(f"{arch}.cicc", self.leader(arch) != arch)
        return _NOTHING

    def _assemble_if_small(self, arch: str) -> Memo:
        """Assembles small PTX at once, for every arch that it serves, and skips their edges."""
        commands = self._commands
        is_small = os.path.getsize(self._cicc_outputs(arch)[0]) < _SMALL_PTX_BYTES
        family = (other for other, lower in commands.lower_in_family.items() if arch in (other, *lower))
        served = [other for other in family if self.leader(other) == arch]
        jobs = [f"{other}.ptxas" for other, source_arch in commands.assembled_from.items() if source_arch in served]
        results = [self.bring_up(job).result for job in jobs if is_small]
        for job in jobs:
            self._mark_skipped(job, is_small)
        return Memo("", {}, digest(*jobs, *results))

    def _compile_host_code_early(self, _: str) -> Memo:
        """After an edit that left one arch's code as it was, compiles the host code while the others are checked.

        This is a bet that they are unchanged too. If it is lost, the object's key will differ.
        """
        built = self._store.load(HOST_OBJECT) if self._cicc_changed_nothing else None
        if built and built.note != self.bring_up(CUDAFE).note and (packed := self._last_fatbin()):
            write_if_changed(self._commands.path(MADE_AHEAD), "")
            try:  # noqa: SIM105 (contextlib is slow to import)
                self._compile_host_code(packed, is_bet=True)
            except _GivenUpError:
                pass
        return _NOTHING

    def _object(self, _: str) -> Memo:
        try:
            memo = self._compile_host_code(self.bring_up(FATBINARY), is_bet=False)
        except _GivenUpError:  # The host code came out with another module id, which the device code must follow.
            self.finished = {CUDAFE: self.finished[CUDAFE]}
            memo = self._compile_host_code(self.bring_up(FATBINARY), is_bet=False)
        remove(self._host_code)
        return memo

    def _compile_host_code(self, packed: Memo, *, is_bet: bool) -> Memo:
        """The note is the host code's digest."""
        host = self.bring_up(CUDAFE)
        host_code = {self._host_code: ("unknown", host.note)}

        def make() -> tuple[Result, str]:
            if not unchanged(host_code):
                if is_bet:  # cudafe++ would rewrite the module id under the other arches' cicc.
                    raise _GivenUpError
                self.finished[CUDAFE] = self._cudafe(HOST, again=True)
                if self.finished[CUDAFE].result != host.result:
                    raise _GivenUpError
            ended = self._commands.attempt(HOST_OBJECT, words := self._commands.words(HOST_OBJECT))
            if ended.status and is_bet:
                raise _GivenUpError
            return self._commands.reported(ended, words[0]), RAN

        reads = host_code | packed.outputs
        return self._runner.bring_up(Action(HOST_OBJECT, make, [self._commands.output], reads=reads, note=host.note))
