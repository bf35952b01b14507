"""Parses YAML into nodes that keep their positions and their text as typed."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import yaml

from gencuda.errors import Document, ManifestError, Position, note
from gencuda.manifest.document import SAVE_AS_UTF_8, position_at

MAX_DEPTH = 64
MAX_NODES = 1_000_000

_FEW_BRACKETS = 1000
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_NO_BREAK_SPACE = re.compile("^ *(?:-|[a-z_0-9]+:)? ?\u00a0", re.MULTILINE)


class Scalar(NamedTuple):
    text: str
    position: Position
    quoted: bool = False
    glued_to: str | None = None
    """The scalar before this one, if only a comma stands between them."""


class Sequence(NamedTuple):
    items: list[Node]
    position: Position


class Mapping(NamedTuple):
    entries: dict[str, tuple[Scalar, Node]]
    position: Position


Node = Scalar | Sequence | Mapping


_Subtree = tuple[Node, int, int]
"""A node, and its size and height with aliases expanded."""


def is_empty(node: Node) -> bool:
    return isinstance(node, Scalar) and not node.text and not node.quoted


def parse(document: Document) -> Node:
    if found := _UNPRINTABLE.search(document.text):
        position = position_at(document, found.start())
        hint = SAVE_AS_UTF_8 if found[0] == "\0" else "remove it"  # Text in UTF-32, say, is full of NUL bytes.
        raise ManifestError(f"control character U+{ord(found[0]):04X} in the manifest", position, hint)
    if "\u00a0" in document.text and (found := _NO_BREAK_SPACE.search(document.text)):
        message = "a no-break space stands where YAML needs a plain one"
        raise ManifestError(message, position_at(document, found.end() - 1), "type the spaces on this line again")
    try:
        if len(document.text) > MAX_NODES:
            _count_nodes(document)
        return _Composer(document).compose()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(document, error) from None


def _count_nodes(document: Document) -> None:
    """Refuses a huge manifest many times sooner than composing it would, by letting libyaml count alone."""
    count_events = getattr(_Loader(document.text), "raw_parse", None)
    # Some versions of libyaml take quadratic time over deep brackets, at which the composer stops early.
    brackets = document.text.count("[") + document.text.count("{")
    if count_events and brackets <= _FEW_BRACKETS and count_events() > MAX_NODES:
        raise _too_much(0, Position(document, 1, 1))


def _too_much(depth: int, position: Position) -> ManifestError:
    if depth > MAX_DEPTH:
        return ManifestError(f"the manifest is nested more than {MAX_DEPTH} levels deep", position)
    return ManifestError("the manifest expands to more than a million nodes", position)


class _Composer:
    """Builds nodes from parser events. PyYAML's own composer has no limits, and keeps duplicate keys."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._next: Any = _Loader(document.text).get_event
        self._anchors: dict[str, _Subtree | None] = {}
        self._count = 0
        self._last_plain: tuple[int, int, str] = (-1, -1, "")

    def compose(self) -> Node:
        root: Node = Scalar("", Position(self._document, 1, 1))
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                node = self._subtree(event, 1)[0]
                if is_empty(root):
                    root = node
                elif not is_empty(node):
                    raise ManifestError("a manifest is one YAML document", node.position, "remove the '---' above")
        return root

    def _subtree(self, event: Any, depth: int) -> _Subtree:
        position = Position(self._document, event.start_mark.line + 1, event.start_mark.column + 1)
        if isinstance(event, yaml.AliasEvent):
            _, size, height = subtree = self._alias(event.anchor or "", position)
            self._admit(size, depth + height - 1, position)
            return subtree
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise ManifestError("YAML tags are not allowed", position, "quote text that starts with '!'")
        self._admit(1, depth, position)
        if event.anchor:
            self._anchors[event.anchor] = None
        if isinstance(event, yaml.ScalarEvent):
            subtree = (self._scalar(event, position), 1, 1)
        else:
            subtree = self._collection(event, position, depth)
        if event.anchor:
            self._anchors[event.anchor] = subtree
        return subtree

    def _admit(self, nodes: int, depth: int, position: Position) -> None:
        self._count += nodes
        if depth > MAX_DEPTH or self._count > MAX_NODES:
            raise _too_much(depth, position)

    def _alias(self, name: str, position: Position) -> _Subtree:
        if name not in self._anchors:
            raise ManifestError(f"unknown anchor '{name}'", position, "quote a pattern that starts with '*'")
        subtree = self._anchors[name]
        if subtree is None:
            raise ManifestError(f"alias '{name}' stands inside its own anchor", position)
        return subtree

    def _scalar(self, event: Any, position: Position) -> Scalar:
        line, column, previous = self._last_plain
        glued = (line, column + 2) == (position.line - 1, position.column)
        if not event.style:
            self._last_plain = (event.end_mark.line, event.end_mark.column, event.value)
        return Scalar(event.value, position, bool(event.style), previous if glued else None)

    def _collection(self, start: Any, position: Position, depth: int) -> _Subtree:
        children: list[Node] = []
        size, height = 1, 0
        while not isinstance(event := self._next(), yaml.CollectionEndEvent):
            node, own_size, own_height = self._subtree(event, depth + 1)
            children.append(node)
            size += own_size
            height = max(height, own_height)
        if isinstance(start, yaml.SequenceStartEvent):
            return Sequence(children, position), size, height + 1
        return _mapping(children, position), size, height + 1


def _mapping(children: list[Node], position: Position) -> Mapping:
    merged: dict[str, tuple[Scalar, Node]] = {}
    own: dict[str, tuple[Scalar, Node]] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Scalar):
            raise ManifestError("a key must be text", key.position, "quote text that starts with '{' or '['")
        if key.text == "<<" and not key.quoted:
            for source in value.items if isinstance(value, Sequence) else [value]:
                if not isinstance(source, Mapping):
                    raise ManifestError("'<<' merges mappings only", source.position)
                merged.update({name: entry for name, entry in source.entries.items() if name not in merged})
        elif key.text in own:
            first = note("it was first given here", own[key.text][0].position)
            raise ManifestError(f"duplicate key '{key.text}'", key.position, "merge the two", [first])
        else:
            own[key.text] = (key, value)
    return Mapping(merged | own, position)


def _syntax_error(document: Document, error: yaml.MarkedYAMLError) -> ManifestError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    lines = [*document.text.split("\n"), "", ""]
    position = Position(document, marks[0].line + 1, marks[0].column + 1)
    message = f"invalid YAML: {error.problem}" + (f" ({error.context})" if error.context else "")
    if re.match(r" *\t", lines[marks[0].line]):
        return ManifestError("a tab is used for indentation", position, "YAML indents with spaces only")
    if lines[marks[0].line].lstrip().startswith("```"):
        return ManifestError("a Markdown fence is not YAML", position, "remove the lines that start with ```")
    if "nesting depth" in message:  # libyaml looks ahead, and may meet its own limit first.
        return _too_much(MAX_DEPTH + 1, position)
    if "alias" in message:
        return ManifestError(message, position, "quote a pattern that starts with '*', as in [\"*.cu\"]")
    for number in (marks[-1].line, marks[0].line, marks[0].line - 1):
        if number >= 0 and (found := re.match(r"\s*(?:- )?[\w-]+:(?=[^\s:])", lines[number])):
            return missing_space(Position(document, number + 1, found.end()))
    return ManifestError(
        message, position, "check the indentation, and quote text that holds : # , [ ] { } * & ! % @ >"
    )


def missing_space(position: Position) -> ManifestError:
    return ManifestError("a space is missing after the colon", position, "YAML needs 'key: value'")
