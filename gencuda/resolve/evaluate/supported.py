"""`supported_arches`: which of the requested arches some code can use, and under which suffix."""

import functools
import re
from collections.abc import Container, Iterable

from gencuda.device.arch import Arch, DeviceCode, parse_entry, words
from gencuda.errors import ManifestError, Text
from gencuda.manifest.versions import in_range

_COMPARISON = re.compile(r"(>=|<=|!=|>|<)\s*([^\s,;<>!=]+)")
_EVERY_NUMBER = range(20, 200)


class Supported:
    def __init__(self, entries: Iterable[Text]) -> None:
        """An arch is supported if any entry takes it. The comparisons within one entry must all hold."""
        self._numbers: set[int] = set()
        """Of the arches that are taken as they are."""
        self._suffixed: list[Arch] = []
        for entry in entries:
            rest = Text(_COMPARISON.sub("", entry.value), entry.position)
            for arch in (_arch(word) for word in words([rest])):
                if arch.suffix:
                    self._suffixed.append(arch)
                else:
                    self._numbers.add(arch.number)
            if in_this_range := _numbers_in(entry):
                if self._numbers - in_this_range and self._numbers | in_this_range == set(_EVERY_NUMBER):
                    hint = 'for arches between two bounds, write one entry, as in ">=80, <100"'
                    raise ManifestError("these ranges together take every arch", entry.position, hint)
                self._numbers |= in_this_range

    def among(self, requested: DeviceCode, known: Container[Arch]) -> DeviceCode:
        """`known` holds the arches that the toolkit can build."""
        sass = {kept for arch in requested.sass if (kept := self._taken_as(arch, known))}
        # PTX with a suffix serves no newer GPU, so it is of use only where there is no machine code.
        virtual_only = (self._taken_as(arch, known) for arch in requested.ptx if arch not in requested.sass)
        ptx = {*(arch for arch in requested.ptx if arch.number in self._numbers or arch in sass), *virtual_only}
        return DeviceCode(tuple(sorted(sass)), tuple(sorted(filter(None, ptx))))

    def _taken_as(self, arch: Arch, known: Container[Arch]) -> Arch | None:
        suffixes = {own.suffix for own in self._suffixed if own.sass_runs_on(arch.number)}
        if arch.suffix in suffixes or (arch.suffix == "a" and suffixes):  # `a` has all that its family has.
            return arch
        variants = (Arch(arch.number, suffix) for suffix in sorted(suffixes))
        return next(
            (variant for variant in variants if variant in known), arch if arch.number in self._numbers else None
        )


supported = functools.lru_cache(maxsize=64)(Supported)


def _arch(word: Text) -> Arch:
    return parse_entry(word, 'a range such as ">=80"').arch


def _numbers_in(entry: Text) -> set[int]:
    clauses = []
    for comparison, bound in _COMPARISON.findall(entry.value.lower()):
        if (arch := _arch(Text(bound, entry.position))).suffix:
            hint = "list each arch with a suffix by itself, as in [90a, 100a]"
            raise ManifestError(f"a range cannot start or end at {arch}", entry.position, hint)
        clauses.append(f"{comparison}{arch.number}")
    return {number for number in _EVERY_NUMBER if clauses and in_range(str(number), Text(",".join(clauses)))}
