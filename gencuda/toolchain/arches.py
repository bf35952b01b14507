"""Turns `arches` and `ptx`, in any spelling, into the device code that this toolkit will build."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gencuda.device.arch import Arch, DeviceCode, Entry, listed, parse_entry, words
from gencuda.errors import ManifestError, Notice, Report, Text, ToolError

MAJOR = (80, 86, 89, 90, 100, 120)
KEYWORDS = ("auto", "native", "major", "all", "all-major")

_DATACENTER_LINEAGE = range(100, 120)


class Selection(NamedTuple):
    code: DeviceCode
    explanation: str
    """How `auto` was decided, if it was used."""


def forward_ptx(entries: Sequence[Entry], present: DeviceCode) -> set[Arch]:
    """PTX that lets the build run on GPUs newer than those listed."""
    candidates = sorted(entry.arch for entry in entries if entry.forward and not entry.arch.suffix)
    datacenter = [arch for arch in candidates if arch.number in _DATACENTER_LINEAGE]
    others = [arch for arch in candidates if arch.number not in _DATACENTER_LINEAGE]
    chosen = {*datacenter[-1:], *others[-1:]}
    covered = DeviceCode(present.sass, (*present.ptx, *chosen))
    if not (covered.runs_on(90) and covered.runs_on(100)):
        chosen.update([arch for arch in candidates if arch.number < 100][-1:])
    return chosen


class ArchModel(NamedTuple):
    """The questions for the toolkit and the driver are callables, so that only those needed are asked."""

    version: str
    supported: frozenset[Arch]
    gpus: Callable[[], list[int]]
    nvcc_meaning: Callable[[str], list[int]]
    strict: bool
    report: Report
    is_for_other_machines: bool = False
    """Then `auto` ignores this one's GPUs."""

    def select(self, arches: Sequence[Text], ptx: Sequence[Text]) -> Selection:
        written = words(arches) or [Text("auto")]
        entries = [entry for word in written for entry in self._entries(word)]
        if not entries:
            names = ", ".join(word.value for word in written)
            raise ManifestError(f"CUDA {self.version} supports none of: {names}", written[0].position, self._offer())
        code = DeviceCode(
            tuple(sorted({entry.arch for entry in entries if entry.sass})),
            tuple({entry.arch for entry in entries if entry.ptx}),
        )
        code = code._replace(ptx=tuple(sorted({*code.ptx, *self._ptx(words(ptx), entries, code)})))
        for arch in code.sass:
            if arch.suffix == "f" and Arch(arch.number) in code.sass:
                message = f"nvcc cannot build both {arch.number} and {arch}"
                raise ManifestError(message, written[0].position, f"keep {arch}: it runs wherever {arch.number} does")
        explanation = ""
        if any(word.value == "auto" for word in written):
            explanation = "auto: this machine's GPUs" if self._usable_gpus() else "auto: no usable GPU here, so major"
            explanation = "auto: a wheel, so major" if self.is_for_other_machines else explanation
        return Selection(code, explanation)

    def _usable_gpus(self) -> list[int]:
        return [] if self.is_for_other_machines else [gpu for gpu in self.gpus() if Arch(gpu) in self.supported]

    def _entries(self, word: Text) -> Iterator[Entry]:
        if word.value == "native" or (word.value == "auto" and not self.is_for_other_machines):
            if word.value == "native" and not self.gpus():
                raise ToolError("arches is 'native', but this machine has no GPU", word.position, "use auto, or a list")
            yield from (Entry(Arch(gpu)) for gpu in self.gpus() if self._is_supported(Arch(gpu), word))
        if word.value == "major" or (word.value == "auto" and not self._usable_gpus()):
            yield from (Entry(Arch(number)) for number in MAJOR if Arch(number) in self.supported)
        elif word.value in ("all", "all-major"):
            yield from (Entry(Arch(number)) for number in self.nvcc_meaning(word.value))
        elif word.value not in ("auto", "native") and self._is_supported((entry := parse_entry(word)).arch, word):
            yield entry

    def _ptx(self, written: list[Text], entries: list[Entry], present: DeviceCode) -> set[Arch]:
        chosen: set[Arch] = set()
        for word in written or [Text("forward")]:
            if word.value == "forward":
                chosen |= forward_ptx(entries, present)
            elif word.value == "none":
                if len(written) > 1:
                    raise ManifestError("ptx cannot be 'none' and a list at once", word.position)
            elif self._is_supported(arch := parse_entry(word, "forward or none").arch, word):
                chosen.add(arch)
        return chosen

    def _is_supported(self, arch: Arch, word: Text) -> bool:
        if arch in self.supported:
            return True
        message = f"CUDA {self.version} does not support {arch}"
        if self.strict:
            raise ManifestError(message, word.position, self._offer())
        self.report(Notice("warning", f"{message}; it is skipped", word.position))
        return False

    def _offer(self) -> str:
        return f"this toolkit supports {listed(sorted(self.supported))}"
