"""What a tool made, as the cache holds it: a record of digests, and an entry for each file's bytes.

A record names no path. Whoever loads it says where its files go.
"""

import re
from typing import NamedTuple

from gencuda.actions.action import Result
from gencuda.actions.traces import digest
from gencuda.cache.tiers import Tiers

COMPILES, STAGES = "compiles", "stages"
HITS, SERVER_HITS, MISSES = "hits", "server hits", "misses"
"""The totals are named by one of each, as in "stages hits"."""

_RECORD = re.compile(rb"([0-9]{1,9})((?: [0-9a-f]{64})*)\n(.*)", re.DOTALL)


class Stored(NamedTuple):
    files: list[bytes]
    result: Result


class Cache(Tiers):
    def store(self, key: str, files: list[bytes], result: Result, *, is_local: bool = False) -> None:
        names = [digest(contents) for contents in files]
        for name, contents in zip(names, files, strict=True):
            self.put_unless_there(name, contents, is_local=is_local)
        line = " ".join((str(round(result.seconds * 1000)), *names))
        self.put(key, f"{line}\n".encode() + result.printed, is_local=is_local)

    def load(self, key: str, count: int, *, is_local: bool = False) -> Stored | None:
        """`count` is the number of files that the caller expects."""
        get = self.get_local if is_local else self.get
        if (entry := get(key)) is None:
            return None
        if not (record := _RECORD.fullmatch(entry)) or len(names := record[2].decode().split()) != count:
            self.note_damage()
            return None
        files = []
        for name in names:
            if (contents := get(name)) is None:
                return None
            if digest(contents) != name:
                self.note_damage()
                self.drop(name)
                return None
            files.append(contents)
        return Stored(files, Result(record[3], int(record[1]) / 1000))

    def count_lookup(self, kind: str, *, is_hit: bool) -> None:
        self.count(f"{kind} {(SERVER_HITS if self.downloads else HITS) if is_hit else MISSES}")
        self.downloads = 0
