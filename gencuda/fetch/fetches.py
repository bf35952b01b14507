"""The sources that a project declares. Each is fetched when something first asks for it."""

import functools
import os
import shutil
from collections.abc import Callable, Collection
from typing import NamedTuple

from gencuda.actions.traces import LOCK_NAME, digest
from gencuda.disk.files import read
from gencuda.disk.layout import is_within
from gencuda.errors import ManifestError, Notice, Report, Text, UsageError, note, shown_path, suggest
from gencuda.fetch import lfs
from gencuda.fetch.git import Repository, apply_patches
from gencuda.fetch.lock import Pin, lock_text, read_lock
from gencuda.fetch.source import COMMIT, FetchError, Source
from gencuda.fetch.store import is_intact, links_out_of, paths_in, recall, remember, store, stored_folder
from gencuda.manifest.request import Request
from gencuda.toolchain.compilers import require_tool
from gencuda.toolchain.hidden import bare_address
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
    """Whether to move the pins of the named sources, or of all if none is named."""


class Fetches:
    """One namespace for a whole project, the fetched subprojects included."""

    def __init__(self, root: str, request: Request, errand: Errand, machine: Machine, report: Report) -> None:
        self.lock_path = os.path.join(root, LOCK_NAME)
        self.declared: dict[str, Source] = {}
        self.used: dict[str, Fetched] = {}
        self._request, self._errand, self._machine, self._report = request, errand, machine, report
        self.hidden_options: dict[str, str] = {}
        """The stand-in for each option that holds a credential."""
        self._pins = functools.cache(self._read_pins)
        self._new_pins: dict[str, Pin] = {}
        self._renamed_pins: set[str] = set()
        self._inherited: dict[str, Pin | None] = {}

    def declare(self, source: Source, fetched_top: str) -> None:
        """`fetched_top` is the folder of the fetched subproject that declares it, if one does."""
        first = self.declared.setdefault(source.name, source)
        pin = _pin_of(source, self._pins(os.path.join(fetched_top, LOCK_NAME))) if fetched_top else None
        first_pin = self._inherited.setdefault(source.name, pin)
        hint = f"make them agree, rename one, or pass --override {source.name}=PATH"
        if source.name in self._request.override:
            return
        if not first.is_same_as(source):
            conflict = f"pins: {_pinned(first)}, and {_pinned(source)}"
        elif source.patches and self._patches(source) != self._patches(first):
            conflict = "lists of patches"
        elif pin and first_pin and pin.commit != first_pin.commit and not self._is_settled(first):
            conflict = f"pins in lock files: {first_pin.commit[:SHORT_COMMIT]}, and {pin.commit[:SHORT_COMMIT]}"
            hint = "declare it in the root manifest, whose pin then counts"
        else:
            return
        other = note("the other is here", first.position)
        raise ManifestError(f"'{source.name}' has two conflicting {conflict}", source.position, hint, [other])

    def _is_settled(self, source: Source) -> bool:
        return source.name in self._errand.names or bool(_pin_of(source, self._pins(self.lock_path)))

    def get(self, name: Text) -> Fetched:
        if name.value not in self.declared:
            hint = suggest(name.value, self.declared) or "declare it under `fetch`, at the top level"
            raise ManifestError(f"unknown fetched source '{name.value}'", name.position, hint)
        if name.value not in self.used:
            fetched = self.used[name.value] = self._find(self.declared[name.value])
            if not fetched.is_override:  # So that it comes back if it is edited, or the cache is emptied.
                for path in (fetched.folder, *paths_in(fetched.folder)):
                    self._machine.watcher.file(path)
        return self.used[name.value]

    def holding(self, path: str) -> Fetched | None:
        return next((fetched for fetched in self.used.values() if is_within(path, fetched.folder)), None)

    def finish(self) -> str:
        """Returns the lock file's new text, or nothing if it stays as it is. Call it after reading every manifest."""
        for name in self._request.override:
            if name not in self.declared:
                raise UsageError(f"--override names an unknown source '{name}'", hint=suggest(name, self.declared))
        pinned = (name for name, source in self.declared.items() if source.pin_name in self._pins(self.lock_path))
        for name in self._errand.names or (list(pinned) if self._errand.updates else ()):
            self.get(Text(name))
        if not self._new_pins:
            return ""
        kept = {name: pin for name, pin in self._pins(self.lock_path).items() if name not in self._renamed_pins}
        return lock_text(kept | self._new_pins)

    def _read_pins(self, path: str) -> dict[str, Pin]:
        self._machine.watcher.file(path)
        return read_lock(path)

    def _find(self, source: Source) -> Fetched:
        if folder := self._request.override.get(source.name):
            if not os.path.isdir(folder):
                raise UsageError(f"--override {source.name} names {folder}, which is not a folder")
            return Fetched(source, folder, is_override=True)
        commit = self._stored(source, "") if source.sha256 else self._pin(source)
        return Fetched(source, stored_folder(self._patched(source, source.identity(commit))), commit)

    def _pin(self, source: Source) -> str:
        """Returns the commit to build, which is then in the store."""
        pins, inherited = self._pins(self.lock_path), self._inherited[source.name]
        own = _pin_of(source, pins)
        if self._errand.updates and source.name in (self._errand.names or self.declared):
            if self._request.offline:
                raise UsageError("--update needs the network, which --offline forbids")
            followed, reason = None if self._errand.names else inherited, ""
        else:
            followed, reason = own or inherited, ", since its entry in the manifest changed"
        known = source.rev if COMMIT.fullmatch(source.rev) else followed.commit if followed else ""
        pin = Pin(source.written, source.rev, self._stored(source, known))
        old = pins.get(source.pin_name)
        if own and not old:  # The pin does not say which address it is for, so the first to use it takes it.
            self._renamed_pins.add(source.revision_name)
        # A subproject's pin is not copied, so that it moves when the subproject does.
        if pin != old and (own or old or not followed):
            self._new_pins[source.pin_name] = pin
        if old and old.commit != pin.commit:
            commits = f"from {old.commit[:SHORT_COMMIT]} to {pin.commit[:SHORT_COMMIT]}"
            self._report(Notice("note", f"'{source.name}' moves {commits}{reason}"))
        return pin.commit

    def _stored(self, source: Source, revision: str) -> str:
        """Makes sure that the store has the source, and returns its commit. An empty `revision` is yet to be found."""
        commit = revision and (recall(f"{revision}.tag") or revision)
        identity = source.identity(commit) if commit or source.sha256 else ""
        if identity and is_intact(identity):
            return commit
        lack = "is not in the cache" if identity else f"is not pinned in {LOCK_NAME}"
        if identity and os.path.isdir(stored_folder(identity)):
            lack = "may have been edited in the cache"
        if self._request.offline:
            hint = f"run `gencuda fetch` with the network first, or pass --override {source.name}=PATH"
            raise FetchError(f"'{source.name}' {lack}, and --offline forbids fetching it", source.position, hint)
        if missing := ", ".join(source.address.missing):
            message = f"'{source.name}' {lack}, and its address needs {missing}, whose value is never recorded"
            raise FetchError(message, source.position, "give that again, to `gencuda build`")
        self._report(Notice("note", f"fetching '{source.name}': {source}"))
        job = identity or source.identity(f"rev-{digest(source.address.place, source.rev)}")
        identity = self._store(source, job, lambda work: self._download(source, revision, work))
        commit = "" if source.sha256 else identity.partition("-")[0]
        if revision and revision != commit:  # An annotated tag has a hash of its own.
            remember(f"{revision}.tag", commit)
        return commit

    def _store(self, source: Source, job: str, make: Callable[[str], tuple[str, str]]) -> str:
        waiting = Notice("note", f"waiting for another gencuda that is fetching '{source.name}'")
        return store(job, make, lambda: self._report(waiting), self._report)

    def _git(self, source: Source) -> str:
        return require_tool(self._machine, "git", f"which '{source.name}' needs", "install git", source.position)

    def _download(self, source: Source, revision: str, work: str) -> tuple[str, str]:
        commit, files = "", f"{work}/files"
        if source.sha256:
            from gencuda.fetch import archives, download

            download.download(source, f"{work}/download", shutil.which("git"))
            files = archives.unpack(source, f"{work}/download", files)
        else:
            repository = Repository(self._git(source), source, work)
            repository.write_files(commit := repository.fetch(revision or source.rev), files)
            for link in links_out_of(files):  # An install or a wheel would copy this machine's file through it.
                message = f"'{source.name}' has a link out of its folder, which is left out: {link[len(files) + 1 :]}"
                self._report(Notice("warning", message))
                os.remove(link)
        for pointer in lfs.pointers_in(files) if source.sha256 or not source.has_lfs else ():
            if source.has_lfs:
                problem = f"{os.path.relpath(pointer, files)} is only a pointer to a file in Git LFS"
                raise source.failure(problem, f"fetch the repository with `git` instead; {lfs.HINT}")
            os.remove(pointer)
        return source.identity(commit), files

    def _patches(self, source: Source) -> list[bytes]:
        for path, position in source.patches:
            if not self._machine.watcher.file(path) or not os.path.isfile(path):
                raise ManifestError(f"the patch {shown_path(path)} is not a file", position)
        return [read(patch.value) for patch in source.patches]

    def _patched(self, source: Source, original: str) -> str:
        """Returns the identity of a patched copy, since other projects share the original."""
        if not (patches := self._patches(source)):
            return original
        identity = f"{original}-{digest(*map(digest, patches))[:16]}"

        def patch(work: str) -> tuple[str, str]:
            shutil.copytree(stored_folder(original), f"{work}/files", symlinks=True, copy_function=shutil.copy)
            apply_patches(self._git(source), source, patches, f"{work}/files")
            return identity, f"{work}/files"

        return identity if is_intact(identity) else self._store(source, identity, patch)


def _pin_of(source: Source, pins: dict[str, Pin]) -> Pin | None:
    """Returns the source's entry in a lock file, unless the manifest has since named another address or revision."""
    pin = pins.get(source.pin_name) or pins.get(source.revision_name)
    return pin if pin and (bare_address(pin.git), pin.rev) == (bare_address(source.written), source.rev) else None


def _pinned(source: Source) -> str:
    return f"{source} with sha256 {source.sha256[:SHORT_COMMIT]}" if source.sha256 else str(source)
