"""Takes a whole object from the cache, and so skips every stage; and puts a finished one there.

It is found by the bytes of the files that it was built from, without preprocessing. Failing that, it is found by its
preprocessed text without positions, which a comment or a moved line leaves as it was.
"""

import os

from gencuda.cache.results import Cache, Result
from gencuda.disk.files import digest, read, remove, signature, write_if_changed
from gencuda.staged.stages.actions import Runner
from gencuda.staged.stages.commands import HOST, RESTORED_PREFIX, Commands
from gencuda.staged.stages.header_list import HEADER_LIST, write_header_list
from gencuda.staged.stages.pipeline import MADE_AHEAD
from gencuda.staged.stages.store import Memo, Store
from gencuda.staged.stages.text import Texts
from gencuda.staged.stages.tools import diagnostics
from gencuda.steps.cached_compiles import CachedCompiles
from gencuda.steps.inputs import Inputs
from gencuda.steps.receipts import Recorder
from gencuda.steps.this_build import CACHED, SAME_TEXT, WHOLE


class WholeObject:
    def __init__(
        self, commands: Commands, store: Store, runner: Runner, texts: Texts, recorder: Recorder, cache: Cache
    ) -> None:
        self._commands = commands
        self._store = store
        self._runner = runner
        self._texts = texts
        self._recorder = recorder
        self._cache = cache
        self._arches = (HOST, *commands.lower_in_family)
        self._key = runner.shared_key(cache, commands.all_words(), commands.source, commands.output)
        outputs = [commands.output, *([commands.path(HEADER_LIST)] if commands.is_launched else [])]
        self._compiles = CachedCompiles(cache, self._key, commands.source, outputs)

    def restore(self) -> str:
        """Returns the key that the object was found under, or nothing. Its inputs become those of the texts."""
        commands = self._commands
        before = signature(commands.output, with_change_time=True)
        if not (key := self._restore_by_files() or self._restore_by_text()):
            return ""
        if signature(commands.output, with_change_time=True) != before:
            write_if_changed(commands.path(MADE_AHEAD), "")
        # No edge will keep these up to date.
        for arch in self._arches:
            self._texts.discard(arch)
            self._store.forget(f"{arch}.text")
        self._store.finish(WHOLE, commands.key("nvcc"), [commands.output])
        write_if_changed(commands.restored_marker, "")
        return key

    def _restore_by_files(self) -> str:
        observer = self._recorder.observer()
        if not (found := self._compiles.restore(observer)):
            return ""
        inputs, result, key = found
        self._commands.show(result.printed)
        self._texts.inputs.add(inputs)
        self._texts.observer.folders |= observer.folders
        self._texts.observer.unsteady |= observer.unsteady
        self._runner.record(WHOLE, CACHED)
        return key

    def _text_key(self, memos: list[Memo]) -> str:
        """Empty if positions matter."""
        digests = [memo.without_positions for memo in memos]
        return digest("text", self._key, *digests) if all(digests) else ""

    def _restore_by_text(self) -> str:
        # The host's text alone says whether it is worth preprocessing the others here, one after another.
        hope = self._text_key([self._texts.bring_up(HOST)])
        if not hope or not self._texts.inputs.can_be_cached or self._cache.get(hope) is None:
            return ""
        memos = [self._texts.bring_up(arch) for arch in self._arches]
        key = self._text_key(memos)
        if not key or not self._texts.inputs.can_be_cached or not self._cache.restore(key, [self._commands.output]):
            return ""
        self._store_by_files(memos, [])
        self._runner.record(WHOLE, SAME_TEXT)
        return digest(key, *(memo.note for memo in memos))

    def store(self, stages: list[Memo]) -> None:
        """`stages` are those that made the object from the texts."""
        memos = [self._texts.memo_of(arch) for arch in self._arches]
        if not self._runner.is_steady or not self._runner.stage_cache or self._names_the_folder_unasked():
            return
        self._store_by_files(memos, stages)
        # A warning would have to be given at its new position.
        if not any(memo.printed for memo in stages) and (key := self._text_key(memos)):
            self._cache.store(key, [read(self._commands.output)], Result(b""))
            self._cache.put(self._text_key(memos[:1]), b"")

    def _names_the_folder_unasked(self) -> bool:
        """Then its key would not tell this folder from another."""
        commands, words = self._commands, self._commands.all_words()
        if self._runner.names_the_folder(words) or any(commands.work in word for word in words):
            return False
        return os.fsencode(f"{commands.work}/") in read(commands.output)

    def _store_by_files(self, texts: list[Memo], stages: list[Memo]) -> None:
        if self._commands.is_launched:
            write_header_list(self._commands.path(HEADER_LIST), texts)
        observer, inputs = self._recorder.observer(), Inputs()
        for memo in texts:
            if not memo.inputs or observer.changes(own := Inputs.restored(memo.inputs)):
                return
            inputs.add(own)
        parts = dict.fromkeys(part for memo in (*texts, *stages) for part in diagnostics(memo.printed))
        self._compiles.store(observer, inputs, Result(b"\n\n".join(parts)))


def forget_restored(commands: Commands, store: Store) -> None:
    """Under any plan."""
    store.forget(WHOLE)
    for name in os.listdir(commands.folder):
        if name.startswith(RESTORED_PREFIX):
            remove(commands.path(name))
