"""Works out where a compile looked for its headers. Its depfile only says where it found them."""

import contextlib
import os
import shlex
from collections.abc import Iterable, Sequence

from gencuda.actions.tracer import Tracer
from gencuda.actions.traces import A_FILE, Trace
from gencuda.disk.files import read
from gencuda.inputs.scanning import Name, header_names_in, quoted_header_names, scan, scan_file
from gencuda.inputs.search_path import SearchPath


class Headers:
    """Adds a compile's headers to a tracer's trace."""

    def __init__(self, tracer: Tracer, search: SearchPath, command: Sequence[str]) -> None:
        self.tracer, self._search, self._words = tracer, search, command
        self._command = os.fsencode(" ".join(command))
        self._scans = [("", scan(self._command))]
        """Each file's folder, and what the file asks for."""
        self._found: dict[tuple[str, Name], str] = {}
        self.read: list[str] = []

    @property
    def has_assembler_files(self) -> bool:
        return any(scanned.has_assembler_files for _, scanned in self._scans)

    @property
    def can_be_cached(self) -> bool:
        return not any(item.uses_clock or item.asks_by_macro or item.has_assembler_files for _, item in self._scans)

    @property
    def names_a_full_path(self) -> bool:
        return any(name.name.startswith("/") for _, name in self._found)

    def add(self, paths: list[str]) -> "Headers":
        """Takes the files that the compile read, with its source first."""
        paths = self.tracer.existing(paths)
        self._look_up_all("", (Name(name, is_quoted=True) for name in self._search.forced))
        for path in paths[:1]:
            self._take_in(path)
        # Only these can be precompiled headers: the forced ones, and those that the source itself names.
        for folder, name in list(self._found):
            if precompiled := self._look_up(folder, name._replace(name=f"{name.name}.gch")):
                self.tracer.read(precompiled)
        for path in paths[1:]:
            self._take_in(path)
        self._look_up_names_from_macros()
        self._read_twins()
        self._read_flag_files(self._words)
        return self

    def add_trace(self, precompiled: Trace) -> None:
        """Takes in what a precompiled header was made from."""
        self.tracer.trace.add(precompiled)
        headers = (path for path in precompiled.paths_read() if not os.access(path, os.X_OK))
        self._scans += (("", scan_file(path, precompiled.files[path][1])) for path in headers)

    def reachable(self, paths: list[str]) -> list[str]:
        """Returns all that these files could include, whatever the macros are. No compiler is run for it."""
        self._look_up_all("", (Name(name, is_quoted=True) for name in ("stdc-predef.h", *self._search.forced)))
        tracer, seen = self.tracer, dict[str, str]()
        while new := [path for path in (*paths, *tracer.trace.files) if tracer.resolve(path) not in seen]:
            for path in sorted(new):
                if seen.setdefault(tracer.resolve(path), path) is path and tracer.files.kind(path) == A_FILE:
                    self._take_in(path)
        return sorted(map(os.path.normpath, self.read))

    def _take_in(self, path: str) -> None:
        self.tracer.read(path)
        self.read.append(path)
        folder, scanned = path.rpartition("/")[0], scan_file(path, self.tracer.files.digest(path))
        self._scans.append((folder, scanned))
        self._look_up_all(folder, scanned.names)
        # A header that was only asked for may have just been removed. System headers ask too often to doubt them all.
        if not path.startswith("/") and (asked := [name.name for name in scanned.names if name.is_question]):
            places = (folder, *self._search.quoted, *self._search.unplaced)
            self.tracer.existing([os.path.join(place, name) for place in places for name in asked])

    def _look_up_all(self, folder: str, names: Iterable[Name]) -> None:
        for name in names:
            if (key := (folder if name.is_quoted else "", name)) not in self._found:
                self._found[key] = self._look_up(*key)

    def _look_up(self, own_folder: str, name: Name) -> str:
        """Returns the last file that it found."""
        search, found = self._search, ""
        for folder in search.unplaced:
            found = self.tracer.look_up(folder, name.name) or found
        folders = [own_folder, *search.quoted] if name.is_quoted else search.bracketed
        for folder in ["/"] if name.name.startswith("/") else folders:
            if path := self.tracer.look_up(folder, name.name):
                found = path
                if not name.is_next:
                    break
        return found

    def _look_up_names_from_macros(self) -> None:
        tracer, search = self.tracer, self._search
        computing = [folder for folder, item in self._scans if item.includes_by_macro or item.asks_by_macro]
        folders = list(dict.fromkeys(("", *computing, *search.quoted, *search.unplaced)))
        # A header that no line names was named by a macro, so any folder that holds it may have given the name.
        named = {tracer.resolve(path) for path in self._found.values() if path}
        continued = {name.name.rpartition("/")[2] for _, name in self._found if name.is_next}
        names = set[str]()
        for path in self.read[1:]:
            if tracer.resolve(path) not in named and path.rpartition("/")[2] not in continued:
                prefixes = (f"{folder}/" if folder else "" for folder in folders)
                names.update(path.removeprefix(prefix) for prefix in prefixes if path.startswith(prefix))
        names = {name for name in names if not name.startswith("/")}
        if computing:
            quoted = (quoted_header_names(path, tracer.files.digest(path)) for path in self.read)
            names = names.union(header_names_in(self._command.replace(b"\\", b"")), *quoted)
        for name in names:
            for folder in ["/"] if name.startswith("/") else folders:
                tracer.look_up(folder, name)
        if asking := [folder for folder, item in self._scans if item.asks_by_macro]:
            for folder in dict.fromkeys((*asking, *search.quoted, *search.unplaced)):
                tracer.list_tree(folder)

    def _read_flag_files(self, words: Sequence[str]) -> None:
        """Reads each `@file`, and those that it names in turn."""
        for path in (word[1:] for word in words if word.startswith("@") and word[1:] not in self.tracer.trace.files):
            self.tracer.read(path)
            with contextlib.suppress(OSError, ValueError):
                self._read_flag_files(shlex.split(os.fsdecode(read(path))))

    def _read_twins(self) -> None:
        """gcc does not list a `#pragma once` header that has the same bytes as one that it has already read."""
        files, read = self.tracer.files, set(self.read)
        sizes = {status.st_size for status in map(files.status, read) if status}
        contents = set(map(files.digest, read))
        for path in [path for path in self.tracer.trace.files if path not in read]:
            if (status := files.status(path)) and status.st_size in sizes and files.digest(path) in contents:
                self.tracer.read(path)
