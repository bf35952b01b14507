"""The shapes that a value can have. Each checks a YAML node and turns it into a record."""

import itertools
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from gencuda.errors import ManifestError, Position, Text, suggest
from gencuda.manifest import values
from gencuda.manifest.blocks import Arguments, Quoted, QuotedValue, Texts
from gencuda.manifest.tree import Mapping, Node, Scalar, Sequence, is_empty, missing_space

_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f]")
_KINDS = {Scalar: "a single value", Sequence: "a list", Mapping: "a mapping"}


class Shape:
    def read(self, node: Node, key: str) -> Any:
        raise NotImplementedError


class Key(NamedTuple):
    shape: Shape
    help: str


def _mismatch(node: Node, key: str, expected: str, hint: str = "") -> ManifestError:
    if isinstance(node, Scalar) and re.match(r"[\w-]+:\S", node.text):
        return missing_space(node.position)
    return ManifestError(f"'{key}' takes {expected}, not {_KINDS[type(node)]}", node.position, hint)


class Word(Shape):
    """One line of text."""

    def read(self, node: Node, key: str) -> Text:
        if not isinstance(node, Scalar):
            raise _mismatch(node, key, "text", "quote text that holds ': ' or starts with '[' or '{'")
        text = node.text.rstrip("\n")
        if _CONTROL.search(text):
            raise ManifestError(
                f"a value of '{key}' holds a line break or another control character",
                node.position,
                "in double quotes YAML turns \\n into a line break; single quotes keep it as typed",
            )
        if text and text[0] in _CURLY_QUOTES and not node.quoted:
            raise ManifestError("curly quotes do not quote in YAML", node.position, "use straight quotes: \" or '")
        return (Quoted if node.quoted else Text)(text, node.position)


WORD = Word()


class Code(Shape):
    """Source code, of any number of lines."""

    def read(self, node: Node, key: str) -> Text:
        if not isinstance(node, Scalar):
            raise _mismatch(node, key, "source code", f"write `{key}: |`, and the code on indented lines below it")
        return Text(node.text, node.position)


class Boolean(Word):
    def read(self, node: Node, key: str) -> Text:
        text = super().read(node, key)
        if "$(" not in text.value:
            values.boolean(text)
        return text


class Choice(Word):
    def __init__(self, choices: Collection[str]) -> None:
        self.choices = choices

    def read(self, node: Node, key: str) -> Text:
        text = super().read(node, key)
        if "$(" not in text.value:
            values.choice(text, self.choices, key)
        return text


class ListOf(Shape):
    """A list; one value stands for a list of one."""

    def __init__(self, item: Shape) -> None:
        self.item = item

    def read(self, node: Node, key: str) -> tuple[Any, ...]:
        return tuple(self.item.read(item, key) for item in _items(node))


def _items(node: Node) -> list[Node]:
    """Flattens nested lists, so that an alias of a list can stand in another."""
    if isinstance(node, Sequence):
        return [item for child in node.items for item in _items(child)]
    return [] if is_empty(node) else [node]


WORDS = ListOf(WORD)


def _reject_split_at_comma(node: Node) -> None:
    items = _items(node)
    for index, item in enumerate(items[1:], 1):
        before = item.glued_to if isinstance(item, Scalar) else None
        if before is not None and (before in ("-Wl", "-Wa", "-Wp") or "=" in before):
            glued = itertools.takewhile(lambda later: getattr(later, "glued_to", None) is not None, items[index:])
            parts = [before, *(later.text for later in glued if isinstance(later, Scalar))]
            raise _split_at_comma(",".join(parts), items[index - 1].position)


def _split_at_comma(whole: str, position: Position) -> ManifestError:
    hint = f'quote it as "{whole}", or put a space after the comma if these are separate'
    return ManifestError(f"YAML splits '{whole}' at the comma", position, hint)


class ArgumentList(Shape):
    def read(self, node: Node, key: str) -> Arguments:
        _reject_split_at_comma(node)
        return Arguments(WORDS.read(node, key), lone=isinstance(node, Scalar))


class Defines(Shape):
    """A mapping or a list; either gives texts of the form `NAME[=VALUE]`."""

    def read(self, node: Node, key: str) -> Texts:
        _reject_split_at_comma(node)
        defines: list[Text] = []
        for item in _items(node):
            if isinstance(item, Mapping):
                defines += (self._entry(name, value) for name, value in item.entries.values())
            else:
                defines.append(WORD.read(item, key))
        return tuple(defines)

    def _entry(self, name: Scalar, value: Node) -> Text:
        text = WORD.read(name, "defines")
        if not is_empty(value):
            meaning = WORD.read(value, text.value)
            return (QuotedValue if isinstance(meaning, Quoted) else Text)(
                f"{text.value}={meaning.value}", name.position
            )
        if name.glued_to:
            raise _split_at_comma(f"{name.glued_to},{name.text}", name.position)
        if re.match(r"\w+:", name.text):
            raise missing_space(name.position)
        return text


class MapOf(Shape):
    """A mapping whose names the user chooses."""

    def __init__(self, value: Shape) -> None:
        self.value = value

    def read(self, node: Node, key: str) -> dict[Text, Any]:
        if not isinstance(node, Mapping):
            raise _mismatch(node, key, "a mapping of names")
        for name, value in node.entries.values():
            if is_empty(value) and re.match(r"[\w-]+:", name.text):
                raise missing_space(name.position)
        return {
            WORD.read(name, key): self.value.read(value, name.text)
            for name, value in node.entries.values()
            if not is_empty(value) and not name.text.startswith("x-")
        }


@dataclass(eq=False)
class Fields(Shape):
    """A mapping with fixed keys. `make` gets its position, the keys' positions and the values."""

    keys: dict[str, Key]
    make: Callable[[Position, dict[str, Position], dict[str, Any]], Any]
    hint: Callable[[str, Collection[str]], str] = suggest

    def read(self, node: Node, key: str) -> Any:
        if not isinstance(node, Mapping):
            raise _mismatch(node, key, "a mapping", "its keys are: " + ", ".join(self.keys))
        positions, fields = {}, {}
        for name, value in node.entries.values():
            if name.text.startswith("x-"):
                continue
            if name.text not in self.keys:
                if re.match(r"[\w-]+:", name.text):
                    raise missing_space(name.position)
                raise ManifestError(f"unknown key '{name.text}'", name.position, self.hint(name.text, self.keys))
            if not is_empty(value):
                positions[name.text] = name.position
                fields[name.text] = self.keys[name.text].shape.read(value, name.text)
        return self.make(node.position, positions, fields)


class ShortOrLong(Shape):
    """A single value as the short form of a mapping."""

    def __init__(self, short: Shape, long: Fields, widen: Callable[[Text], Any] = lambda text: text) -> None:
        self.short = short
        self.long = long
        self._widen = widen

    def read(self, node: Node, key: str) -> Any:
        if isinstance(node, Mapping):
            return self.long.read(node, key)
        return self._widen(self.short.read(node, key))
