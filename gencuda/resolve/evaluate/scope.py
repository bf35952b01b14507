"""One place in a manifest: the choices and tools that hold there, and what `$(name)` expands to.

Every step of resolving reaches the toolchain, the files and the user through a scope.
"""

from __future__ import annotations

import itertools
import math
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gencuda.device.arch import DeviceCode
from gencuda.errors import ManifestError, Notice, Position, Report, Text, suggest
from gencuda.fetch.fetches import Fetches
from gencuda.manifest import values
from gencuda.manifest.blocks import Arguments, PackageRequest, Texts
from gencuda.packages.provider import Missing, Package, Query
from gencuda.resolve.evaluate.facts import Facts
from gencuda.resolve.evaluate.globs import Globs
from gencuda.resolve.evaluate.lineage import Subproject
from gencuda.resolve.evaluate.options import Setting, check_variable_name
from gencuda.toolchain.hidden import holds_stand_in
from gencuda.toolchain.toolchain import Toolchain

MAX_COMBINATIONS = 10_000

REFERENCE = re.compile(r"\$\$\(|\$\(([^()]*)(\)?)")
_NO_COMMANDS = "a manifest runs no commands: use `packages`, an option, or $(env.NAME)"
PATH_NAMES = re.compile(r"dir|root|python|out|out_dir|target\..*|fetch\.[^.]*")


