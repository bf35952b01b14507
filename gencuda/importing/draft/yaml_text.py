"""Writes a draft as YAML: on one line whatever fits there."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gencuda.importing.draft.manifest import Keys

_WIDTH = 120
_ORDER = """
    << if unless name version pipeline full_paths options fetch matrix type enabled output files language sources
    template command inputs outputs values arches ptx rdc lto std c_std visibility include_roots system_include_roots
    defines undefines flags deps packages libs cudart strip public when
""".split()  # noqa: SIM905 (a list would take a line for each word)
_PLAIN = re.compile(r"(?:[\w./+$]|-(?=\S))(?:[\w./+$()*=-]|:(?=[:\w]))*", re.ASCII)
_IN_THE_USERS_ORDER = ("values", "env", "fetch", "files")


@dataclass(frozen=True)
class Alias:
    name: str


def _scalar(value: object) -> str:
    if isinstance(value, Alias) or value == "<<":
        return f"*{value.name}" if isinstance(value, Alias) else "<<"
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


def _flat(value: Any) -> Any:
    return (
        [word for item in value for word in (item if isinstance(item, tuple) else [item])]
        if isinstance(value, list)
        else value
    )


def _flow(value: Any, owner: str = "") -> str:
    if owner == "<<" and len(value) == 1:
        return _scalar(value[0])
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(item, key)}" for key, item in _entries(value, owner)) + "}"
    return f"[{', '.join(map(_flow, _flat(value)))}]" if isinstance(value, list) else _scalar(value)


def key_lines(key: str, value: Any, indent: str = "", anchor: str = "") -> Iterator[str]:
    start = f"{indent}{_scalar(key)}:{anchor and f' &{anchor}'}"
    value = _flat(value)
    if key == "text" and isinstance(value, str) and re.fullmatch(r"[^ \n][ -~\n]*[!-~]\n", value):
        yield from (f"{start} |", *(f"{indent}  {line}" if line else "" for line in value.splitlines()))
    elif len(line := f"{start} {_flow(value, key)}") <= _WIDTH or not isinstance(value, (dict, list)):
        yield line
    elif isinstance(value, dict):
        yield start
        for name, item in _entries(value, key):
            yield from key_lines(name, item, f"{indent}  ")
    elif any(isinstance(item, dict) for item in value):
        yield start
        for item in value:
            if len(line := f"{indent}  - {_flow(item)}") <= _WIDTH or not isinstance(item, dict):
                yield line
            else:
                first, *others = (text for entry in _entries(item) for text in key_lines(*entry, f"{indent}    "))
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


def manifest_lines(top: Keys, shared: Keys, targets: Mapping[str, Keys]) -> list[tuple[str, str]]:
    """Each line, and the target that it belongs to, if any."""
    keys = next(iter(targets.values()))
    if len(targets) == 1 and {"matrix", *top}.isdisjoint(keys):
        (name,) = targets
        return [(line, name) for entry in _entries(top | keys | {"name": name}) for line in key_lines(*entry, "")]
    lines = [(line, "") for entry in _entries(top) for line in key_lines(*entry, "")]
    lines += [("", "")] * bool(shared)
    lines += ((line, "") for name, value in shared.items() for line in key_lines(f"x-{name}", value, "", name))
    lines += [("", ""), ("targets:", "")]
    return lines + [(line, name) for name, keys in targets.items() for line in key_lines(name, keys, "  ")]


def comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text)
