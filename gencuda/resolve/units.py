"""A target while it is being resolved, and the walks over its dependencies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gencuda.resolve.layers import Layer
from gencuda.resolve.outlines import Outline
from gencuda.resolve.records import DeviceFile, Embedding, Source


@dataclass(eq=False, slots=True)
class Unit:
    outline: Outline
    deps: list[Unit]
    """Those that it compiles and links against."""
    public_deps: list[Unit]
    visible: list[Unit]
    """Those that have public settings which reach it, each after its own dependencies."""
    layers: list[Layer]
    own_layers: list[Layer]
    public_layers: list[Layer]
    sources: Sequence[Source] = ()
    artifacts: tuple[str, ...] = ()
    symlink: str = ""
    device_files: tuple[DeviceFile, ...] = ()
    embeddings: tuple[Embedding, ...] = ()
    exposed: Sequence[Unit] = ()
    """What it makes visible to its users."""
    has_stubs: bool = False
    """It is built from stubs, or depends on a target that is."""

    @property
    def type(self) -> str:
        return self.outline.type

    @property
    def label(self) -> str:
        return self.outline.declaration.label

    @property
    def has_cuda_sources(self) -> bool:
        return any(source.settings.language == "cuda" for source in self.sources)

    @property
    def uses_cuda(self) -> bool:
        wanted = self.has_cuda_sources or any(layer.uses_cuda for layer in self.layers)
        return wanted and bool(self.outline.scope.toolchain.toolkit)


def dependencies_first(starts: list[Unit], follow: Mapping[str, str]) -> list[Unit]:
    """Walks from `starts`, along the attribute that `follow` names for a unit's type, or its "" entry.

    Siblings come out in reverse, so that the reversed result has them as written.
    """
    order: list[Unit] = []
    seen: set[Unit] = set()
    pending = [(unit, False) for unit in starts]
    while pending:
        unit, finished = pending.pop()
        if finished:
            order.append(unit)
        elif unit not in seen:
            seen.add(unit)
            pending.append((unit, True))
            if attribute := follow.get(unit.type, follow.get("", "")):
                pending += ((dep, False) for dep in getattr(unit, attribute))
    return order


def absorbed(deps: list[Unit]) -> list[Unit]:
    """The `objects` and `generated` targets whose files become part of a target with these dependencies."""
    found = dependencies_first(deps, {"objects": "deps", "headers": "deps"})
    return [unit for unit in reversed(found) if unit.type in ("objects", "generated")]


class Closure(NamedTuple):
    """What linking against some targets brings onto the line, each before what it needs."""

    libraries: list[Unit]
    static_parts: list[Unit]
    """The archives and objects, whose code and private libraries end up in the result."""

    @staticmethod
    def of(deps: list[Unit]) -> Closure:
        order = dependencies_first(deps, {"": "deps", "shared_library": "public_deps"})[::-1]
        return Closure(
            [unit for unit in order if unit.type in ("static_library", "shared_library")],
            [unit for unit in order if unit.type in ("static_library", "objects")],
        )

    @property
    def shared_libraries(self) -> list[Unit]:
        return [unit for unit in self.libraries if unit.type == "shared_library"]
