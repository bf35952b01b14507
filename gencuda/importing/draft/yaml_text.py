"""Writes a draft as YAML: on one line whatever fits there."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from gencuda.importing.draft.manifest import Keys

_WIDTH = 120
_ORDER = (
    *("if", "name", "version", "pipeline", "options", "fetch", "matrix", "type", "enabled", "output", "files"),
    *("language", "sources", "template", "command", "inputs", "outputs", "values", "arches", "ptx", "rdc", "lto"),
    *("std", "c_std", "visibility", "include_roots", "system_include_roots", "defines", "undefines", "flags"),
    *("deps", "packages", "libs", "cudart", "strip", "public", "when", "profiles"),
)
_PLAIN = re.compile(r"(?:[\w./+$]|-(?=\S))(?:[\w./+$()*=-]|:(?=[:\w]))*", re.ASCII)
_IN_THE_USERS_ORDER = ("values", "env", "fetch")


def _scalar(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    if _PLAIN.fullmatch(text) and text.lower() != "null":
        return text
    if '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _entries(keys: Mapping[str, Any], owner: str = "") -> list[tuple[str, Any]]:
    if owner in _IN_THE_USERS_ORDER:
        return list(keys.items())
    return sorted(keys.items(), key=lambda entry: _ORDER.index(entry[0]) if entry[0] in _ORDER else len(_ORDER))


def _flow(value: Any, owner: str = "") -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(item, key)}" for key, item in _entries(value, owner)) + "}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else _scalar(value)


def _lines(key: str, value: Any, indent: str) -> Iterator[str]:
    start = f"{indent}{_scalar(key)}:"
    if len(line := f"{start} {_flow(value, key)}") <= _WIDTH or not isinstance(value, (dict, list)):
        yield line
    elif isinstance(value, dict):
        yield start
        for name, item in _entries(value, key):
            yield from _lines(name, item, f"{indent}  ")
    elif any(isinstance(item, dict) for item in value):
        yield start
        for item in value:
            if len(line := f"{indent}  - {_flow(item)}") <= _WIDTH or not isinstance(item, dict):
                yield line
            else:
                first, *others = (text for entry in _entries(item) for text in _lines(*entry, f"{indent}    "))
                yield from (f"{indent}  - {first.lstrip()}", *others)
    else:
        line = f"{start} [{_scalar(value[0])}"
        for word in map(_scalar, value[1:]):
            if len(line) + len(word) + 3 > _WIDTH:
                yield f"{line},"
                line = f"{indent}  {word}"
            else:
                line += f", {word}"
        yield f"{line}]"


def manifest_lines(top: Keys, targets: Mapping[str, Keys]) -> list[tuple[str, str]]:
    """Each line, and the target that it belongs to, if any."""
    keys = next(iter(targets.values()))
    if len(targets) == 1 and {"matrix", *top}.isdisjoint(keys):
        (name,) = targets
        return [(line, name) for entry in _entries(top | keys | {"name": name}) for line in _lines(*entry, "")]
    lines = [(line, "") for entry in _entries(top) for line in _lines(*entry, "")]
    lines += [("", ""), ("targets:", "")]
    return lines + [(line, name) for name, keys in targets.items() for line in _lines(name, keys, "  ")]


def comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text)
