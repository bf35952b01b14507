"""Gives the texts that configure writes for a generated target: its `text`, or its `template` once filled in."""

import functools
import itertools
import math
import os
import re
from collections.abc import Mapping

from gencuda.disk.files import read
from gencuda.errors import Document, ManifestError, Position, Text, note, shown_path, suggest
from gencuda.manifest.blocks import Texts
from gencuda.resolve.evaluate.scope import MAX_COMBINATIONS
from gencuda.resolve.settings.merge import last
from gencuda.resolve.targets.outlines import Outline

PLACEHOLDER = re.compile(r"@([A-Za-z_][\w.+-]*)@|\$\{([A-Za-z_][\w.+-]*)\}", re.ASCII)
SWITCH = re.compile(r"#([ \t]*)cmakedefine(01)?([ \t]+)([\w@${}]+)(.*?)(\r?)$", re.ASCII)
_FALSE = re.compile(r"|0|off|no|false|n|ignore|notfound|.*-notfound", re.IGNORECASE)
_COMMAND_KEYS = ("command", "inputs", "always")
_NOT_BESIDE = {
    "template": _COMMAND_KEYS,
    "text": (*_COMMAND_KEYS, "template", "values"),
    "replace": ("values", "command"),
}


def template_path(outline: Outline) -> str:
    """Returns the path of the target's template, or an empty string."""
    keys = {key: position for block in outline.blocks for key, position in block.keys.items()}
    for own, others in _NOT_BESIDE.items():
        for key in (key for key in others if own in keys and key in keys):
            raise ManifestError(
                f"'{key}' cannot stand beside '{own}'", keys[key], notes=[note(f"the {own} is here", keys[own])]
            )
    if not (written := last(block.template for block in outline.blocks)):
        return ""
    paths = outline.scope.globs.files(outline.scope.folder, outline.scope.text(written), "template")
    if paths[1:]:
        raise ManifestError("'template' names one file", written.position, "use a matrix for several")
    return paths[0]


def default_output(template: str) -> str:
    return re.sub(r"\.(in|cmake|cmakein)$|\.in(?=\.\w+$)", "", os.path.basename(template))


def written_texts(outline: Outline) -> list[str]:
    axes = [axis for block in outline.blocks for axis in block.replace]
    if not (path := template_path(outline)):
        given = last(block.text for block in outline.blocks)
        return _with_replacements(outline, outline.scope.text(given).value, axes) if given else []
    outline.scope.toolchain.machine.watcher.file(path)
    text = read(path).decode(errors="surrogateescape")
    if "\0" in text:
        raise ManifestError(f"{shown_path(path)} holds NUL bytes", outline.declaration.position, "save it as UTF-8")
    if axes:
        return _with_replacements(outline, text, axes)
    filler = _Filler(outline, Document(path, text))
    filled = "\n".join(filler.line(line, number) for number, line in enumerate(text.split("\n"), 1))
    for name in filler.given.values():
        if name[0].value not in filler.asked:
            message = f"{os.path.basename(path)} does not use '{name[0].value}'"
            outline.scope.warn(message, name[0].position, suggest(name[0].value, filler.asked - filler.given.keys()))
    return [filled]


def _with_replacements(outline: Outline, text: str, axes: list[Mapping[Text, Texts]]) -> list[str]:
    """The lists of one mapping advance together, and the mappings combine in every way, the last one fastest."""
    choices = []
    for axis in axes:
        if len(lengths := set(map(len, axis.values()))) != 1 or 0 in lengths:
            raise ManifestError(
                "the lists of one mapping under 'replace' must be equally long", outline.declaration.position
            )
        columns = [[(old.value, outline.scope.text(new).value) for new in listed] for old, listed in axis.items()]
        choices.append(list(zip(*columns, strict=True)))
    if math.prod(map(len, choices)) > MAX_COMBINATIONS:
        raise ManifestError(f"'replace' has more than {MAX_COMBINATIONS:,} combinations", outline.declaration.position)
    chosen = (itertools.chain(*rows) for rows in itertools.product(*choices))
    return [functools.reduce(lambda done, pair: done.replace(*pair), pairs, text) for pairs in chosen]


class _Filler:
    def __init__(self, outline: Outline, document: Document) -> None:
        self._scope, self._document = outline.scope, document
        self.given = {name.value: (name, value) for block in outline.blocks for name, value in block.values.items()}
        self.asked: set[str] = set()

    def _value(self, name: str) -> str | None:
        """An option or a check needs no entry in `values`."""
        scope = self._scope
        self.asked.add(name)
        if name in self.given:
            return scope.text(self.given[name][1]).value
        is_known = name in scope.matrix or name in scope.options or scope.here.declaring_check(name)
        return scope.text(Text(f"$({name})")).value if is_known else None

    def _filled(self, text: str, number: int, offset: int) -> str:
        def insert(found: re.Match[str]) -> str:
            value = self._value(found[1] or found[2])
            if value is None and found[1]:  # `${...}` may well be meant for a shell.
                position = Position(self._document, number, offset + found.start() + 1)
                hint = f'add it to the target\'s `values`; for nothing at all, write {found[1]}: ""'
                raise ManifestError(f"'{found[1]}' has no value", position, hint)
            return found[0] if value is None else value

        return PLACEHOLDER.sub(insert, text)

    def _warn_of_other_case(self, name: str, position: Position) -> None:
        known = (*self._scope.options, *self._scope.here.check_names())
        if other := next((other for other in known if other.lower() == name.lower()), None):
            self._scope.warn(f"'{name}' has no value, so it is false", position, f"add {name}: $({other}) to `values`")

    def line(self, line: str, number: int) -> str:
        if not (found := SWITCH.search(line)):
            return self._filled(line, number, 0)
        indent, as_number, space, _, rest, ending = found.groups()
        name = self._filled(found[4], number, found.start(4))
        if (meaning := self._value(name)) is None:
            self._warn_of_other_case(name, Position(self._document, number, found.start(4) + 1))
        is_set = not _FALSE.fullmatch(meaning or "")
        if not is_set and not as_number:
            self.asked.update(first or second for first, second in PLACEHOLDER.findall(rest))
            return f"/* #undef {name} */{ending}"
        value = f" {int(is_set)}" if as_number else ""
        before, after = self._filled(line[: found.start()], number, 0), self._filled(rest, number, found.start(5))
        return f"{before}#{indent}define{space}{name}{value}{after}{ending}"
