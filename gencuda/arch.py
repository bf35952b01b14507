"""GPU architectures, and which device code runs on which."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

# Embedded GPUs, whose machine code is not interchangeable with the rest of their generation's.
_EMBEDDED = frozenset({53, 62, 72, 87, 88, 101})


class Arch(NamedTuple):
    """`90a` is Arch(90, "a"). The suffix `a` ties code to that very GPU, and `f` to its family."""

    number: int
    suffix: str = ""

    def __str__(self) -> str:
        return f"{self.number}{self.suffix}"

    def sass_runs_on(self, gpu: int) -> bool:
        if self.suffix == "a" or self.number in _EMBEDDED or gpu in _EMBEDDED:
            return gpu == self.number
        return gpu // 10 == self.number // 10 and gpu >= self.number

    def ptx_runs_on(self, gpu: int) -> bool:
        return self.sass_runs_on(gpu) if self.suffix else gpu >= self.number


class DeviceCode(NamedTuple):
    """The arches for which a translation unit holds machine code, and those for which it holds PTX."""

    sass: tuple[Arch, ...] = ()
    ptx: tuple[Arch, ...] = ()

    @property
    def arches(self) -> tuple[Arch, ...]:
        return tuple(sorted({*self.sass, *self.ptx}))

    def runs_natively_on(self, gpu: int) -> bool:
        return any(arch.sass_runs_on(gpu) for arch in self.sass)

    def runs_on(self, gpu: int) -> bool:
        return self.runs_natively_on(gpu) or any(arch.ptx_runs_on(gpu) for arch in self.ptx)

    def __str__(self) -> str:
        return f"SASS {listed(self.sass)}; PTX {listed(self.ptx)}"


def listed(arches: Iterable[Arch]) -> str:
    return ", ".join(map(str, arches)) or "none"
