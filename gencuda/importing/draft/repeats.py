"""Says once what targets have in common: by a matrix if they differ only in their names, and else by anchors."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from gencuda.importing.draft.manifest import Keys
from gencuda.importing.draft.yaml_text import Alias

_FEWEST, _SHORTEST_RUN = 3, 8
_WORTH_AN_ANCHOR = 200
"""In characters saved."""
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


def with_anchors(targets: Mapping[str, Keys]) -> tuple[Keys, dict[str, Keys]]:
    """Returns the parts that targets share, by the names of their anchors, and the targets with aliases to those."""
    shared: Keys = {}
    targets = {name: dict(keys) for name, keys in targets.items()}

    def anchor(wanted: str, value: Any) -> Alias:
        names = (re.sub(r"\W", "_", wanted) + "_" * number for number in range(len(shared) + 1))
        shared[name := next(name for name in names if name not in shared)] = value
        return Alias(name)

    lists = {name: keys for name, keys in targets.items() if len(keys.get("sources", ())) >= _SHORTEST_RUN}
    for name, keys in lists.items():
        alike = [
            other for other in lists.values() if other["sources"][:_SHORTEST_RUN] == keys["sources"][:_SHORTEST_RUN]
        ]
        if alike[1:] and len(keys["sources"]) >= _SHORTEST_RUN:
            columns = zip(*(other["sources"] for other in alike), strict=False)
            run = [
                column[0]
                for column in itertools.takewhile(lambda column: column.count(column[0]) == len(column), columns)
            ]
            alias = anchor(f"{name}_sources", run)
            for other in alike:
                other["sources"] = [alias, *other["sources"][len(run) :]]
    while family := _most_repeated(targets):
        common, names = family
        alias = anchor(f"like_{names[0]}", common)
        for name in names:
            own = {key: value for key, value in targets[name].items() if key not in common}
            targets[name] = own | {"<<": [*own.get("<<", ()), alias]}
    return shared, targets


def _most_repeated(targets: Mapping[str, Keys]) -> tuple[Keys, list[str]] | None:
    """Returns the keys whose sharing saves the most text, and the targets that have them."""
    users: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, keys in targets.items():
        for key in keys.keys() - {"<<", "matrix", "sources", "type"}:
            users[key, repr(keys[key])].append(name)
    sets = {entry: set(names) for entry, names in users.items() if len(names) >= _FEWEST}
    best, found = _WORTH_AN_ANCHOR, None
    for names in dict.fromkeys(tuple(users[entry]) for entry in sorted(sets)):
        entries = sorted(entry for entry, having in sets.items() if having.issuperset(names))
        saved = (len(names) - 1) * sum(len(key + text) for key, text in entries) - len(names) * (len(names[0]) + 12)
        if saved > best:
            best, found = saved, ({key: targets[names[0]][key] for key, _ in entries}, list(names))
    return found
