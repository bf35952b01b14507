"""Says on which GPUs some device code runs."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from gencuda.device.contents import Unit
from gencuda.device.definitions import definitions
from gencuda.device.fatbin import device_code

GENERATIONS = {
    75: "T4",
    80: "A100",
    86: "RTX 30",
    89: "L4, RTX 40",
    90: "H100",
    100: "B200",
    103: "B300",
    120: "RTX 50",
}
NATIVE, JIT, NO = VERDICTS = ("native", "jit", "no")


class _Part:
    """The units that were built for the same arches. Large libraries have thousands of units, but few parts."""

    def __init__(self, units: list[Unit]) -> None:
        self.units = units
        self.state = units[0].state
        self.code = device_code(units[0].images)
        self.lto_arches = [image.arch for image in units[0].images if image.kind == "lto"]

    def verdict(self, gpu: int) -> str:
        still_to_link = self.lto_arches if self.state == "relocatable" else []
        if self.code.runs_natively_on(gpu) or any(arch.sass_runs_on(gpu) for arch in still_to_link):
            return NATIVE
        return JIT if self.code.runs_on(gpu) else NO

    @cached_property
    def is_needed(self) -> bool:
        """It has a kernel, or something for a device link. What cannot be read is taken to have."""
        images = sorted((image for unit in self.units for image in unit.images), key=lambda image: -len(image.data))
        return any(
            not found or found.kernels or (found.has_exports and self.state == "relocatable")
            for found in map(definitions, images)
        )

    @cached_property
    def kernels(self) -> frozenset[bytes] | None:
        found = [definitions(unit.images[0]) for unit in self.units if unit.images]
        return None if None in found else frozenset(name for item in found if item for name in item.kernels)


class Coverage:
    """A file runs on a GPU as well as the worst of the units that it needs there."""

    def __init__(self, units: Sequence[Unit]) -> None:
        alike = defaultdict(list)
        for unit in units:
            alike[unit.state, frozenset((image.kind, image.arch) for image in unit.images)].append(unit)
        parts = [_Part(members) for members in alike.values()]
        is_linked = any(part.state == "linked" for part in parts)
        self._linked_from = [part for part in parts if is_linked and part.state == "relocatable"]
        parts = [part for part in parts if part not in self._linked_from]
        if parts[1:]:
            has_lost_code = any(part.is_needed for part in self._linked_from)
            parts = [part for part in parts if (part.state == "linked" and has_lost_code) or part.is_needed] or parts
        self._parts = parts
        gpus = {arch.number for part in parts for arch in (*part.code.arches, *part.lto_arches)}
        # Without JIT where there is machine code: the PTX of every old arch runs on every new one.
        self._made_for = {
            part: {gpu for gpu in gpus if part.verdict(gpu) == NATIVE} or {arch.number for arch in part.code.ptx}
            for part in parts
        }

    def verdict(self, gpu: int) -> str:
        verdicts = [self._of(part, gpu) for part in self._parts if not self._is_for_other_gpus(part, gpu)]
        return max(verdicts, key=VERDICTS.index, default=NO)

    def chooses_on(self, gpu: int) -> bool:
        """Whether running there rests on the file choosing among its units."""
        return self.verdict(gpu) != NO and any(self._is_for_other_gpus(part, gpu) for part in self._parts)

    def _of(self, part: _Part, gpu: int) -> str:
        verdict = part.verdict(gpu)
        # Where the device link made no code for a GPU, the driver links the units that went into it.
        sources = self._linked_from
        if verdict == NO and part.state == "linked" and sources and all(item.code.runs_on(gpu) for item in sources):
            return JIT
        return verdict

    def _is_for_other_gpus(self, part: _Part, gpu: int) -> bool:
        """Whether the file has other code that takes this part's place on the GPU."""
        rank = VERDICTS.index(self._of(part, gpu))
        better = [other for other in self._parts if VERDICTS.index(self._of(other, gpu)) < rank]
        if not better:
            return False
        if part.state == "embedded":
            return True
        if part.state != "whole":
            return False
        if self._has_common_part and self._has_tuned_parts(gpu) and not self._is_common(part):
            return True
        rivals = [other for other in better if self._are_rivals(part, other)]
        return any(other.kernels and other.kernels == part.kernels for other in rivals)

    def _are_rivals(self, one: _Part, other: _Part) -> bool:
        """No GPU was meant to run both."""
        return self._made_for[one].isdisjoint(self._made_for[other])

    def _is_common(self, part: _Part) -> bool:
        return not any(self._are_rivals(part, other) for other in self._parts)

    @cached_property
    def _has_common_part(self) -> bool:
        return any(map(self._is_common, self._parts))

    def _has_tuned_parts(self, gpu: int) -> bool:
        return any(part.verdict(gpu) != NO and not self._is_common(part) for part in self._parts)
