"""A trace says what a result was made from. `Files.changes` says whether all of that is still the same.

Two files are the same if their SHA-256 digests are. A signature, made of a file's size, times and inode, only saves
reading it again. An editable install holds a copy of this module, so it imports nothing else of gencuda's.
"""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

STATE_FOLDER = ".gencuda"
"""Holds gencuda's own files in a build folder, and so marks the folder as one."""
FOCUS_VARIABLE = "GENCUDA_FOCUS"
"""A trace holds the focus under this name, however it was given."""
LOCK_NAME = "gencuda.lock"
_GENERATED_NAMES = frozenset({"build.ninja", "compile_commands.json", LOCK_NAME, "__pycache__"})

FileState = tuple[str, str]
"""A signature and a digest. Either is empty where it cannot be trusted or was not worth taking."""
MISSING, A_FILE, A_FOLDER = KINDS = ("missing", "file", "folder")
"""These stand in place of a digest where a path was only looked for, and not read."""

_CLOCK_TICK_NS = 30_000_000
_BLOCK = 1 << 18


def digest(*parts: bytes | str) -> str:
    return hashlib.sha256(b"\0".join(map(os.fsencode, parts))).hexdigest()


def signature(path: str) -> str:
    """Returns a text that changes when the file does, even if its time is set back. It is empty without a file."""
    try:
        return _signature(os.stat(path))
    except OSError:
        return ""


def _signature(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_ino}"


class Listing(NamedTuple):
    """The visible entries of a folder, sorted."""

    files: tuple[str, ...]
    folders: tuple[str, ...]

    def digest(self) -> str:
        return digest("/".join((*self.files, "", *self.folders)))


def list_folder(path: str) -> Listing:
    """Lists a folder, leaving out hidden entries and all that gencuda generates."""
    files, folders = [], []
    try:
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _GENERATED_NAMES:
                    continue
                if os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():
                    if not os.path.isdir(f"{entry.path}/{STATE_FOLDER}"):
                        folders.append(entry.name)
                elif not entry.is_symlink() or os.path.exists(entry.path):
                    files.append(entry.name)
    except (FileNotFoundError, NotADirectoryError):
        pass
    return Listing(tuple(sorted(files)), tuple(sorted(folders)))


class Trace:
    """Paths are kept as the tool spelled them, so that looking again follows whatever links lie on the way now."""

    def __init__(self) -> None:
        self.files: dict[str, FileState] = {}
        self.absent: dict[str, set[str]] = {}
        """For each folder, the names that were looked for there in vain."""
        self.listings: dict[str, str] = {}
        """The digests of the folders in which any new entry could matter."""
        self.variables: dict[str, str] = {}
        self.answers: dict[str, str] = {}
        """For each command that asks a compiler what it would run, the digest of its answer."""
        self.folder = ""
        """Where the tool ran, if the result depends on that."""
        self.doubts: list[str] = []
        """Reasons why the result must be made again in any case."""
        self.common: Trace | None = None
        """The part that many compiles have in common, if that was split off: see `actions/common.py`."""

    def as_json(self) -> dict[str, Any]:
        """Leaves out the common part, which is stored apart."""
        absent = {folder: sorted(names) for folder, names in self.absent.items()}
        return vars(self) | {"absent": absent, "common": None}

    @staticmethod
    def from_json(fields: Any) -> "Trace":
        trace = Trace()
        vars(trace).update(fields, absent={folder: set(names) for folder, names in fields["absent"].items()})
        return trace

    def add(self, other: "Trace") -> None:
        if other.common:
            self.add(other.common)
        self.files.update(item for item in other.files.items() if item[1][1] not in KINDS or item[0] not in self.files)
        for folder, names in other.absent.items():
            self.absent.setdefault(folder, set()).update(names)
        self.listings |= other.listings
        self.variables |= other.variables
        self.answers |= other.answers
        self.folder = self.folder or other.folder
        self.doubts += other.doubts

    def paths_read(self) -> list[str]:
        """Leaves out those of the common part."""
        return [path for path, (_, contents) in self.files.items() if contents not in KINDS]


class Change(NamedTuple):
    subject: str
    """The path, variable or question that it is about."""
    reason: str
    """A sentence for the user, with `{}` where the subject belongs if that is a path."""


