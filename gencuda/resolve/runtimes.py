"""Chooses the one CUDA runtime of a link."""

from __future__ import annotations

from collections.abc import Sequence

from gencuda.errors import ManifestError, Text, note
from gencuda.resolve.merge import last
from gencuda.resolve.records import DeviceLink
from gencuda.resolve.units import Unit
from gencuda.toolchain.libraries import Library


def runtime_kind(unit: Unit, parts: Sequence[Unit], device_link: DeviceLink | None) -> str:
    """One runtime for the whole link: the target's own choice, else what its parts ask for."""
    users = [part for part in parts if part.uses_cuda] or [unit] * bool(device_link)
    if not users:
        return "none"
    if own := last(layer.cudart for layer in unit.own_layers):
        return own.value
    inherited = last(layer.cudart for layer in unit.layers)
    asked = [last(layer.cudart for layer in part.layers) for part in users]
    chosen = {text.value: text for text in asked if text and text.value != "none" and text != inherited}
    if len(chosen) > 1:
        raise ManifestError(
            f"'{unit.label}' would link both a static and a shared CUDA runtime",
            chosen["static"].position,
            f"choose one with `cudart` on '{unit.label}'",
            [note("the shared one is asked for here", chosen["shared"].position)],
        )
    if chosen or all(text and text.value == "none" for text in asked):
        return next(iter(chosen), "none")
    return inherited.value if inherited else "static"


def runtime_libraries(unit: Unit, kind: str, device_linked: bool) -> list[Library]:
    if kind == "none" and not device_linked:
        return []
    cuda = unit.outline.scope.toolchain.cuda_libraries
    return [*([cuda.find(Text("cudadevrt"))[0]] if device_linked else []), *cuda.runtime(kind)]
