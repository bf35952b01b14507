"""Joins the drafts of two configurations into one manifest, in which what they share stands once."""

from typing import Any

from gencuda.importing.draft.manifest import Keys

_IN_DEBUG = {"profile": "debug"}
_SAME_IN_ALL_PROFILES = ("name", "version", "options", "fetch", "full_paths", "test_defaults", "type", "pipeline")
_MAPPINGS = ("flags", "public", "values")
_UNORDERED = ("defines", "undefines", "data", "host", "cuda", "cxx", "c", "asm", "nasm", "link", "device_link")
"""The comparison with CMake notices where the order of flags did matter."""


def joined(release: Keys, debug: Keys) -> Keys:
    fixed = {key: value for key, value in (debug | release).items() if key in _SAME_IN_ALL_PROFILES}
    common, own, in_debug = _split(*({key: keys[key] for key in keys if key not in fixed} for keys in (release, debug)))
    blocks = [{"unless": _IN_DEBUG} | own] * bool(own) + [{"if": _IN_DEBUG} | in_debug] * bool(in_debug)
    return fixed | common | ({"when": [*common.get("when", ()), *blocks]} if blocks else {})


def joined_targets(release: dict[str, Keys], debug: dict[str, Keys]) -> dict[str, Keys]:
    targets = {}
    for name in release | debug:
        if name in release and name in debug:
            targets[name] = joined(release[name], debug[name])
        else:
            keys, absent = (release[name], "if") if name in release else (debug[name], "unless")
            targets[name] = keys | {"when": [*keys.get("when", ()), {absent: _IN_DEBUG, "enabled": False}]}
    return targets


def _split(release: Keys, debug: Keys) -> tuple[Keys, Keys, Keys]:
    """Returns what both have, and then what each has beyond that."""
    parts: tuple[Keys, Keys, Keys] = ({}, {}, {})
    for key in release | debug:
        if release.get(key) == debug.get(key):
            parts[0][key] = release[key]
        elif key not in release or key not in debug:
            parts[1 if key in release else 2][key] = (release | debug)[key]
        else:
            for part, value in zip(parts, _split_value(key, release[key], debug[key]), strict=True):
                part.update({key: value} if value not in (None, [], {}) else {})
    return parts


def _split_value(key: str, first: Any, second: Any) -> tuple[Any, Any, Any]:
    if key in _MAPPINGS:
        return _split(first, second)
    if key in _UNORDERED and isinstance(first, list):
        both = [item for item in first if item in second]
        return both, [item for item in first if item not in both], [item for item in second if item not in both]
    if key in ("sources", "when") and list(map(_subject, first)) == list(map(_subject, second)):
        return (
            [one if one == other else joined(one, other) for one, other in zip(first, second, strict=True)],
            None,
            None,
        )
    return None, first, second


def _subject(entry: Any) -> Any:
    return (entry.get("files"), entry.get("if")) if isinstance(entry, dict) else entry
