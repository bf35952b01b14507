"""What a source's stages remember between builds: the key that each last ran with, and what it made."""

import marshal
import os

from gencuda.disk.files import digest, read, remove, signature, write_if_changed

Outputs = dict[str, tuple[str, str]]
"""By path: an output's signature, and the digest of its bytes."""


def see(path: str) -> tuple[str, str]:
    return signature(path), digest(read(path))


def unchanged(files: Outputs) -> bool:
    """A file that was only touched costs a hash, and gets its new signature."""
    for path, (seen_signature, seen_digest) in files.items():
        if (now := signature(path)) != seen_signature:
            if not now or digest(read(path)) != seen_digest:
                return False
            files[path] = (now, seen_digest)
    return True


class Memo:
    """One finished stage. Each kind of stage says what its `note` holds: mostly a digest that is no output's."""

    printed = b""
    seconds = 0.0
    weight = 0.0
    """For cicc: how many times as long as a fingerprint it took."""
    inputs: dict[str, object] | None = None
    """Only preprocessing has these, and only if they held still while it ran."""
    headers: "tuple[bytes, ...]" = ()
    """For preprocessing under another build tool: see `header_list.py`."""
    without_positions = ""
    """For preprocessing: the digest of the text without its positions, unless they matter."""

    def __init__(self, key: str, outputs: Outputs, note: str, **details: object) -> None:
        self.key = key
        self.outputs = outputs
        self.note = note
        vars(self).update(details)

    def digest_of(self, path: str) -> str:
        return self.outputs[path][1]

    @property
    def result(self) -> str:
        """Changes exactly when later stages have something new to read."""
        return digest(self.note, *(seen[1] for seen in self.outputs.values()))


class Store:
    def __init__(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self._folder = folder
        self._locks = os.open(f"{folder}/lock", os.O_RDWR | os.O_CREAT, 0o666)

    def _set_lock(self, stage: str, action: int) -> None:
        os.lseek(self._locks, int(digest(stage)[:7], 16), os.SEEK_SET)
        try:  # noqa: SIM105 (contextlib is slow to import)
            os.lockf(self._locks, action, 1)
        except OSError:  # Some network file systems have no locks.
            pass

    def lock(self, stage: str) -> None:
        """Two edges may miss the same input at once, and only one must make it again."""
        self._set_lock(stage, os.F_LOCK)

    def unlock(self, stage: str) -> None:
        self._set_lock(stage, os.F_ULOCK)

    def load(self, stage: str) -> Memo | None:
        try:
            return Memo(**marshal.loads(read(f"{self._folder}/{stage}.memo")))
        except (FileNotFoundError, EOFError, ValueError, TypeError):
            return None

    def up_to_date(self, stage: str, key: str) -> Memo | None:
        """The stage's memo if it need not run; otherwise the memo is gone."""
        memo = self.load(stage)
        if memo and memo.key == key and unchanged(memo.outputs):
            return self.save(stage, memo)
        self.forget(stage)
        return None

    def forget(self, stage: str) -> None:
        """Before a stage runs, so that what an interrupted one leaves is never trusted."""
        remove(f"{self._folder}/{stage}.memo")

    def forget_all_tools(self) -> None:
        """Other edges may be preprocessing meanwhile, so their memos stay."""
        for name in os.listdir(self._folder):
            if name.endswith(".memo") and not name.endswith(".text.memo"):
                remove(f"{self._folder}/{name}")

    def finish(self, stage: str, key: str, outputs: list[str], note: str = "", **details: object) -> Memo:
        return self.save(stage, Memo(key, {path: see(path) for path in outputs}, note, **details))

    def save(self, stage: str, memo: Memo) -> Memo:
        write_if_changed(f"{self._folder}/{stage}.memo", marshal.dumps(vars(memo), 2))
        return memo
