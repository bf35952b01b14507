"""Walks over a target's dependencies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gencuda.manifest.kinds import Makes
from gencuda.resolve.resolved import Target
from gencuda.resolve.settings.merge import unique
from gencuda.resolve.targets.cycles import dependencies_first


def visible_through(deps: Sequence[Target]) -> tuple[Target, ...]:
    """Leaving out those with nothing to pass on keeps a long chain of public dependencies linear."""
    reached = (target for dep in reversed(deps) for target in (*dep.passed_on, dep))
    return tuple(unique(target for target in reached if target.has_public_settings))


def absorbed_objects(deps: Sequence[Target]) -> list[Target]:
    """The targets whose objects become part of a target with these dependencies."""
    found = dependencies_first(deps, lambda dep: dep.deps if dep.kind.makes in (Makes.OBJECTS, Makes.NOTHING) else ())
    return [target for target in reversed(found) if target.kind.makes is Makes.OBJECTS]


def whole_archives(deps: Sequence[Target]) -> list[Target]:
    """Returns the archives to link whole. Those in a shared library are left out, since they register only once."""
    found = dependencies_first(deps, lambda dep: () if dep.kind.is_linked else dep.deps)
    return [target for target in reversed(found) if target.is_whole_archive]


class Closure(NamedTuple):
    """What linking against some targets brings onto the line, each before what it needs."""

    libraries: list[Target]
    static_parts: list[Target]
    """The archives and objects, whose code and private libraries end up in the result."""

    @staticmethod
    def of(deps: Sequence[Target]) -> Closure:
        order = dependencies_first(deps, lambda dep: dep.public_deps if dep.kind.is_linked else dep.deps)[::-1]
        return Closure(
            [target for target in order if target.kind.is_library],
            [target for target in order if target.kind.makes in (Makes.ARCHIVE, Makes.OBJECTS)],
        )

    @property
    def shared_libraries(self) -> list[Target]:
        return [target for target in self.libraries if target.kind.is_linked]
