"""The folder and the server behind it, as one place that holds bytes by key and never fails a build."""

import os
from typing import Protocol

from gencuda.cache.entries import MOST_BYTES, DamagedError, pack, unpack
from gencuda.cache.folder import Folder
from gencuda.cache.server import RefusalError, Server, ServerError, TooLargeError
from gencuda.cache.settings import Settings, is_bucket

_READING, _WRITING = "server-reads", "server-writes"


class Notes(Protocol):
    """What the steps of one build have told the user."""

    def note_once(self, topic: str, message: str) -> None: ...

    def has_noted(self, topic: str) -> bool: ...


class _Shared(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, entry: bytes) -> None: ...


def _server_at(settings: Settings) -> _Shared:
    if not is_bucket(settings.url):
        return Server(settings.url, settings.token)
    from gencuda.cache.bucket import Bucket  # Its imports would slow every other build.

    return Bucket(settings.url)


class Tiers:
    def __init__(self, settings: Settings, notes: Notes) -> None:
        self._settings = settings
        self._notes = notes
        self.folder = Folder(settings.folder, settings.most_bytes)
        self._server = _server_at(settings)
        self._on_server: set[str] = set()
        self.downloads = 0

    def get(self, key: str) -> bytes | None:
        contents = self.get_local(key)
        return self.get_remote(key) if contents is None else contents

    def get_local(self, key: str) -> bytes | None:
        try:
            entry = self.folder.get(key)
        except OSError as error:
            self._folder_failed(error)
            return None
        if (contents := self._verified(key, entry)) is None and entry is not None:
            self.drop(key)
        return contents

    def drop(self, key: str) -> None:
        self._on_server.discard(key)  # The server's copy may be as wrong, and is then replaced.
        try:
            self.folder.drop(key)
        except OSError as error:
            self._folder_failed(error)

    def get_remote(self, key: str, *, keep: bool = True) -> bytes | None:
        entry = self._ask_server(key, None)
        contents = self._verified(key, entry)
        if entry and contents is not None:
            self._on_server.add(key)
            self.downloads += 1
            if keep:
                self._keep(key, entry)
        return contents

    def put(self, key: str, contents: bytes, *, is_local: bool = False) -> None:
        if len(contents) <= MOST_BYTES:
            self._keep(key, entry := pack(key, contents))
            if not is_local and self.can_upload:
                self._ask_server(key, entry)
                self._on_server.add(key)

    def put_unless_there(self, key: str, contents: bytes, *, is_local: bool) -> None:
        """For a key that is made from the contents."""
        if self.get_local(key) != contents or (not is_local and self.can_upload and key not in self._on_server):
            self.put(key, contents, is_local=is_local)

    def count(self, name: str) -> None:
        try:
            self.folder.count(name)
        except OSError as error:
            self._folder_failed(error)

    @property
    def can_upload(self) -> bool:
        return bool(self._settings.url) and not self._settings.is_read_only and not self._notes.has_noted(_WRITING)

    def note_damage(self) -> None:
        self._notes.note_once("damage", "the cache held a damaged entry, so its step was run here")

    def _verified(self, key: str, entry: bytes | None) -> bytes | None:
        try:
            return None if entry is None else unpack(key, entry)
        except DamagedError:
            self.note_damage()
            return None

    def _keep(self, key: str, entry: bytes) -> None:
        try:
            self.folder.put(key, entry)
        except OSError as error:
            self._folder_failed(error)

    def _folder_failed(self, error: OSError) -> None:
        reason = os.strerror(error.errno) if error.errno else error
        self._notes.note_once("folder", f"cannot use the cache in {self._settings.folder}: {reason}")

    def _ask_server(self, key: str, entry: bytes | None) -> bytes | None:
        """Puts the entry, or gets one. After a failure, no step of this build tries that again."""
        if not self._settings.url or self._notes.has_noted(_READING):
            return None
        try:
            if entry is None:
                return self._server.get(key)
            self._server.put(key, entry)
        except TooLargeError as error:
            self._notes.note_once("too-large", f"the cache at {self._settings.url} {error}, so such entries stay here")
        except ServerError as error:
            is_refusal = entry is not None and isinstance(error, RefusalError)
            topic, effect = (_WRITING, "sends it nothing more") if is_refusal else (_READING, "goes on without it")
            self._notes.note_once(topic, f"the cache at {self._settings.url} {error}, so this build {effect}")
        return None
