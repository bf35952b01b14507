"""The first stage: preprocesses a source for one arch, and holds the text until a tool has read it."""

import os

from gencuda.disk.files import digest, read, remove
from gencuda.staged.stages.actions import Runner
from gencuda.staged.stages.commands import HOST, Commands
from gencuda.staged.stages.header_list import headers_in
from gencuda.staged.stages.positions import without_positions
from gencuda.staged.stages.store import Memo, Store
from gencuda.steps.depfile import read_gcc_depfile
from gencuda.steps.headers import Headers
from gencuda.steps.inputs import Inputs, Observer
from gencuda.steps.receipts import Recorder
from gencuda.steps.search_path import gcc_search_path

ASKING_FOR_THE_ARCH = (b"nvvm_reflect", b"nvvm.reflect")
"""Code can learn its arch from cicc through this, and then the same text does not give the same PTX."""
_FREE_SPACE_PER_BYTE_HELD = 4
"""Ninja 1.12+ preprocesses every source before it compiles any. Past this, text is made again when it is needed."""


class Texts:
    def __init__(self, commands: Commands, store: Store, runner: Runner, spool: str, recorder: Recorder) -> None:
        self._runner = runner
        self._commands = commands
        self._store = store
        self._spool = spool
        self._recorder = recorder
        self.inputs = Inputs()
        """Of all the texts that were brought up."""
        self.observer = recorder.observer()
        self._memos: dict[str, Memo] = {}

    def up_to_date(self, arch: str) -> Memo | None:
        memo = self._store.load(stage := f"{arch}.text")
        if not memo or not memo.inputs or memo.key != self._commands.key(stage):
            return None
        inputs = Inputs.restored(memo.inputs)
        return None if inputs.uses_clock or self.observer.changes(inputs) else memo

    def bring_up(self, arch: str) -> Memo:
        """The note is the text's digest, which covers line numbers through its markers."""
        self._store.lock(stage := f"{arch}.text")
        if not (memo := self._memos.get(arch) or self.up_to_date(arch)):
            before = self._store.load(stage)
            memo, path = self._preprocess(arch)
            if (before and (before.key, before.note) == (memo.key, memo.note)) or not self._has_room_for(path):
                remove(path)
            else:
                os.replace(path, self._held(arch, memo.note))
        self._store.unlock(stage)
        self._commands.show(memo.printed)
        self.inputs.add(Inputs.restored(memo.inputs or {}))
        return self._memos.setdefault(arch, memo)

    def memo_of(self, arch: str) -> Memo:
        """Headers are not looked at again: Ninja has, and has run the edge that reads them."""
        if arch not in self._memos:
            memo = self._store.load(stage := f"{arch}.text")
            # That edge may have last run before a build with other flags, which did not have it.
            self._memos[arch] = memo if memo and memo.key == self._commands.key(stage) else self.bring_up(arch)
        return self._memos[arch]

    def file(self, arch: str) -> str:
        """Holds the text until it is discarded."""
        expected = self.memo_of(arch).note
        if not os.path.exists(path := self._held(arch, expected)):
            self._store.lock(stage := f"{arch}.text")
            memo, fresh = self._preprocess(arch)
            os.replace(fresh, path := self._held(arch, memo.note))
            self._store.unlock(stage)
            self._memos[arch] = memo
            self._runner.is_steady &= memo.note == expected
        return path

    def holds(self, arch: str) -> bool:
        return os.path.exists(self._held(arch, self.memo_of(arch).note))

    def discard(self, arch: str) -> None:
        if arch in self._memos:
            remove(self._held(arch, self._memos[arch].note))

    def _held(self, arch: str, text: str) -> str:
        """Arches of one family hold identical text once."""
        family = [*self._commands.lower_in_family.get(arch, ()), arch][0]
        return f"{self._spool}/{digest(self._commands.folder, family, text)}.ii"

    def _has_room_for(self, path: str) -> bool:
        disk, held = os.statvfs(self._spool), len(os.listdir(self._spool)) * os.path.getsize(path)
        return held * _FREE_SPACE_PER_BYTE_HELD < disk.f_bavail * disk.f_frsize

    def _other_memos(self) -> list[Memo]:
        stages = (f"{arch}.text" for arch in (HOST, *self._commands.lower_in_family))
        memos = ((stage, self._store.load(stage)) for stage in stages)
        return [memo for stage, memo in memos if memo and memo.key == self._commands.key(stage)]

    def _without_positions(self, text: bytes, note: str, others: list[Memo]) -> str:
        """Only the cache has a use for it."""
        if self._commands.keeps_positions or not self._runner.cache:
            return ""
        if same := next((memo for memo in others if memo.note == note), None):
            return same.without_positions
        erased = without_positions(text, self._commands.source)
        return digest(erased) if erased else ""

    def _preprocess(self, arch: str) -> tuple[Memo, str]:
        stage = f"{arch}.text"
        path = f"{self._spool}/{digest(self._commands.folder)}.{arch}.ii"
        self._store.forget(stage)
        os.makedirs(self._spool, exist_ok=True)
        try:
            ended = self._commands.run(stage, "-MD", "-MT", "text", "-MF", depfile := f"{path}.d", text=path)
            text, command = read(path), self._commands.preprocessor(stage)
            search = gcc_search_path(self._recorder.state, self._commands.salt, command)
            observer = self._recorder.observer()  # A new one, which looks only now that the tool has ended.
            paths, others = read_gcc_depfile(depfile), self._other_memos()
            inputs = _inputs_of_another({*paths, *search.programs}, others, observer)
            inputs = inputs or Headers(observer, paths, search, command).inputs
        except BaseException:
            remove(path)
            raise
        finally:
            remove(f"{path}.d")
        self.observer.folders |= observer.folders
        self.observer.unsteady |= observer.unsteady
        # Built headers too, since here their bytes decide whether the stage runs again.
        inputs.files |= {header: observer.see(header) for header in inputs.built}
        note = digest(text, arch if any(word in text for word in ASKING_FOR_THE_ARCH) else "")
        memo = Memo(self._commands.key(stage), {}, note, printed=ended.printed)
        memo.inputs = None if observer.unsteady else vars(inputs)
        memo.without_positions = self._without_positions(text, note, others)
        if self._commands.is_launched:
            memo.headers = tuple(headers_in(text))
        return self._store.save(stage, memo), path


def _inputs_of_another(paths: set[str], others: list[Memo], observer: Observer) -> Inputs | None:
    """Arches mostly read the same files, and working out where they were looked for takes time."""
    for inputs in (Inputs.restored(memo.inputs) for memo in others if memo.inputs):
        if set(inputs.paths_read()) == paths and not observer.changes(inputs):
            return inputs
    return None
