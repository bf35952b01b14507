"""Makes one arch's PTX: with cicc, or from earlier PTX whose device code has the same fingerprint.

A fingerprint is taken only where cicc was seen to take several times as long. That choice changes how long a build
takes, and never what it makes.
"""

import os
import zlib

from gencuda.cache.results import Result
from gencuda.disk.files import digest, read, remove, write_if_changed
from gencuda.staged.stages.actions import Runner
from gencuda.staged.stages.commands import MODULE_ID, Commands
from gencuda.staged.stages.fingerprints import (
    Fingerprint,
    comparable_text,
    front_end,
    neutral_id,
    take_fingerprint,
    with_id,
)
from gencuda.staged.stages.store import Memo, Store, unchanged
from gencuda.steps.this_build import RAN, SAME_CODE

CHOICE_VARIABLE = "GENCUDA_FINGERPRINT"
"""`always` or `never` overrides the choice."""

_PAYS_AFTER_AN_EDIT = 4
_PAYS_AT_ONCE = 15
"""In both, cicc's time over a fingerprint's. Below the second a first build would be slowed, so its text is kept
instead, and fingerprinted when an edit comes."""
_FINGERPRINT_PER_CUDAFE = 1.2
_HEAVY, _MIDDLING = b"heavy", b"middling"


def retargeted(ptx: bytes, old: str, new: str) -> bytes:
    return ptx.replace(f"\n.target sm_{old}\n".encode(), f"\n.target sm_{new}\n".encode(), 1)


def _messages(printed: bytes) -> set[bytes]:
    """Without their positions, and the lines of source that they quote."""
    return {line.rpartition(b"): ")[2] for line in printed.split(b"\n") if line[:1].strip()}


