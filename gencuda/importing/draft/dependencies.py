"""Gives each target its `deps`.

A target's properties say what is public, but hold conditions that only CMake can judge. So they are taken as hints, and
its commands decide.
"""

import functools
from collections.abc import Iterator, Sequence

from gencuda.importing.cmake.project import CMakeTarget, entries_of
from gencuda.importing.wanted import Wanted
from gencuda.resolve.targets.cycles import dependencies_first

_LINKED = ("EXECUTABLE", "SHARED_LIBRARY", "MODULE_LIBRARY")


def named_libraries(target: CMakeTarget) -> Iterator[tuple[str, bool, bool]]:
    """Yields each entry that a target links, whether that is public, and whether it is unconditional."""
    passed_on = target.properties["INTERFACE_LINK_LIBRARIES"] if target.type != "EXECUTABLE" else ""
    # A static library's private dependencies stand there too, for the link alone.
    public = entries_of(passed_on.replace("$<LINK_ONLY:", "$<INSTALL_INTERFACE:"))
    for name, is_sure in (entries_of(target.properties["LINK_LIBRARIES"]) | entries_of(passed_on)).items():
        yield name, name in public, is_sure


class Dependencies:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self.all: dict[str, list[str]] = {name: [] for name in wanted.targets}
        self.public: dict[str, list[str]] = {name: [] for name in wanted.targets}
        for name, target in wanted.targets.items():
            for entry, is_public, is_sure in named_libraries(target):
                other = wanted.project.aliases.get(entry, entry)
                if other in wanted.targets and other != name and (is_sure or self._is_built_before(other, target)):
                    self._add(name, other, is_public or target.type == "INTERFACE_LIBRARY")
        for name in wanted.links:
            self._follow_the_link(name)

    def _add(self, name: str, other: str, is_public: bool = False) -> None:
        for listed in (self.all, self.public) if is_public else (self.all,):
            listed[name] += [] if other in listed[name] else [other]

    def _is_built_before(self, other: str, target: CMakeTarget) -> bool:
        before = (entry["id"].partition("::@")[0] for entry in target.described.get("dependencies", ()))
        return other in before or "INTERFACE_LIBRARY" in (self._wanted.targets[other].type, target.type)

    def _follow_the_link(self, name: str) -> None:
        link, owner_of = self._wanted.links[name], self._wanted.project.owner_of
        for owner in (owner_of[path].name for path in link.objects if path in owner_of):
            if owner != name:
                self._add(name, owner)
        on_the_line = list(dict.fromkeys(owner_of[path].name for path in link.libraries if path in owner_of))
        ours = [other for other in self.reached_from(name) if other in on_the_line]
        if set(ours) != set(on_the_line) or self.archives_among(ours) != self.archives_among(on_the_line):
            self.all[name] = [*on_the_line, *(other for other in self.all[name] if other not in on_the_line)]

    def archives_among(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if self._wanted.targets[name].type == "STATIC_LIBRARY"]

    def is_linked(self, name: str) -> bool:
        return self._wanted.targets[name].type in _LINKED

    def reached_from(self, name: str) -> list[str]:
        """Returns the targets that its link takes, in the order of gencuda's link line."""
        reached = dependencies_first(
            self.all[name], lambda dep: (self.public if self.is_linked(dep) else self.all)[dep]
        )
        return reached[::-1]

    def parts_of(self, name: str) -> list[str]:
        """Itself, and the targets whose code and private libraries end up in it."""
        return [name, *(other for other in self.reached_from(name) if not self.is_linked(other))]

    @functools.cached_property
    def seen_by(self) -> dict[str, list[str]]:
        """Maps each target to those that its public settings reach, itself first."""
        users = {name: [name] for name in self.all}
        for name, others in self.all.items():
            for other in dependencies_first(others, self.public.__getitem__):
                users[other] += [name] if name != other else []
        return users
