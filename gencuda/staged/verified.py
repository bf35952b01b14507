"""The toolkits on which the slow tests have seen staged and plain builds agree, and what each one allows."""

from typing import NamedTuple

AMPERE, BLACKWELL = ("80", "86", "89"), ("100", "120")
"""Families of arches that have the same instructions."""


class Verified(NamedTuple):
    families: tuple[tuple[str, ...], ...]
    """Given the same text, cicc's PTX for the arches of a family differs only in its `.target` line."""
    splits_ptxas: bool = False
    fingerprints: bool = False
    """They need cicc's `--Ofast-compile`."""

    def family_of(self, arch: str) -> tuple[str, ...]:
        return next((family for family in self.families if arch in family), (arch,))


VERIFIED = {
    **dict.fromkeys(("12.0", "12.1", "12.2", "12.4", "12.6"), Verified((AMPERE,))),
    "12.8": Verified((AMPERE, BLACKWELL), splits_ptxas=True),
    **dict.fromkeys(("12.9", "13.0"), Verified((AMPERE, BLACKWELL), splits_ptxas=True, fingerprints=True)),
    # 13.5 optimises differently for 100 and 120, so the toolkits before it are not trusted with those either.
    **dict.fromkeys(("13.1", "13.2", "13.3"), Verified((AMPERE,), splits_ptxas=True, fingerprints=True)),
    # Their fingerprints miss `if (n < 0) __builtin_unreachable()`.
    **dict.fromkeys(("13.4", "13.5"), Verified((AMPERE,), splits_ptxas=True)),
}
