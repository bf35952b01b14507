"""Options: one namespace for the whole monorepo, set with -D."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gencuda.errors import ManifestError, Text, UsageError, note, suggest
from gencuda.manifest import values
from gencuda.manifest.blocks import Option

BUILT_IN_CONDITIONS = ("profile", "os", "cpu", "sanitize", "language", "arch", "package", "cuda")
BUILT_IN_NAMES = frozenset({*BUILT_IN_CONDITIONS, "dir", "root", "python", "env", "out", "out_dir", "target"})

_DIGITS = ("0", "1")
_WITH_FALLBACK = re.compile(r"\$\([^()]*?:-([^()]*)\)")


def check_variable_name(name: Text, what: str) -> None:
    if name.value in BUILT_IN_NAMES:
        raise ManifestError(f"'{name.value}' is a built-in name, so it cannot be {what}", name.position)
    if not re.fullmatch(r"[^\W\d][\w-]*", name.value):
        raise ManifestError(f"'{name.value}' cannot be {what}", name.position, "use letters, digits, '_' and '-'")


class Setting(NamedTuple):
    name: Text
    option: Option
    depth: int
    value: str


class Options:
    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given
        self.settings: dict[str, Setting] = {}

    def declare(self, name: Text, option: Option, default: Text, depth: int) -> None:
        """Declarations come nearest the root first, and the first one counts. `default` is the option's, expanded."""
        check_variable_name(name, "an option")
        # The manifest decides what kind of option this is, so a fallback counts for more than the variable's value.
        found = _WITH_FALLBACK.fullmatch(option.default.value)
        typical = Text((found[1] or "0") if found else default.value, default.position)
        is_word = typical.value.lower() in values.BOOLEANS and typical.value not in _DIGITS
        if all(choice.value.lower() in values.BOOLEANS for choice in option.choices) and is_word:
            option = option._replace(choices=(), is_boolean=True)
        option = option._replace(default=typical)
        value = normalised(option, default, name.value)
        if name.value in self._given:
            try:
                value = normalised(option, Text(self._given[name.value]), name.value)
            except ManifestError as error:
                if name.value not in self.settings:
                    raise UsageError(f"-D {name.value}: {error.args[0]}", hint=error.notices[0].hint) from None
        first = self.settings.setdefault(name.value, Setting(name, option, depth, value))
        if option.is_boolean and first.value not in _DIGITS:
            raise ManifestError(
                f"option '{name.value}' is on or off here, but another manifest makes it the text '{first.value}'",
                name.position,
                "declare it alike in both, or rename one",
                [note("the other is here", first.name.position)],
            )
        if first.depth == depth and first.value != value and name.value not in self._given:
            raise ManifestError(
                f"option '{name.value}' has two defaults, equally near the root",
                name.position,
                "declare it in a manifest above both",
                [note("the other is here", first.name.position)],
            )

    def check_all_known(self) -> None:
        for name in self._given:
            if name not in self.settings:
                hint = suggest(name, self.settings) or "-D sets an entry of `options`; macros go under `defines`"
                raise UsageError(f"-D names an unknown option '{name}'", hint=hint)


def normalised(option: Option, text: Text, name: str) -> str:
    """Returns the value as `$(name)` inserts it. On and off become 1 and 0, which `#if` understands.

    An option whose default is 0 or 1 may be a switch or a number, so it takes both.
    """
    if option.choices:
        return values.choice(text, [choice.value for choice in option.choices], name)
    meaning = values.BOOLEANS.get(text.value.lower())
    if meaning is None and option.is_boolean:
        hint = f"'{name}' is an on/off option; for one that holds words, list them under `choices`"
        raise ManifestError(f"expected true or false, not '{text.value}'", text.position, hint)
    if meaning is not None and (option.is_boolean or option.default.value in _DIGITS):
        return str(int(meaning))
    return text.value