class Optimiser:
    def __init__(self, commands: Commands, store: Store, runner: Runner, arch: str) -> None:
        self._commands = commands
        self._store = store
        self._runner = runner
        self._arch = arch
        self._stage = f"{arch}.cicc"
        self._ptx, self._stub = commands.values(self._stage, "-o", "--stub_file_name")
        self._kept_text = commands.path(f"{arch}.kept")
        self._module_id = read(commands.path(MODULE_ID))
        self._choice = os.environ.get(CHOICE_VARIABLE) if arch in commands.fingerprinted_as else "never"

    def make(self, text: str, cudafe_seconds: float, *, needs_stub: bool) -> tuple[Result, str]:
        """`text` is a file. Where cicc is skipped and no stub is needed, an empty one is left."""
        fingerprint = self._take(text) if self._is_known_to_pay() else None
        if not fingerprint:
            return self._compile(text, None, cudafe_seconds), RAN
        # Another arch may be compiling the same code just now.
        self._store.lock(lock := self._local_key(fingerprint))
        try:
            if ptx := self._find(fingerprint) or (self._publish_kept_text() and self._find(fingerprint)):
                return self._reuse(ptx, text, fingerprint, needs_stub=needs_stub), SAME_CODE
            return self._compile(text, fingerprint, cudafe_seconds), RAN
        finally:
            self._store.unlock(lock)

    def _take(self, text: str) -> Fingerprint | None:
        comparable = comparable_text(self._commands, self._arch, read(text))
        return take_fingerprint(self._commands, self._arch, comparable)

    def _compile(self, text: str, fingerprint: Fingerprint | None, cudafe_seconds: float) -> Result:
        self._store.forget(f"{self._arch}.optimised")
        remove(self._kept_text)
        ended = self._commands.run(self._stage, text=text)
        for unused in self._commands.values(self._stage, "--gen_c_file_name", "--gen_device_file_name"):
            remove(unused)
        if self._choice == "never":
            return ended
        weight = ended.seconds / max(cudafe_seconds * _FINGERPRINT_PER_CUDAFE, 0.01)
        if fingerprint := fingerprint or (self._take(text) if weight >= _PAYS_AT_ONCE else None):
            weight = ended.seconds / max(fingerprint.seconds, 0.01)
            self._publish(fingerprint, ended.printed, self._module_id)
        elif (
            _PAYS_AFTER_AN_EDIT <= weight < _PAYS_AT_ONCE and self._runner.is_steady and not self._commands.is_launched
        ):
            write_if_changed(self._kept_text, zlib.compress(comparable_text(self._commands, self._arch, read(text)), 1))
            files, key = [self._ptx, self._kept_text], self._commands.key(self._stage)
            self._store.finish(f"{self._arch}.optimised", key, files, self._module_id.decode(), printed=ended.printed)
        self._remember_weight(weight)
        return ended

    def _reuse(self, ptx: bytes, text: str, fingerprint: Fingerprint, *, needs_stub: bool) -> Result:
        write_if_changed(self._ptx, retargeted(ptx, fingerprint.arch, self._arch))
        self._remember(fingerprint, self._module_id)
        if not needs_stub and not fingerprint.printed:
            write_if_changed(self._stub, "")
            return Result(b"")
        # The stub and the warnings need the real positions.
        ended, _ = front_end(self._commands, self._arch, text, {"--stub_file_name": self._stub})
        return self._commands.reported(ended, "cicc")

    def _local_key(self, fingerprint: Fingerprint) -> str:
        return digest(self._commands.salt, self._commands.work, *fingerprint.evidence)

    def _neutral(self, ptx: bytes, arch: str, module_id: bytes, fingerprint: Fingerprint) -> bytes:
        return retargeted(ptx, arch, fingerprint.arch).replace(module_id, neutral_id(module_id))

    def _remember(self, fingerprint: Fingerprint, module_id: bytes) -> None:
        remove(self._kept_text)
        self._store.finish(f"{self._arch}.optimised", self._local_key(fingerprint), [self._ptx], module_id.decode())

    def _publish(self, fingerprint: Fingerprint, printed: bytes, module_id: bytes) -> bool:
        """Stores the PTX under its fingerprint, unless the optimiser itself warned: only it can do that again."""
        if not self._runner.is_steady or not _messages(printed) <= _messages(fingerprint.printed):
            return False
        self._remember(fingerprint, module_id)
        if cache := self._runner.stage_cache:
            ptx = self._neutral(read(self._ptx), self._arch, module_id, fingerprint)
            cache.store(self._runner.shared_key(cache, fingerprint.evidence), [ptx], Result(b""))
        return True

    def _publish_kept_text(self) -> bool:
        memo = self._store.load(f"{self._arch}.optimised")
        if not memo or memo.key != self._commands.key(self._stage) or not unchanged(memo.outputs):
            return False
        text, module_id = zlib.decompress(read(self._kept_text)), memo.note.encode()
        fingerprint = take_fingerprint(self._commands, self._arch, text)
        return fingerprint is not None and self._publish(fingerprint, memo.printed, module_id)

    def _find(self, fingerprint: Fingerprint) -> bytes | None:
        """PTX for the fingerprint's arch and this module id: from any arch of this source, or from the cache."""
        for arch in self._commands.fingerprinted_as:
            memo = self._store.load(f"{arch}.optimised")
            if memo and memo.key == self._local_key(fingerprint) and (ptx := _intact(memo)):
                return with_id(self._neutral(ptx, arch, memo.note.encode(), fingerprint), self._module_id)
        cache = self._runner.stage_cache
        found = cache and cache.load(self._runner.shared_key(cache, fingerprint.evidence), 1)
        return with_id(found[0][0], self._module_id) if found else None

    def _weight_key(self, arch: str) -> str:
        """Without the flags, which seldom decide whether a source is heavy."""
        return digest("weight", self._commands.source, self._commands.output, arch)

    def _remember_weight(self, weight: float) -> None:
        self._store.save(f"{self._arch}.weight", Memo("", {}, "", weight=weight))
        # For a checkout that took all its objects from the cache, and so has timed nothing; or that keeps no folder.
        least = _PAYS_AFTER_AN_EDIT if self._commands.is_launched else _PAYS_AT_ONCE
        if weight >= least and (cache := self._runner.stage_cache):
            cache.put(self._weight_key(self._arch), _HEAVY if weight >= _PAYS_AT_ONCE else _MIDDLING)

    def _is_known_to_pay(self) -> bool:
        if self._choice in ("always", "never"):
            return self._choice == "always"
        if own := self._store.load(f"{self._arch}.weight"):
            return own.weight >= _PAYS_AFTER_AN_EDIT
        lower = self._commands.lower_in_family[self._arch]
        if any(
            memo and memo.weight >= _PAYS_AT_ONCE for memo in (self._store.load(f"{arch}.weight") for arch in lower)
        ):
            return True
        if not (cache := self._runner.stage_cache):
            return False
        return bool(cache.get(self._weight_key(self._arch))) or any(
            cache.get(self._weight_key(arch)) == _HEAVY for arch in lower
        )


def _intact(memo: Memo) -> bytes | None:
    """Its one file's bytes, which its own arch may be rewriting."""
    ((path, (_, expected)),) = memo.outputs.items()
    try:
        return contents if digest(contents := read(path)) == expected else None
    except FileNotFoundError:
        return None
