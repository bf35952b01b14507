"""The sources that a project declares. Each is fetched when something first asks for it."""

import os
from collections.abc import Collection
from typing import NamedTuple

from gencuda.disk.files import digest
from gencuda.disk.layout import is_within
from gencuda.disk.watch import LOCK_NAME
from gencuda.errors import ManifestError, Notice, Report, Text, UsageError, note, suggest
from gencuda.fetch.lock import Pin, lock_text, read_lock
from gencuda.fetch.source import COMMIT, FetchError, Source, plain_address
from gencuda.fetch.store import store, stored_folder
from gencuda.manifest.request import Request
from gencuda.toolchain.compilers import require_tool
from gencuda.toolchain.machine import Machine

SHORT_COMMIT = 12


class Fetched(NamedTuple):
    source: Source
    folder: str
    commit: str = ""
    """Empty for a download, and for a local copy."""
    is_override: bool = False

    def __str__(self) -> str:
        if self.is_override:
            return f"{self.folder}, by --override"
        return f"{self.source} ({(self.commit or self.source.sha256)[:SHORT_COMMIT]})"


class Errand(NamedTuple):
    """What `gencuda fetch` asks for, beyond what a configure fetches."""

    names: Collection[str] = ()
    updates: bool = False
    """Of those names, or else of all."""


class Fetches:
    """One namespace for a whole project, the fetched subprojects included."""

    def __init__(self, root: str, request: Request, errand: Errand, machine: Machine, report: Report) -> None:
        self.lock_path = os.path.join(root, LOCK_NAME)
        self.declared: dict[str, Source] = {}
        self.used: dict[str, Fetched] = {}
        self._request, self._errand, self._machine, self._report = request, errand, machine, report
        self._locked: dict[str, Pin] | None = None
        self._new_pins: dict[str, Pin] = {}

    def declare(self, source: Source) -> None:
        first = self.declared.setdefault(source.name, source)
        if not first.is_same_as(source) and source.name not in self._request.override:
            raise ManifestError(
                f"'{source.name}' has two conflicting pins: {_pinned(first)}, and {_pinned(source)}",
                source.position,
                f"make them agree, rename one, or pass --override {source.name}=PATH",
                [note("the other is here", first.position)],
            )

    def get(self, name: Text) -> Fetched:
        if name.value not in self.declared:
            hint = suggest(name.value, self.declared) or "declare it under `fetch`, at the top level"
            raise ManifestError(f"unknown fetched source '{name.value}'", name.position, hint)
        if name.value not in self.used:
            fetched = self.used[name.value] = self._find(self.declared[name.value])
            if not fetched.is_override:  # So that it comes back if the cache is emptied.
                self._machine.watcher.file(fetched.folder, with_folder=False)
        return self.used[name.value]

    def holding(self, path: str) -> Fetched | None:
        return next((fetched for fetched in self.used.values() if is_within(path, fetched.folder)), None)

    def finish(self) -> str:
        """Once every manifest is known. Returns the lock file's new text, or nothing if it stays as it is."""
        for name in self._request.override:
            if name not in self.declared:
                raise UsageError(f"--override names an unknown source '{name}'", hint=suggest(name, self.declared))
        pinned = (name for name, source in self.declared.items() if source.pin_name in self._pins())
        for name in self._errand.names or (list(pinned) if self._errand.updates else ()):
            self.get(Text(name))
        return lock_text(self._pins() | self._new_pins) if self._new_pins else ""

    def _pins(self) -> dict[str, Pin]:
        if self._locked is None:
            self._machine.watcher.file(self.lock_path)
            self._locked = read_lock(self.lock_path)
        return self._locked

    def _find(self, source: Source) -> Fetched:
        if folder := self._request.override.get(source.name):
            if not os.path.isdir(folder):
                raise UsageError(f"--override {source.name} names {folder}, which is not a folder")
            return Fetched(source, folder, is_override=True)
        if source.sha256:
            return Fetched(source, stored_folder(self._stored(source, source.download_identity)))
        old = self._pins().get(source.pin_name)
        is_updated = self._errand.updates and source.name in (self._errand.names or self.declared)
        is_same = old and (plain_address(old.git), old.rev) == (plain_address(source.written), source.rev)
        is_pinned = is_same and not is_updated
        if is_updated and self._request.offline:
            raise UsageError("--update needs the network, which --offline forbids")
        known = source.rev if COMMIT.fullmatch(source.rev) else old.commit if old and is_pinned else ""
        pin = Pin(source.written, source.rev, self._stored(source, known))
        if pin != old:
            self._new_pins[source.pin_name] = pin
        if old and old.commit != pin.commit:
            reason = "" if is_updated else ", since its entry in the manifest changed"
            commits = f"from {old.commit[:SHORT_COMMIT]} to {pin.commit[:SHORT_COMMIT]}"
            self._report(Notice("note", f"'{source.name}' moves {commits}{reason}"))
        return Fetched(source, stored_folder(pin.commit), pin.commit)

    def _stored(self, source: Source, identity: str) -> str:
        """Makes sure that the store has it, and returns its commit or hash. An empty `identity` is yet to be found."""
        if identity and os.path.isdir(stored_folder(identity)):
            return identity
        if self._request.offline:
            lack = "is not in the cache" if identity else f"is not pinned in {LOCK_NAME}"
            hint = f"run `gencuda fetch` with the network first, or pass --override {source.name}=PATH"
            raise FetchError(f"'{source.name}' {lack}, and --offline forbids fetching it", source.position, hint)
        self._report(Notice("note", f"fetching '{source.name}': {source}"))
        waiting = Notice("note", f"waiting for another gencuda that is fetching '{source.name}'")
        return store(
            identity or f"rev-{digest(source.address, source.rev)}",
            lambda work: self._download(source, identity, work),
            lambda: self._report(waiting),
        )

    def _download(self, source: Source, identity: str, work: str) -> tuple[str, str]:
        from gencuda.fetch import archives, download, git

        if source.sha256:
            download.download(source, f"{work}/download")
            return identity, archives.unpack(source, f"{work}/download", f"{work}/files")
        program = require_tool(self._machine, "git", f"which fetches '{source.name}'", "install git", source.position)
        repository = git.Repository(program.path, source, work)
        commit = repository.fetch(identity or source.rev)
        return commit, repository.write_files(commit, self._report)


def _pinned(source: Source) -> str:
    return f"{source} with sha256 {source.sha256[:SHORT_COMMIT]}" if source.sha256 else str(source)
