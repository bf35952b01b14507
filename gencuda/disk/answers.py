"""Slow answers of tools, kept in the build folder with the files that they rest on."""

import json
import os
from collections.abc import Iterable
from typing import Any

from gencuda.disk.files import digest, signature
from gencuda.disk.watch import Watcher

FORMAT = 1
FILE_NAME = "answers.json"


class Answers:
    """A question is anything that JSON can hold, and names all that the answer depends on but files."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._earlier: dict[str, Any] = {}
        self._used: dict[str, Any] = {}

    def start_from(self, stored: Any) -> None:
        """Takes what `text` gave in an earlier configure, once parsed."""
        if isinstance(stored, dict) and stored.get("format") == FORMAT:
            self._earlier = stored["answers"]

    def recall(self, question: object) -> Any:
        """The answer if it still holds, or None. Its files are watched from now on."""
        key = _key(question)
        entry = self._used.get(key) or self._earlier.get(key)
        if not entry or any(signature(path) != seen for path, seen in entry["files"].items()):
            return None
        if any(self._watcher.listing(path).digest() != seen for path, seen in entry["folders"].items()):
            return None
        self._use(key, entry)
        return entry["answer"]

    def keep(self, question: object, answer: Any, files: Iterable[str], folders: Iterable[str] = ()) -> None:
        """`files` need not exist. Of `folders`, the names of the entries count."""
        entry = {
            "answer": answer,
            "files": {path: signature(path) for path in sorted(files)},
            "folders": {path: self._watcher.listing(path).digest() for path in sorted(folders)},
        }
        self._use(_key(question), entry)

    def _use(self, key: str, entry: Any) -> None:
        self._used[key] = entry
        for path, seen in entry["files"].items():
            self._watcher.file(path, with_folder=not (seen and os.path.isdir(path)))

    def text(self) -> str:
        """Empty if nothing was asked."""
        return json.dumps({"format": FORMAT, "answers": self._used}) if self._used else ""


def _key(question: object) -> str:
    return digest(json.dumps(question))