class Files:
    """The files as they are now. Each path is looked at once, so use a new one after a tool has run."""

    def __init__(self, folder: str, known: dict[str, FileState] | None = None, *, is_own: bool = False) -> None:
        """Relative paths start at `folder`. `known` holds states from earlier looks, and gets the new ones.

        `is_own` says that the files are the build's own outputs, which nobody else is about to write.
        """
        self.folder = folder
        self._known = {} if known is None else known
        self._statuses: dict[str, os.stat_result | None] = {}
        self._states: dict[str, FileState] = {}
        self._confirmed: dict[str, str | None] = {}
        """The digests that have turned out right. Most traces share most of their files."""
        self._names: dict[str, frozenset[str]] = {}
        self._of_common: dict[Trace, list[Change]] = {}
        # A file that has only just changed could change again within one tick of the file system's clock.
        self._settled_ns = float("inf") if is_own else time.time_ns() - _CLOCK_TICK_NS

    def full_path(self, path: str) -> str:
        return path if path.startswith("/") else f"{self.folder}/{path}"

    def status(self, path: str) -> os.stat_result | None:
        if path not in self._statuses:
            try:
                self._statuses[path] = os.stat(self.full_path(path))
            except OSError:
                self._statuses[path] = None
        return self._statuses[path]

    def kind(self, path: str) -> str:
        status = self.status(path)
        return MISSING if not status else A_FOLDER if stat.S_ISDIR(status.st_mode) else A_FILE

    def names(self, folder: str) -> frozenset[str]:
        if folder not in self._names:
            try:
                self._names[folder] = frozenset(os.listdir(self.full_path(folder)))
            except OSError:
                self._names[folder] = frozenset()
        return self._names[folder]

    def state(self, path: str, earlier: FileState = ("", "")) -> FileState:
        """Reads the file only if neither `earlier` nor a known state has its signature."""
        if path not in self._states:
            if not (status := self.status(path)):
                return "", MISSING
            now, known = _signature(status), self._known.get(path, earlier)
            state = earlier if earlier[0] == now and earlier[1] else known if known[0] == now and known[1] else None
            self._states[path] = self._known[path] = state or self._read(path, status)
        return self._states[path]

    def digest(self, path: str) -> str:
        """Returns the digest of a file's bytes, or its signature if it cannot be read."""
        file_signature, contents = self.state(path)
        return contents or file_signature

    def _read(self, path: str, status: os.stat_result) -> FileState:
        now, contents = _signature(status), hashlib.sha256()
        if not stat.S_ISREG(status.st_mode) or not os.access(self.full_path(path), os.R_OK):
            return now, ""
        with open(self.full_path(path), "rb", buffering=0) as file:
            while block := file.read(_BLOCK):
                contents.update(block)
            if _signature(os.fstat(file.fileno())) != now:  # It changed meanwhile, so this state must match no other.
                return now, ""
        mode = "x" if status.st_mode & stat.S_IXUSR else ""
        return now if status.st_ctime_ns < self._settled_ns else "", contents.hexdigest() + mode

    def changes(
        self, trace: Trace, variables: Mapping[str, str | None], ask: Callable[[str], str] | None = None
    ) -> list[Change]:
        """Returns the reasons why the trace's result is no longer good. Without `ask`, no compiler is asked."""
        changes = [Change("", doubt) for doubt in trace.doubts]
        if trace.common:
            if trace.common not in self._of_common:
                self._of_common[trace.common] = self.changes(trace.common, {})
            changes += self._of_common[trace.common]
        if trace.folder not in ("", self.folder):
            changes.append(Change(trace.folder, "it was built in {}, and depends on that path"))
        unseen = [item for item in trace.files.items() if self._confirmed.get(item[0]) != item[1][1]]
        changes += (Change(path, reason) for path, was in unseen if (reason := self._compare(path, was)))
        for folder, names in trace.absent.items():
            arrived = sorted(names & self.names(folder))
            changes += (Change(os.path.join(folder, name), "{} is new, and was looked for") for name in arrived)
        for folder, listed in trace.listings.items():
            if list_folder(self.full_path(folder)).digest() != listed:
                changes.append(Change(folder, "{} has other entries"))
        for name, value in trace.variables.items():
            if (variables.get(name) or "") != value:
                changes.append(Change(name, f"the variable {name} changed"))
        for question, answer in trace.answers.items():
            if ask and ask(question) != answer:
                changes.append(Change(question, "its compiler or program now runs something else"))
        return changes

    def _compare(self, path: str, was: FileState) -> str:
        status = self.status(path)
        if was[1] in KINDS:
            is_same = self.kind(path) == was[1]
        elif was[1]:
            is_same = self.state(path, was)[1] == was[1]
        else:
            is_same = status is not None and _signature(status) == was[0]
        if is_same:
            self._confirmed[path] = was[1] or None
            return ""
        return "{} is gone" if not status else "{} is new, and was looked for" if was[1] == MISSING else "{} changed"
