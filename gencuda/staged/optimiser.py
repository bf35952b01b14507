"""Makes one arch's PTX: with cicc, or from earlier PTX whose device code has the same fingerprint.

A fingerprint is the digest of what cicc writes for link-time optimisation when it is told to optimise least. That holds
every kernel, all that they reach, and every attribute and hint, but no host code and no unused function. Cheaper forms
miss some attributes. It is taken only where cicc was seen to take several times as long, a choice that changes how long
a build takes, and never what it makes.
"""

import contextlib
import os
import re
import threading
import weakref
from typing import NamedTuple

from gencuda.actions.action import Action, Result
from gencuda.actions.traces import digest
from gencuda.disk.files import read
from gencuda.engine.history import Outcome
from gencuda.staged.plan import CUDAFE, MODULE_ID, Stage, Tool
from gencuda.staged.positions import without_markers
from gencuda.staged.stages import ASKING_FOR_THE_ARCH, Stages, write

CHOICE_VARIABLE = "GENCUDA_FINGERPRINT"
"""`always` or `never` overrides the choice."""

_PAYS_AFTER_AN_EDIT, _PAYS_AT_ONCE = 4, 15
"""Both are weights: cicc's time over a fingerprint's. Below the second a first build would be slowed, so its text is
kept instead, and fingerprinted when an edit comes."""
_FINGERPRINT_PER_CUDAFE = 1.2
_NEUTRAL_START = b"_gencuda00"
_FRONT_END_OUTPUTS = {
    "-o": "ir",
    "--gen_c_file_name": "c",
    "--stub_file_name": "stub.c",
    "--gen_device_file_name": "gpu",
}
_DEVICE_CODE = re.compile(rb"\n#if 0\n.*?\n#endif", re.DOTALL)
"""cudafe++ leaves it in the host code, switched off."""
_being_compiled: "weakref.WeakValueDictionary[str, threading.Semaphore]" = weakref.WeakValueDictionary()
_registering = threading.Lock()


class _Fingerprint(NamedTuple):
    key: str
    arch: str
    """The arch that it was taken as."""
    result: Result
    stubs: bytes


def retargeted(ptx: bytes, old: str, new: str) -> bytes:
    return ptx.replace(f"\n.target sm_{old}\n".encode(), f"\n.target sm_{new}\n".encode(), 1)


def _neutral_id(module_id: bytes) -> bytes:
    """The real one comes from the checkout's path and the source's first definition, and only ends up in names."""
    return _NEUTRAL_START.ljust(len(module_id) - 1, b"0") + b"z"


def _messages(printed: bytes) -> set[bytes]:
    """Returns them without their positions, and without the lines of source that they quote."""
    return {line.rpartition(b"): ")[2] for line in printed.split(b"\n") if line[:1].strip()}


