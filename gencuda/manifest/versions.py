"""Version numbers, and ranges of them such as `>=12.8, <13`."""

import re

from gencuda.errors import ManifestError, Text

_CLAUSE = re.compile(r"\s*(>=|<=|==|!=|>|<|=)?\s*([0-9]{1,9}(?:\.[0-9]{1,9})*)\s*,?")


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"[0-9]+", version))


def in_range(version: str, wanted: Text) -> bool:
    """Compares only as many parts as a clause has, so `13` matches 13.0.88."""
    if not wanted.value.strip() or _CLAUSE.sub("", wanted.value):
        raise ManifestError(f"'{wanted.value}' is not a version range", wanted.position, 'write it as ">=12.8, <14"')
    for comparison, bound in _CLAUSE.findall(wanted.value):
        limit = numbers(bound)
        actual = (numbers(version) + (0,) * len(limit))[: len(limit)]
        relation = "<" if actual < limit else ">" if actual > limit else "="
        if relation not in ("<>" if comparison == "!=" else comparison or "="):
            return False
    return True
