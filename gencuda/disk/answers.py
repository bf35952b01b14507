"""Slow answers of tools, kept in the build folder with the traces of the files that they rest on."""

import json
from collections.abc import Iterable
from typing import Any

from gencuda.actions.traces import Files, Trace, digest
from gencuda.disk.watch import Watcher

FORMAT = 2
FILE_NAME = "answers.json"


class Answers:
    """A question is anything that JSON can hold, and names all that the answer depends on but files."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._files = Files("/")
        self._earlier: dict[str, Any] = {}
        self._used: dict[str, Any] = {}

    def start_from(self, stored: Any) -> None:
        """Takes what `text` gave in an earlier configure, once parsed."""
        if isinstance(stored, dict) and stored.get("format") == FORMAT:
            self._earlier = stored["answers"]

    def recall(self, question: object) -> Any:
        """Returns the answer if it still holds, or None. Its files are watched from now on."""
        key = digest(json.dumps(question))
        entry = self._used.get(key) or self._earlier.get(key)
        if not entry or self._files.changes(trace := Trace.from_json(entry["trace"]), {}):
            return None
        self._use(key, entry["answer"], trace)
        return entry["answer"]

    def keep(self, question: object, answer: Any, files: Iterable[str], folders: Iterable[str] = ()) -> None:
        """`files` need not exist. Of `folders`, the names of the entries count."""
        watcher = Watcher()
        watcher.files(sorted(files))
        for folder in sorted(folders):
            watcher.listing(folder)
        self._use(digest(json.dumps(question)), answer, watcher.trace)

    def _use(self, key: str, answer: Any, trace: Trace) -> None:
        self._used[key] = {"answer": answer, "trace": trace.as_json()}
        self._watcher.trace.add(trace)

    def text(self) -> str:
        """Returns what to store, which is empty if nothing was asked."""
        return json.dumps({"format": FORMAT, "answers": self._used}) if self._used else ""