class Optimiser:
    def __init__(self, stages: Stages, arch: str) -> None:
        self._stages, self._cache, self._arch = stages, stages.cache, arch
        self._stage = Stage(Tool.CICC, arch)
        action = stages.plan.actions[self._stage]
        self.stub = action.value_of("--stub_file_name")
        self._action = action._replace(outputs=(*action.outputs, self.stub))
        self._text = stages.text_file(arch)
        self._kept_key = stages.key(action._replace(inputs=()), "not yet fingerprinted")
        self._choice = os.environ.get(CHOICE_VARIABLE) if arch in stages.plan.fingerprinted_as else "never"

    def make(self) -> Outcome:
        """Where cicc is skipped, there may be no file of stubs afterwards."""
        stages = self._stages
        if stages.restore(self._stage, self._action.outputs, stages.key(self._action)):
            return Outcome.CACHED
        is_kernel_edit = self._choice is None and self._weight(self._arch) >= _PAYS_AFTER_AN_EDIT and self._note_edit()
        if is_kernel_edit or not self._pays() or not (fingerprint := self._take(self._comparable_text())):
            return self._compile(None, is_kernel_edit=is_kernel_edit)
        with _registering:
            turn = _being_compiled.setdefault(fingerprint.key, threading.Semaphore())
        with turn:  # Another arch may be compiling the same code just now.
            if self._reuse(fingerprint) or (self._publish_kept() and self._reuse(fingerprint)):
                return Outcome.SAME_CODE
            return self._compile(fingerprint)

    def run_front_end(self) -> None:
        """Gives the stubs and the warnings with their real positions."""
        action = self._front_end().with_values({"--stub_file_name": self.stub})
        self._stages.accept(self._stage, self._stages.attempt(self._stage, action, "front end"))

    def _front_end(self) -> Action:
        scratch = {option: self._scratch(name) for option, name in _FRONT_END_OUTPUTS.items()}
        words = self._action.with_values(scratch | {"-split-compile": "1"}).arguments
        kept = (word for word in words if not word.startswith("--Ofast-compile"))
        return self._action._replace(arguments=(*kept, "-lto", "--Ofast-compile=max"))

    def _scratch(self, name: str) -> str:
        return os.path.abspath(self._stages.path(f"{self._arch}.front.{name}"))

    def _comparable_text(self) -> bytes:
        needs_positions = "-generate-line-info" in self._action.arguments
        return (None if needs_positions else self._stages.erased(self._arch)) or read(self._text)

    def _take(self, text: bytes) -> _Fingerprint | None:
        """Takes it as the family's lowest arch where that compiles, so that the family can share."""
        stages, arch = self._stages, self._arch
        base = arch if any(word in text for word in ASKING_FOR_THE_ARCH) else stages.plan.fingerprinted_as[arch]
        write(text_file := self._scratch("ii"), text)
        write(id_file := self._scratch("id"), _NEUTRAL_START)
        front_end = self._front_end().with_arguments(lambda word: text_file if word == self._text else word)
        for taken_as in dict.fromkeys((base, arch)):
            as_arch = {"-arch": f"compute_{taken_as}"}
            others = {"--module_id_file_name": id_file, "--orig_src_file_name": os.path.basename(stages.source)}
            # What it writes names the folder that it runs in, which must not be the checkout's.
            action = front_end.with_values(as_arch | others)._replace(folder="/")
            if not (result := stages.attempt(self._stage, action, "front end")).status:
                command = self._action.with_values(as_arch).with_arguments(self._without_arch)._replace(inputs=())
                return _Fingerprint(
                    stages.key(command, digest(read(self._scratch("ir")))),
                    taken_as,
                    result,
                    read(self._scratch("stub.c")),
                )
        return None

    def _without_arch(self, word: str) -> str:
        return word.replace(self._stages.path(f"{self._arch}."), "")

    def _compile(self, fingerprint: _Fingerprint | None, *, is_kernel_edit: bool = False) -> Outcome:
        stages = self._stages
        result = stages.run(self._stage, self._action)
        stages.store(stages.key(self._action), self._action.outputs, result)
        if self._choice == "never":
            return Outcome.RAN
        made = [read(self._action.outputs[0]), read(stages.path(MODULE_ID))]
        weight = result.seconds / max(stages.results[CUDAFE].seconds * _FINGERPRINT_PER_CUDAFE, 0.01)
        pays_at_once = weight >= _PAYS_AT_ONCE and not is_kernel_edit
        if fingerprint := fingerprint or (self._take(self._comparable_text()) if pays_at_once else None):
            weight = result.seconds / max(fingerprint.result.seconds, 0.01)
            self._publish(fingerprint, result, *made)
        elif weight >= _PAYS_AFTER_AN_EDIT and not pays_at_once:
            self._cache.store(self._kept_key, [self._comparable_text(), *made], result, is_local=True)
        if weight >= _PAYS_AFTER_AN_EDIT and not self._weight(self._arch):
            self._note_edit()
        self._cache.put(self._weight_key(self._arch), b"%.1f" % weight, is_local=weight < _PAYS_AFTER_AN_EDIT)
        return Outcome.RAN

    def _publish(self, fingerprint: _Fingerprint, result: Result, ptx: bytes, module_id: bytes) -> None:
        """Stores the PTX under its fingerprint, unless the optimiser itself warned: only it can do that again."""
        if _messages(result.printed) <= _messages(fingerprint.result.printed):
            neutral = retargeted(ptx, self._arch, fingerprint.arch).replace(module_id, _neutral_id(module_id))
            self._cache.store(fingerprint.key, [neutral], Result())

    def _publish_kept(self) -> bool:
        if not (kept := self._cache.load(self._kept_key, 3, is_local=True)):
            return False
        self._cache.drop(self._kept_key)
        if fingerprint := self._take(kept.files[0]):
            self._publish(fingerprint, kept.result, *kept.files[1:])
        return bool(fingerprint)

    def _reuse(self, fingerprint: _Fingerprint) -> bool:
        if not (stored := self._cache.load(fingerprint.key, 1)):
            return False
        module_id = read(self._stages.path(MODULE_ID))
        ptx = stored.files[0].replace(_neutral_id(module_id), module_id)
        if _NEUTRAL_START in ptx:  # It has names that were made for an id of another length.
            return False
        write(self._action.outputs[0], retargeted(ptx, fingerprint.arch, self._arch))
        if fingerprint.result.printed:
            self.run_front_end()
        elif not self._stages.plan.keeps_positions and _NEUTRAL_START not in fingerprint.stubs:
            write(self.stub, fingerprint.stubs)  # They are the real ones, so the front end need not run again.
        return True

    def _note_edit(self) -> bool:
        """Tells whether the edit since the last call was to device code in the source itself.

        That nearly always changes a kernel, so a fingerprint would be wasted, unless it lets other arches share.
        """
        stages, key = self._stages, digest(self._weight_key(self._arch), self._stages.step.session.work)
        host_code = without_markers(_DEVICE_CODE.sub(b"", read(stages.plan.actions[CUDAFE].outputs[-1])))
        now = [
            stages.digest_of(stages.source),
            digest(self._comparable_text()),
            digest(host_code.translate(None, b" \n")),
        ]
        before = (self._cache.get_local(key) or b"").decode().split()
        self._cache.put(key, " ".join(now).encode(), is_local=True)
        families = list(stages.plan.fingerprinted_as.values())
        is_alone = families.count(stages.plan.fingerprinted_as[self._arch]) == 1
        return is_alone and list(map(str.__eq__, before, now)) == [False, False, True]

    def _weight_key(self, arch: str) -> str:
        """It leaves out the flags and the checkout, which seldom decide whether a source is heavy."""
        return digest("weight", os.path.basename(self._stages.source), self._stages.step.output, arch)

    def _weight(self, arch: str) -> float:
        with contextlib.suppress(ValueError):
            return float(self._cache.get(self._weight_key(arch)) or 0)
        return 0

    def _pays(self) -> bool:
        if self._choice in ("always", "never"):
            return self._choice == "always"
        if own := self._weight(self._arch):
            return own >= _PAYS_AFTER_AN_EDIT
        lower = self._stages.plan.lower_in_family[self._arch]
        session = self._stages.step.session
        if lower and session.executor.spare_slots() < 0 and not session.farm:  # Then waiting to learn costs nothing.
            self._stages.order.wait(self._stage, Stage(Tool.CICC, lower[0]))
        return any(self._weight(arch) >= _PAYS_AT_ONCE for arch in lower)
