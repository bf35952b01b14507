"""Decides which of a project's files may leave the machine: in an sdist, in a wheel, or by `gencuda install`.

Each file is judged together with its *named path*: the folder in which it was found, as the user named that, or the
file itself if the user asked for files of its kind. What is named is wanted even if git ignores it. Below that, an
ignored file stays behind, and so does one that a link brings in from outside the project.
"""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from gencuda.disk.files import read
from gencuda.disk.layout import is_within
from gencuda.errors import ManifestError, Notice, Report, Text, shown_path
from gencuda.fetch.git import run_git
from gencuda.manifest.document import folders_above
from gencuda.resolve.delivery import Installation
from gencuda.resolve.evaluate.scope import Scope

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    _Rules = list[tuple[str, GitIgnoreSpec]]
    """Each ignore file's folder and patterns, from the lowest precedence to the highest."""

_FILES_SHOWN = 5


class Shipping:
    def __init__(self, project: str) -> None:
        self._project = os.path.realpath(project)
        # An unpacked sdist was screened when it was made, and a checkout around it has no say.
        self._is_sdist = os.path.isfile(f"{project}/PKG-INFO") and not os.path.exists(f"{project}/.git")
        self._checkout = "" if self._is_sdist else _checkout_of(self._project)
        tracked = self._listed("--recurse-submodules") or set()
        knows_project = any(is_within(path, self._project) for path in tracked)
        is_its_own = self._checkout == self._project
        self._new = self._listed("--others", "--exclude-standard") if knows_project or is_its_own else None
        self.git_answers = self._new is not None
        self.tracked = tracked if self.git_answers else set()
        self._rules_in = functools.cache(self._read_rules)
        self._left_out: list[str] = []

    def allows(self, path: str, named: str) -> bool:
        """Says whether the file may leave. If not, `report_left_out` will mention it."""
        real, real_named = os.path.realpath(path), os.path.realpath(named)
        if real == path:
            is_allowed = not self._is_ignored(path, named)
        else:
            # Neither the link nor the file that it leads to may be ignored.
            is_allowed = (
                self.is_inside(path, named)
                and (path == named or path in self.tracked or not self._matches_rules(path, named))
                and not self._is_ignored(real, real_named if is_within(os.path.dirname(real), real_named) else "")
            )
        if not is_allowed:
            self._left_out.append(path)
        return is_allowed

    def files_of(self, installation: Installation) -> list[tuple[str, str]]:
        """Returns those of its files that may leave, each with its destination."""
        named = installation.screened
        return [
            (path, name) for path, name in installation.files if path not in named or self.allows(path, named[path])
        ]

    def is_inside(self, path: str, named: str) -> bool:
        """Says whether the file, with links followed, is the project's or lies where the user pointed."""
        real = os.path.realpath(path)
        if real == path or real in self.tracked or is_within(real, self._project):
            return True
        return named != path and is_within(real, os.path.realpath(named))

    def report_left_out(self, report: Report, hint: str) -> None:
        if self._left_out:
            message = f"left out, as ignored or as linked from outside the project: {listed(self._left_out)}"
            report(Notice("note", message, hint=hint))

    def _git(self, *arguments: str) -> str | None:
        git = shutil.which("git")
        return run_git(git, self._checkout or self._project, *arguments)[0] if git else None

    def _listed(self, *options: str) -> set[str] | None:
        """Returns the checkout's files that `git ls-files` lists, or None if git cannot answer."""
        # The tag that -t puts first keeps a name's leading spaces from being stripped.
        said = self._git("ls-files", "-z", "-t", *options) if self._checkout else None
        return None if said is None else {f"{self._checkout}/{entry[2:]}" for entry in said.split("\0") if entry}

    def _is_ignored(self, path: str, named: str) -> bool:
        if path == named or path in self.tracked:
            return False
        named = named or self._project
        # Git's answer does not cover another checkout, or the contents of a folder that is itself ignored.
        if self._new is not None and _checkout_of(path) == self._checkout and not self._matches_rules(named, ""):
            return path not in self._new
        return self._matches_rules(path, named)

    def _matches_rules(self, path: str, named: str) -> bool:
        rules = self._rules_in(os.path.dirname(path), named)
        return rules is None or _ignores(rules, path)

    def _read_rules(self, folder: str, named: str) -> _Rules | None:
        """Returns the rules that hold in a folder, or None if the folder is ignored as a whole."""
        from pathspec import GitIgnoreSpec

        is_named = is_within(named, folder)
        is_checkout = os.path.exists(f"{folder}/.git")
        if folder in ("/", self._checkout or self._project) or (is_checkout and is_named):
            rules: _Rules | None = [] if self._is_sdist else _parsed(folder, self._users_ignore_file())
        elif is_named and not _checkout_of(folder) and not is_within(folder, self._project):
            rules = []
        else:
            rules = self._rules_in(os.path.dirname(folder), named)
        if rules is None:
            return None
        if _ignores(rules, folder):
            if not is_named:
                return None
            # The folder is wanted, so the patterns that ignore it are dropped. Others, such as `*.key`, still hold.
            rules = [
                (base, GitIgnoreSpec([item for item in spec.patterns if not item.match_file(_below(base, folder))]))
                for base, spec in rules
            ]
        return rules + _parsed(folder, f"{folder}/.git/info/exclude") + _parsed(folder, f"{folder}/.gitignore")

    def _users_ignore_file(self) -> str:
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        return self._git("config", "--path", "core.excludesFile") or f"{settings}/git/ignore"


