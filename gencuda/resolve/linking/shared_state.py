"""Warns where libraries hold the same code, and would share its static variables when loaded together."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gencuda.errors import Notice, shown_path
from gencuda.manifest.kinds import Makes
from gencuda.resolve.resolved import Source, Target
from gencuda.resolve.settings.merge import last, merged_flags, unique
from gencuda.resolve.targets.cycles import strongly_connected
from gencuda.toolchain.interface import Compile

_NAMES_IN_A_MESSAGE = 4


class SharedState:
    """A `library` here is a shared library or a module. Its `parts` are itself, its archives and its objects."""

    def __init__(self) -> None:
        self._libraries_of: dict[Target, list[Target]] = defaultdict(list)

    def add(self, library: Target, parts: Sequence[Target]) -> None:
        link_flags = " ".join(flag.value for flag in merged_flags(library.layers, "link"))
        if "-version-script" in link_flags:
            return  # Its author has chosen what it exports.
        hides_archives = re.search(r"-exclude-libs[=, ]ALL\b", link_flags)
        for part in parts:
            if not (hides_archives and part.kind.makes is Makes.ARCHIVE):
                self._libraries_of[part].append(library)

    def warnings(self) -> Iterator[Notice]:
        """One for each set of libraries that common sources tie together."""
        ties: dict[Target, list[Target]] = defaultdict(list)
        examples: dict[Target, Source] = {}
        for holders in self._common_sources():
            first = holders[0][0]
            for part, source in holders:
                examples.setdefault(part, source)
                ties[first].append(part)
                ties[part].append(first)
        for part in examples:
            for library in self._libraries_of[part]:
                ties[library].append(part)
                ties[part].append(library)
        place = {part: index for index, part in enumerate(examples)}
        for tied in strongly_connected(examples, ties.__getitem__):
            parts = sorted(place.keys() & tied, key=place.__getitem__)
            yield self._warning(parts, examples[parts[0]])

    def _common_sources(self) -> Iterator[list[tuple[Target, Source]]]:
        """Yields, for each source whose symbols two libraries export, the parts that compile it."""
        is_exposed = functools.cache(_is_exposed)
        by_source: dict[tuple[str, ...], list[tuple[Target, Source]]] = defaultdict(list)
        for part in self._libraries_of:
            for source in part.sources:
                if is_exposed(source.settings):
                    by_source[source.path, part.spec.os, part.spec.cpu].append((part, source))
        # C has no unique symbols, so modules, which are loaded apart, keep their own.
        in_shared_library = {
            part for part, found in self._libraries_of.items() if any(item.kind.is_shared_library for item in found)
        }
        for holders in by_source.values():
            libraries = {library for part, _ in holders for library in self._libraries_of[part][:2]}
            can_clash = any(source.settings.language != "c" or part in in_shared_library for part, source in holders)
            if len(libraries) > 1 and can_clash:
                yield holders

    def _warning(self, parts: list[Target], example: Source) -> Notice:
        libraries = unique(f"'{library.label}'" for part in parts for library in self._libraries_of[part])
        if len(libraries) > _NAMES_IN_A_MESSAGE:
            libraries[_NAMES_IN_A_MESSAGE - 1 :] = [f"{len(libraries) - _NAMES_IN_A_MESSAGE + 1} more"]
        message = (
            f"{_and(libraries)} hold the same code, such as {shown_path(example.path)}, "
            "and would share its static variables in one process"
        )
        # The targets of a matrix are written once.
        written: dict[object, list[Target]] = defaultdict(list)
        for part in parts:
            written[part.position].append(part)
        places = [
            f"'{same[0].label}' (all its matrix)" if same[1:] else f"'{same[0].label}'" for same in written.values()
        ]
        hint = f"set `visibility: hidden` on {_and(places)}"
        if any(map(_overrides_visibility, parts)):
            hint += ", remove any `visibility: default` or -fvisibility=default that applies to their sources"
        hint += ', and mark what must be exported with __attribute__((visibility("default")))'
        return Notice("warning", message, parts[0].position, hint)


def _and(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]


def _host_flags(settings: Compile) -> str:
    """Joins all flags into one text, since nvcc takes the host's in several spellings of -Xcompiler."""
    return " ".join(flag.value for flags in settings.flags.values() for flag in flags)


def hides_symbols(settings: Compile) -> bool:
    return last(re.findall(r"-fvisibility=(\w+)", _host_flags(settings))) in ("hidden", "internal")


def _is_exposed(settings: Compile) -> bool:
    if settings.language not in ("cuda", "cxx", "c") or hides_symbols(settings):
        return False
    return last(re.findall(r"-f(?:no-)?gnu-unique", _host_flags(settings))) != "-fno-gnu-unique"


def _overrides_visibility(part: Target) -> bool:
    """Whether something would win over the target's own `visibility: hidden`, or does already."""
    is_set = last(layer.visibility for layer in part.layers)
    compiles = unique(source.settings for source in part.sources)
    return bool(is_set) or any("-fvisibility=" in _host_flags(settings) for settings in compiles)
