"""Writes programs that differ only in their name as one target with a matrix."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from gencuda.importing.draft.manifest import Keys

_FEWEST = 3
_NAME = "\0"
_ALIKE_IN_ALL = ("deps", "libs", "packages", "flags", "defines", "undefines", "when", "enabled")


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: item if key in _ALIKE_IN_ALL else _replaced(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, old, new) for item in value]
    return value.replace(old, new) if isinstance(value, str) and "$(" not in value else value


def with_matrices(targets: Mapping[str, Keys]) -> dict[str, Keys]:
    alike: dict[str, list[str]] = defaultdict(list)
    for name, keys in targets.items():
        shape = name if "type" in keys or keys.get("enabled") is False else repr(_replaced(keys, name, _NAME))
        alike[shape].append(name)
    folded: dict[str, Keys] = {}
    count = 0
    for names in alike.values():
        if len(names) < _FEWEST:
            folded |= {name: targets[name] for name in names}
        else:
            count += 1
            key = "program" if count == 1 else f"program{count}"
            folded[f"$({key})"] = {"matrix": {key: names}} | _replaced(targets[names[0]], names[0], f"$({key})")
    return folded
