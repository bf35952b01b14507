"""Finds the result of an action whose inputs are known only once it has run, such as a compile and its headers.

The action's key leads to the traces of its latest runs, and the one that holds here leads to the result. The paths in
a trace are only looked at, and never written or run.
"""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from gencuda.actions.action import Result
from gencuda.actions.common import common_part, contents_of, fill_in, split
from gencuda.actions.traces import KINDS, Files, Trace, digest
from gencuda.cache.results import Cache, Stored

_MOST_TRACES = 16


class Roots(NamedTuple):
    """Folders whose own paths stay out of keys and entries, so that a checkout somewhere else finds the same ones."""

    folders: tuple[str, ...] = ()

    def hide(self, text: str) -> str:
        for number, folder in enumerate(self.folders):
            text = re.sub(rf"{re.escape(folder)}(?![\w.+-])", f"\1{number}", text) if folder in text else text
        return text

    def reveal(self, text: str) -> str:
        for number, folder in enumerate(self.folders):
            text = text.replace(f"\1{number}", folder)
        return text

    def occur_in(self, data: bytes) -> bool:
        return any(os.fsencode(folder) in data for folder in self.folders)


def respelled(data: bytes, respell: Callable[[str], str]) -> bytes:
    return os.fsencode(respell(os.fsdecode(data)))


class TracedResults(NamedTuple):
    cache: Cache
    roots: Roots

    def find(self, key: str, files: Files, count: int) -> tuple[Trace, Stored] | None:
        """`count` is the number of files that the caller expects."""
        own = _lines(self.cache.get_local(key))
        for is_remote in (False, True):
            lines = _lines(self.cache.get_remote(key, keep=False)) if is_remote else own
            self.cache.downloads = 0
            for line in (line for line in lines if not is_remote or line not in own):
                if (trace := self._holding(line, files)) and (stored := self.cache.load(digest(key, line), count)):
                    if own[:1] != [line]:
                        self.cache.put(key, _joined([line, *own]), is_local=True)
                    printed = respelled(stored.result.printed, self.roots.reveal)
                    return trace, stored._replace(result=stored.result._replace(printed=printed))
        return None

    def store(self, key: str, trace: Trace, files: list[bytes], result: Result) -> None:
        own, common = split(trace, self.roots.hide)
        line = contents_of(own, self.roots.hide) + b"\t" + common.text
        self.cache.store(digest(key, line), files, result._replace(printed=respelled(result.printed, self.roots.hide)))
        others = _lines(self.cache.get_remote(key, keep=False)) if self.cache.can_upload else []
        self.cache.put(key, _joined([line, *others, *_lines(self.cache.get_local(key))]))

    def _holding(self, line: bytes, files: Files) -> Trace | None:
        """Returns the trace with this machine's signatures, if it holds here."""
        own, _, common = line.partition(b"\t")
        try:
            trace = fill_in(Trace(), own, self.roots.reveal)
            trace.common = common_part(common)
            if files.changes(trace, {}):
                return None
        except (ValueError, TypeError, AttributeError):
            self.cache.note_damage()
            return None
        trace.files |= {path: files.state(path) for path, state in trace.files.items() if state[1] not in KINDS}
        return trace


def _lines(entry: bytes | None) -> list[bytes]:
    return entry.split(b"\n")[:_MOST_TRACES] if entry else []


def _joined(lines: list[bytes]) -> bytes:
    return b"\n".join(list(dict.fromkeys(lines))[:_MOST_TRACES])