class Scope(NamedTuple):
    """What it takes to give a written value its meaning."""

    root: str
    folder: str
    options: Mapping[str, Setting]
    profile: str
    known_profiles: frozenset[str]
    """Empty until every manifest is loaded."""
    sanitize: str | None
    pools: Mapping[str, int]
    toolchain: Toolchain
    globs: Globs
    find_package: Callable[[Toolchain, Query], Package | Missing]
    passes_check: Callable[[Scope, str], bool]
    subprojects: Mapping[str, Subproject]
    """Those loaded so far, by folder."""
    fetches: Fetches
    facts: Facts
    report: Report
    matrix: Mapping[str, str]
    packages_asked: dict[str, tuple[Scope, PackageRequest]]
    """By name, how each package was last asked for, which the `package` condition honours.

    It fills as a target's blocks are read, from its topmost manifest down.
    """
    device_code: Callable[[], DeviceCode] | None = None
    """None while the project's own arches are being decided."""
    built_paths: Callable[[Text], str | None] | None = None
    """Answers `out`, `out_dir` and `target.LABEL`, where they may be used."""
    copies: int = 1
    """How many scopes the matrices around this one make."""
    is_for_python: bool = False
    """Whether the project is built by the backend or `load`, or has an extension or uses torch."""
    wheel: str = ""
    editable: bool = False
    """Both are as in the request."""
    in_address: bool = False
    """Whether the text is a fetched source's address, whose variables are not recorded."""
    allows_hidden: bool = False
    """Whether a stand-in will do for a value that was not recorded."""

    def at(self, folder: str) -> Scope:
        return self._replace(folder=folder, packages_asked={})

    @property
    def here(self) -> Subproject:
        return self.subprojects[self.folder]

    @property
    def source_folders(self) -> list[str]:
        """Returns the project's folder, and those of the sources that it has fetched so far."""
        return [self.root, *(fetched.folder for fetched in self.fetches.used.values())]

    def warn(self, message: str, position: Position | None, hint: str = "") -> None:
        self.report(Notice("warning", message, position, hint))

    def text(self, text: Text) -> Text:
        if "$(" not in text.value:
            return text
        return Text(REFERENCE.sub(lambda found: self._value(found, text), text.value), text.position)

    def texts(self, texts: Texts) -> Texts:
        """Leaves out an item that a variable made empty."""
        return tuple(item for text in texts if (item := self.text(text)).value or not text.value)

    def boolean(self, text: Text | None, default: bool = False) -> bool:
        return values.boolean(self.text(text)) if text else default

    def arguments(self, arguments: Arguments) -> Texts:
        if not arguments.lone:
            return self.texts(arguments.items)
        (line,) = arguments.items
        # Paths are inserted after the split, so that a space in one does not split it.
        paths: list[str] = []

        def insert(found: re.Match[str]) -> str:
            value = self._value(found, line)
            if not PATH_NAMES.fullmatch(found[1] or ""):
                return value
            paths.append(value)
            return "\0"

        try:
            words = shlex.split(REFERENCE.sub(insert, line.value))
        except ValueError as error:
            raise ManifestError(f"cannot split this into arguments: {str(error).lower()}", line.position) from None
        return tuple(Text(re.sub("\0", lambda _: paths.pop(0), word), line.position) for word in words)

    def path(self, text: Text) -> Text:
        return Text(self.globs.path(self.folder, self.text(text).value), text.position)

    def combinations(self, matrix: Mapping[Text, Texts]) -> list[Scope]:
        """One scope for each combination of a matrix's values."""
        axes = {}
        for key, items in matrix.items():
            check_variable_name(key, "a matrix key")
            if key.value in self.options or key.value in self.matrix:
                raise ManifestError(f"matrix key '{key.value}' is already an option or matrix key", key.position)
            axes[key.value] = list(dict.fromkeys(item.value for item in self.texts(items)))
            if not axes[key.value]:
                raise ManifestError(f"matrix key '{key.value}' has no values", key.position)
            if math.prod(map(len, axes.values())) > MAX_COMBINATIONS:
                raise ManifestError(f"the matrix has more than {MAX_COMBINATIONS:,} combinations", key.position)
        copies = self.copies * math.prod(map(len, axes.values()))
        if copies > MAX_COMBINATIONS:
            message = f"with its target's matrix, this one has more than {MAX_COMBINATIONS:,} combinations"
            raise ManifestError(message, next(iter(matrix)).position)
        return [
            self._replace(copies=copies, matrix={**self.matrix, **dict(zip(axes, chosen, strict=True))})
            for chosen in itertools.product(*axes.values())
        ]

    def _value(self, found: re.Match[str], text: Text) -> str:
        name = found[1]
        if name is None:
            return "$("
        if not found[2]:
            raise ManifestError("'$(' is never closed", text.position, "write $$( for a literal $(")
        value = self._look_up(Text(name, text.position))
        if re.search("[\n\r\0]", value):
            raise ManifestError(f"the value of $({name}) holds a line break", text.position)
        if holds_stand_in(value) and not self.allows_hidden:
            message = f"$({name}) is part of a fetched source's address, so its value was not recorded"
            raise ManifestError(message, text.position, "give it again, to `gencuda build`")
        return value

    def _look_up(self, name: Text) -> str:
        if name.value in self.matrix:
            return self.matrix[name.value]
        if name.value in self.options:
            return self.options[name.value].value
        if self.here.declaring_check(name.value):
            return str(int(self.passes_check(self, name.value)))
        fact = self.facts.value(name, self.here, self.toolchain, lambda at, text: self.at(at.folder).text(text).value)
        if fact is not None:
            return fact
        if name.value.startswith("env."):
            variable, has_default, default = name.value[4:].partition(":-")
            value = self.toolchain.machine.getenv(variable, in_address=self.in_address) if variable else None
            if value is None and not has_default:
                hint = f"set it and configure again, or give a default: $(env.{variable}:-value)"
                raise ManifestError(f"environment variable {variable} is not set", name.position, hint)
            return value or default
        built_in = {"profile": self.profile, "dir": self.folder, "root": self.here.top, "python": sys.executable}
        if value := built_in.get(name.value) or (self.built_paths and self.built_paths(name)):
            return value
        if PATH_NAMES.fullmatch(name.value):
            hint = (
                "$(out) and $(out_dir) belong to a command or a test; $(target.LABEL) to those, to data and to sources"
            )
            raise ManifestError(f"$({name.value}) cannot be used here", name.position, hint)
        known = [*self.matrix, *self.options, *self.here.check_names(), *built_in, "version"]
        hint = suggest(name.value, known)
        has_close_name = hint.removeprefix("did you mean ").isupper()
        if function := re.match(r"(shell|wildcard|pkg-config)\s", name.value):
            hint = "write the glob by itself" if function[1] == "wildcard" else _NO_COMMANDS
        elif name.value.isupper() and name.value.lower() not in known and not has_close_name:
            hint = f"write $(env.{name.value}) for the environment variable, or declare it under `options`"
        raise ManifestError(f"unknown name '{name.value}' in $(...)", name.position, hint)
