"""Paths and globs, read through the watcher so that a new or removed match is noticed."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from gencuda.disk.layout import is_within
from gencuda.disk.watch import Watcher
from gencuda.errors import ManifestError, Text, shown_path, suggest
from gencuda.manifest.document import NAMES
from gencuda.resolve.evaluate.exclusions import Exclusions

_MAX_PARTS = 200
_WILDCARD = re.compile(r"[*?]|\[.+\]")
_PLAIN = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)*")
"""Nearly every path, and already in normal form."""
_FOREIGN_FILES = frozenset({"CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG"})
_FOREIGN_FOLDERS = frozenset({"meson-private", "conda-meta"})
_PROJECT_FILES = frozenset({"CMakeLists.txt", *NAMES})
"""Beside these, the marks above come from a build made in the source folder."""


class Globs:
    def __init__(self, watcher: Watcher, root: str) -> None:
        self._watcher = watcher
        self._root = root
        self.searched: set[str] = set()
        """The folders whose entries a wildcard has matched against."""
        self._names: dict[str, frozenset[str]] = {}

    def _split(self, folder: str, pattern: str) -> tuple[str, list[str]]:
        """The folder that a pattern starts from, taken literally, and the parts that follow."""
        for base in (folder, self._root):
            if is_within(pattern, base):
                folder, pattern = base, "./" + pattern[len(base) :]
                break
        pattern = os.path.normpath(pattern.replace("\\", "/"))
        parts = [part for part in pattern.split("/") if part not in ("", ".")]
        if len(parts) > _MAX_PARTS:
            raise ManifestError(f"the path '{pattern[:60]}...' has more than {_MAX_PARTS} parts")
        base = "/" if pattern.startswith("/") else folder
        while parts[:1] == [".."]:
            base, parts = os.path.dirname(os.path.realpath(base)), parts[1:]
        return base, parts

    def path(self, folder: str, written: str) -> str:
        if _PLAIN.fullmatch(written):
            return f"{folder}/{written}"
        base, parts = self._split(folder, written)
        return os.path.join(base, *parts)

    def is_pattern(self, folder: str, written: str) -> bool:
        """A name such as `a[1].cu` is no pattern if that very file exists."""
        if not _WILDCARD.search(written):
            return False
        base, parts = self._split(folder, written)
        return any(map(_WILDCARD.search, parts)) and not os.path.exists(os.path.join(base, *parts))

    def is_file(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if folder not in self._names:
            self._names[folder] = frozenset(self._watcher.listing(folder or "/").files)
        return name in self._names[folder] or (bool(self._watcher.file(path)) and os.path.isfile(path))

    def files(self, folder: str, written: Text, what: str) -> list[str]:
        """Returns the files that the entry names, sorted. It is an error if there is none."""
        if self.is_pattern(folder, written.value):
            found = sorted(set(self._walk(*self._split(folder, written.value), want_files=True)))
            if not found:
                hint = "globs are relative to this manifest; ** goes into subfolders, but not into build folders"
                raise ManifestError(f"'{written.value}' matches no file", written.position, hint)
            return found
        path = self.path(folder, written.value)
        if not self.is_file(path):
            raise self._missing(path, written, what)
        return [path]

    def _missing(self, path: str, written: Text, what: str) -> ManifestError:
        if os.path.isdir(path):
            hint = f"name the files in it, as in {written.value.rstrip('/')}/*"
            return ManifestError(f"{what} '{written.value}' is a folder", written.position, hint)
        parent, name = os.path.split(path)
        extension = os.path.splitext(name)[1]
        hint = suggest(name, (file for file in self._watcher.listing(parent).files if file.endswith(extension)))
        if not hint.startswith("did you mean"):
            hint = "separate files with commas, in [ ]" if " " in name else f"looked for {shown_path(path)}"
        return ManifestError(f"{what} '{written.value}' does not exist", written.position, hint)

    def folders(self, folder: str, pattern: str) -> list[str]:
        """The folders that a glob matches, parents before their children. A plain path need not exist."""
        if not self.is_pattern(folder, pattern):
            return [self.path(folder, pattern)]
        found = set(self._walk(*self._split(folder, pattern), want_files=False))
        return sorted(found, key=lambda path: path.split("/"))

    def files_below(self, folder: str, *, with_foreign: bool = False) -> list[str]:
        folders = self._descend(folder, set(), with_foreign=with_foreign)
        return sorted(path for below in folders for path in self._walk(below, ["*"], want_files=True))

    def _walk(self, base: str, parts: Sequence[str], *, want_files: bool) -> Iterator[str]:
        if not parts:
            self._watcher.listing(base)
            if os.path.isdir(base):
                yield base
            return
        part, rest = parts[0], parts[1:]
        if part == "**":
            for below in self._descend(base, set()):
                yield from self._walk(below, ["*"] if want_files and not rest else rest, want_files=want_files)
        elif _WILDCARD.search(part) and not (rest and os.path.isdir(os.path.join(base, part))):
            listing = self._watcher.listing(base)
            self.searched.add(base)
            if want_files and not rest:
                yield from (os.path.join(base, name) for name in listing.files if fnmatchcase(name, part))
            else:
                for name in listing.folders:
                    below = os.path.join(base, name)
                    if fnmatchcase(name, part) and not (part == "*" and self._is_foreign(below)):
                        yield from self._walk(below, rest, want_files=want_files)
        elif rest or not want_files:
            yield from self._walk(os.path.join(base, part), rest, want_files=want_files)
        elif self.is_file(path := os.path.join(base, part)):
            yield path

    def _descend(self, base: str, seen: set[str], *, with_foreign: bool = False) -> Iterator[str]:
        """Each folder once, under its own name rather than a link's where it has both; so loops end."""
        pending, links = [(base, os.path.realpath(base))], []
        while pending:
            folder, real = pending.pop()
            if real not in seen:
                seen.add(real)
                self.searched.add(folder)
                yield folder
                for name in self._watcher.listing(folder).folders:
                    path = os.path.join(folder, name)
                    if os.path.islink(path):
                        links.append(path)
                    elif with_foreign or not self._is_foreign(path):
                        pending.append((path, os.path.join(real, name)))
        for link in sorted(links):
            is_loop = is_within(os.path.realpath(base), os.path.realpath(link))
            if not is_loop and (with_foreign or not self._is_foreign(link)):
                yield from self._descend(link, seen, with_foreign=with_foreign)

    def _is_foreign(self, folder: str) -> bool:
        """Whether another tool made the folder: it is a build folder or a Python environment."""
        files, folders = self._watcher.listing(folder)
        if os.path.basename(folder) == "CMakeFiles":
            return True
        is_marked = not _FOREIGN_FILES.isdisjoint(files) or not _FOREIGN_FOLDERS.isdisjoint(folders)
        return is_marked and _PROJECT_FILES.isdisjoint(files)

    def exclusions(self, folder: str, patterns: Iterable[str]) -> Exclusions:
        return Exclusions(self._split(folder, pattern) for pattern in patterns)