def named_paths(scope: Scope, found: Iterable[tuple[Text, str]]) -> dict[str, str]:
    """Takes each entry with a file that it matched. Of several entries for one file, the most exact one counts."""
    named: dict[str, str] = {}
    for entry, file in found:
        path = _named_path(scope, entry, file)
        named[file] = max(path, named.get(file, path), key=lambda other: (not other, len(other)))
    return named


def _named_path(scope: Scope, entry: Text, file: str) -> str:
    """Returns the named path of a file that a manifest's entry matched, or an empty string if it needs no screening.

    A pattern such as `*.bin` asks for files of a kind, while one that ends in `*` only stands for its folder.
    """
    path = scope.globs.path(scope.folder, entry.value)
    if path == file or not needs_screening(scope, file):
        return ""
    if not is_within(file, path) and os.path.basename(path).strip("*"):
        return file
    return os.path.commonpath([path, os.path.dirname(file)])


def needs_screening(scope: Scope, path: str) -> bool:
    """Says whether the path may be private. A fetched source holds only what its makers published."""
    fetched = scope.fetches.holding(path)
    return not fetched or fetched.is_override


def listed(paths: Iterable[str]) -> str:
    """Names the first few files for a message, and counts the rest."""
    names = sorted(set(map(shown_path, paths)))
    rest = len(names) - _FILES_SHOWN
    return ", ".join(names[:_FILES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")


def _checkout_of(path: str) -> str:
    """Returns the top folder of the nearest git checkout that holds the path, or an empty string."""
    return next((folder for folder in folders_above(path) if os.path.exists(f"{folder}/.git")), "").rstrip("/")


def _parsed(folder: str, file: str) -> _Rules:
    from pathspec import GitIgnoreSpec

    if not os.path.isfile(file):
        return []
    text = read(file).decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise ManifestError(f"{shown_path(file)} holds NUL bytes, so it ignores nothing", hint="save it as UTF-8")
    patterns: list[Any] = []
    for line in text.splitlines():
        # pathspec refuses a line such as `build\`, which to git merely matches nothing.
        with contextlib.suppress(ValueError):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return [(folder, GitIgnoreSpec(patterns))]


def _below(base: str, path: str) -> str:
    """Returns the path as an ignore file in `base` sees it, where a final slash marks a folder."""
    return os.path.relpath(path, base) + ("/" if os.path.isdir(path) else "")


def _ignores(rules: _Rules, path: str) -> bool:
    for base, spec in reversed(rules):
        verdict = spec.check_file(_below(base, path)).include if base != path else None
        if verdict:
            return True
        # pathspec lets `!folder` stand for all that is in the folder, but git still applies the other files' patterns.
        if verdict is False and spec.check_file(_below(base, os.path.dirname(path))).include is not False:
            return False
    return False
