"""A receipt holds the command and the trace of one output. The output is good only while it has a receipt.

Ninja sees to that, because the output's depfile names its receipt. So withdrawing a receipt makes Ninja build it again.
"""

import contextlib
import json
import os
import threading
from collections.abc import Callable
from typing import NamedTuple

from gencuda.actions.common import Common, common_part
from gencuda.actions.traces import Change, FileState, Trace, digest
from gencuda.disk.files import read, read_json, remove, write_if_changed

_FORMAT = 3
_WITHDRAWN, _UNFINISHED = ".withdrawn", ".unfinished"
_MOST_SEARCHED_FOR = 20
"""Up to this many changes, searching a receipt's bytes for their names is quicker than parsing it."""


class Receipt(NamedTuple):
    kind: str
    command: list[str]
    ended_ns: int
    """When the step began or wrote its output, whichever is later. Ninja has seen any input that is no newer."""
    trace: Trace


class Receipts:
    def __init__(self, state: str) -> None:
        self._folder = f"{state}/receipts-{_FORMAT}"
        self._common_folder = f"{self._folder}-common"
        self._common: dict[str, Common] = {}
        """The common parts of traces that are known to be in that folder, by name."""
        self._writing = threading.Lock()

    def path(self, output: str) -> str:
        return f"{self._folder}/{digest(output)[:20]}"

    def last(self, output: str) -> Receipt | None:
        """Returns the output's latest receipt, even if that no longer counts."""
        paths = (self.path(output) + suffix for suffix in ("", _WITHDRAWN, _UNFINISHED))
        return next((self._parse(read(path)) for path in paths if os.path.exists(path)), None)

    def is_unfinished(self, output: str) -> bool:
        return os.path.exists(self.path(output) + _UNFINISHED)

    def begin(self, output: str) -> None:
        """Sets the receipt aside before a step runs, so that nothing is trusted if the step never ends."""
        for suffix in (_WITHDRAWN, ""):
            with contextlib.suppress(FileNotFoundError):
                os.replace(self.path(output) + suffix, self.path(output) + _UNFINISHED)

    def write(self, output: str, receipt: Receipt) -> None:
        name = ""
        if isinstance(common := receipt.trace.common, Common):
            with self._writing:
                if (name := common.name) not in self._common:
                    write_if_changed(f"{self._common_folder}/{name}", common.text)
                    self._common[name] = common
        write_if_changed(path := self.path(output), json.dumps([*receipt[:-1], receipt.trace.as_json(), name]))
        os.utime(path, (1, 1))  # Ninja must not find it newer than the output.
        remove(path + _UNFINISHED)

    def withdraw_outdated(self, changes_of: Callable[[Trace], list[Change]], known: dict[str, FileState]) -> Trace:
        """Returns one trace for all the receipts that remain. It has a doubt if any was withdrawn.

        Outputs share most of their inputs, so that trace is kept, and is all that a build without changes reads.
        `known` is where `changes_of` puts the states that it sees.
        """
        index = read_json(index_path := f"{self._folder}.json") or {"times": {}, "trace": Trace().as_json()}
        merged, times = Trace.from_json(index["trace"]), {}
        with contextlib.suppress(FileNotFoundError), os.scandir(self._folder) as entries:
            times = {entry.name: entry.stat().st_ctime_ns for entry in entries if "." not in entry.name}
        changed = {change.subject for change in changes_of(merged)}
        # A receipt that holds one of these need not be parsed at all.
        outdated = [json.dumps({path: merged.files[path]})[1:-1].encode() for path in changed if path in merged.files]
        del outdated[_MOST_SEARCHED_FOR:]
        _forget(merged, changed)
        names = [json.dumps(subject.rpartition("/")[2])[1:-1].encode() for subject in changed]
        names += self._common_parts_with(names) if any(subject[:1] == "/" for subject in changed) else ()
        count, common_parts = len(times), set[Trace | None]()
        for name, time in list(times.items()):
            is_new = index["times"].get(name) != time
            data = read(f"{self._folder}/{name}") if is_new or changed else b""
            if is_new or len(names) > _MOST_SEARCHED_FOR or any(text in data for text in names):
                is_outdated = not is_new and any(entry in data for entry in outdated)
                if not is_outdated and (receipt := self._parse(data)) and not changes_of(receipt.trace):
                    common_parts.add(receipt.trace.common)
                    receipt.trace.common = None
                    merged.add(receipt.trace)
                else:
                    os.replace(f"{self._folder}/{name}", f"{self._folder}/{name}{_WITHDRAWN}")
                    del times[name]
        for common in filter(None, common_parts):
            merged.add(common)
        # A file that was only touched gets its new signature, so that it is not read again.
        touched = {path: now for path, was in merged.files.items() if (now := known.get(path, was))[0] != was[0]}
        touched = {path: now for path, now in touched.items() if now[1] == merged.files[path][1]}
        if changed or touched or times != index["times"]:
            merged.files |= touched
            write_if_changed(index_path, json.dumps({"times": times, "trace": merged.as_json()}))
        merged.doubts = ["an output is out of date"] if len(times) < count else []
        return merged

    def _common_parts_with(self, texts: list[bytes]) -> list[bytes]:
        names = os.listdir(self._common_folder) if os.path.isdir(self._common_folder) else []
        holds = (name for name in names if any(map(read(f"{self._common_folder}/{name}").__contains__, texts)))
        return list(map(os.fsencode, holds))

    def _parse(self, data: bytes) -> Receipt | None:
        try:
            *fields, trace, name = json.loads(data)
            receipt = Receipt._make((*fields, Trace.from_json(trace)))
            if name and name not in self._common:
                common = common_part(read(f"{self._common_folder}/{name}"))
                self._common[common.name] = common  # A damaged one has another name.
            receipt.trace.common = self._common[name] if name else None
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return None
        return receipt


def _forget(trace: Trace, subjects: set[str]) -> None:
    for subject in subjects:
        for entries in (trace.files, trace.listings, trace.variables, trace.answers):
            entries.pop(subject, None)
    for folder, names in trace.absent.items() if subjects else ():
        names -= {name for name in names if os.path.join(folder, name) in subjects}
    trace.folder = "" if trace.folder in subjects else trace.folder
