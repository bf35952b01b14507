"""gencuda.lock, which pins each fetched repository to a commit."""

import json
from typing import NamedTuple

from gencuda.errors import ManifestError, shown_path
from gencuda.fetch.source import COMMIT

FORMAT = 1


class Pin(NamedTuple):
    git: str
    rev: str
    commit: str


def read_lock(path: str) -> dict[str, Pin]:
    try:
        with open(path, "rb") as file:
            fields = json.load(file)
        if fields["format"] > FORMAT:
            raise ManifestError(f"{shown_path(path)} comes from a newer gencuda", hint="upgrade gencuda")
        pins = {name: Pin(**pin) for name, pin in fields["fetch"].items()}
        if wrong := [name for name, pin in pins.items() if not COMMIT.fullmatch(pin.commit)]:
            raise ValueError(f"'{wrong[0]}' has no full commit")
        return pins
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        hint = "resolve any merge conflict in it, or restore it; without the file, every revision is pinned afresh"
        raise ManifestError(f"{shown_path(path)} is damaged: {error}", hint=hint) from None


def lock_text(pins: dict[str, Pin]) -> str:
    entries = {name: pins[name]._asdict() for name in sorted(pins)}
    return json.dumps({"format": FORMAT, "fetch": entries}, indent=2) + "\n"
