"""Stand-ins that a configuration records in place of values that may hold a secret."""

import re

from gencuda.actions.traces import digest

CREDENTIAL = "<hidden>"
"""Stands for a password or token. It says nothing of the value, since any other that opens the same door will do."""

_STAND_IN = re.compile(r"<hidden( [0-9a-f]{12})?>")


def bare_address(address: str) -> str:
    """Returns what says where a source is, without a web address's credentials and query or a final `.git`."""
    place = re.sub(r"(?i)(https?://)[^/]*@", r"\1", address).partition("?")[0]
    return place.rstrip("/").removesuffix(".git")


def stand_in(value: str) -> str:
    """Returns a stand-in for part of an address, which changes when that part names another place."""
    return value if _STAND_IN.fullmatch(value) else f"<hidden {digest(bare_address(value))[:12]}>"


def holds_stand_in(value: str | None) -> bool:
    return bool(value and "<hidden" in value and _STAND_IN.search(value))


def recorded_like(value: str, earlier: str | None) -> str:
    """Returns what to record for a variable's new value, which stays hidden if the earlier one was."""
    if not holds_stand_in(earlier):
        return value
    return CREDENTIAL if earlier == CREDENTIAL else stand_in(value)
