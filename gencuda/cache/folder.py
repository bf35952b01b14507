"""The cache's folder on this machine. An entry is a file, whose time says when it was last used.

Files appear by renaming and are read whole, so builds and eviction need no lock between them. Only the totals do.
"""

import contextlib
import os
import re
import shutil

from gencuda.cache.entries import FORMAT
from gencuda.disk.files import read, remove
from gencuda.disk.leases import is_held
from gencuda.disk.locks import holding

SIZE = "bytes"
LOADS_FOLDER, LOCK_NAME = "load-1", ".held"
"""The first holds a folder for each build of `load`, which counts as one entry. The second is its lock."""
_KEPT_PART = 0.9
"""Eviction goes below the cap, since it has to look at every entry."""
_BLOCK = 4096
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
"""The standard mark by which backup tools know a cache."""


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _is_entry(path: str) -> bool:
    """Tells gencuda's files, whole or half written, from any that a user keeps in a folder of the same name."""
    key = path.partition(".")[0].replace("/", "")
    return len(key) in (40, 64) and set(key) <= set("0123456789abcdef")


def size_below(top: str) -> int:
    size = 0
    for path in (f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names):
        with contextlib.suppress(FileNotFoundError):
            size += _on_disk(os.lstat(path).st_size)
    return size


def _remove_entry(path: str) -> None:
    if not os.path.isdir(path):
        remove(path)
    elif not is_held(f"{path}/{LOCK_NAME}"):
        shutil.rmtree(path, ignore_errors=True)


class Folder:
    def __init__(self, path: str, most_bytes: int, format_number: int = FORMAT) -> None:
        # A folder of its own, so that `clear` and eviction touch nothing else in one that the user named.
        self._path = f"{path}/cache-{format_number}"
        self._loads = f"{path}/{LOADS_FOLDER}"
        self._most_bytes = most_bytes

    def _file(self, key: str) -> str:
        return f"{self._path}/{key[:2]}/{key[2:]}"

    def get(self, key: str) -> bytes | None:
        try:
            entry = read(self._file(key))
        except FileNotFoundError:
            return None
        with contextlib.suppress(OSError):  # It has just been evicted, or is another user's.
            os.utime(self._file(key))
        return entry

    def put(self, key: str, entry: bytes) -> None:
        path = self._file(key)
        temporary = f"{path}.{os.urandom(8).hex()}"
        replaced = self._size_of(path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        try:
            with open(temporary, "wb") as file:
                file.write(entry)
            os.replace(temporary, path)
        except FileNotFoundError:  # It was evicted before it was whole.
            return
        finally:
            remove(temporary)
        self.count(SIZE, _on_disk(len(entry)) - replaced)

    def drop(self, key: str) -> None:
        remove(self._file(key))

    @staticmethod
    def _size_of(path: str) -> int:
        try:
            return _on_disk(os.path.getsize(path))
        except FileNotFoundError:
            return 0

    def entries(self) -> list[tuple[int, int, str]]:
        """Returns each one's time of use, size and path."""
        found = []
        for folder, _, names in os.walk(self._path):
            for name in (name for name in names if _is_entry(f"{folder}/{name}"[len(self._path) :])):
                try:
                    status = os.lstat(path := f"{folder}/{name}")
                except FileNotFoundError:
                    continue
                found.append((status.st_mtime_ns, _on_disk(status.st_size), path))
        for name in os.listdir(self._loads) if os.path.isdir(self._loads) else ():
            with contextlib.suppress(FileNotFoundError):
                if re.fullmatch(r"\w+-[0-9a-f]{16}", name):
                    found.append((os.stat(path := f"{self._loads}/{name}").st_mtime_ns, size_below(path), path))
        return found

    def totals(self) -> dict[str, int]:
        try:
            return _parse_totals(read(f"{self._path}/totals"))
        except FileNotFoundError:
            return {}

    def count(self, name: str, amount: int = 1) -> None:
        os.makedirs(self._path, exist_ok=True)
        descriptor = os.open(f"{self._path}/totals", os.O_RDWR | os.O_CREAT, 0o666)
        with holding(descriptor), open(descriptor, "r+b", closefd=False) as file:
            totals = _parse_totals(file.read())
            if name == SIZE and SIZE not in totals:
                totals[SIZE] = self._start()
            else:
                totals[name] = totals.get(name, 0) + amount
            if totals.get(SIZE, 0) > self._most_bytes:
                totals[SIZE] = self._evict()
            file.seek(0)
            file.write("".join(f"{name}={value}\n" for name, value in totals.items()).encode())
            file.truncate()

    def _start(self) -> int:
        """For a new folder, or one whose totals were lost. Returns its size."""
        with open(f"{self._path}/CACHEDIR.TAG", "w") as file:
            file.write(_TAG)
        return sum(size for _, size, _ in self.entries())

    def _evict(self) -> int:
        """Returns the size that is left."""
        entries = sorted(self.entries(), reverse=True)
        left = sum(size for _, size, _ in entries)
        # The latest build of `load` stays whatever its size, or each process would make it again.
        latest = next((entry for entry in entries if entry[2].startswith(self._loads)), None)
        while entries and left > self._most_bytes * _KEPT_PART:
            if (entry := entries.pop()) is latest:
                continue
            _, size, path = entry
            _remove_entry(path)
            left -= size
        return left

    def clear(self, but_newest: int = 0) -> int:
        """Returns the size that was freed."""
        entries = sorted(self.entries(), reverse=True)[but_newest:]
        for _, _, path in entries:
            _remove_entry(path)
        remove(f"{self._path}/totals")
        return sum(size for _, size, _ in entries)


def _parse_totals(text: bytes) -> dict[str, int]:
    lines = (line.partition("=") for line in text.decode("ascii", "ignore").split("\n"))
    return {name: int(value) for name, _, value in lines if value.isdecimal()}
