"""Errors and warnings, and how they point into a manifest."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

_EXCERPT_WIDTH = 160
LOGIN = r"(?:[^/\s]*|[\w.%-]+:(?![\d$])[^@\s]*)(?=@)"
"""Matches what stands between `://` and `@` in a URL, also where a pasted password holds a slash."""


class Document:
    """A manifest's text, kept so that a message can quote it."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text


class Position(NamedTuple):
    """A place in a manifest. Lines and columns count from 1."""

    document: Document
    line: int
    column: int

    def __str__(self) -> str:
        return f"{shown_path(self.document.path)}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        lines = self.document.text.split("\n", self.line)
        line = lines[self.line - 1] if self.line <= len(lines) else ""
        line = without_credentials(line)
        start = max(0, self.column - _EXCERPT_WIDTH // 2)
        visible = "".join(c if c.isprintable() else " " for c in line[start : start + _EXCERPT_WIDTH])
        return f"  {visible.rstrip()}\n  {' ' * (self.column - 1 - start)}^"


class Text(NamedTuple):
    """A string and where it was written; no position means a flag, a variable or a default."""

    value: str
    position: Position | None = None


class Notice(NamedTuple):
    """One message for the user: an error, a warning or a note."""

    level: str
    message: str
    position: Position | None = None
    hint: str = ""

    def __str__(self) -> str:
        lines = [f"{self.position or 'gencuda'}: {self.level}: {self.message}"]
        if self.position:
            lines.append(self.position.excerpt())
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(lines)


Report = Callable[[Notice], None]


class Error(Exception):
    """The base of every failure that gencuda reports."""

    exit_status = 2

    def __init__(
        self, message: str, position: Position | None = None, hint: str = "", notes: Iterable[Notice] = ()
    ) -> None:
        super().__init__(message)
        self.notices = (Notice("error", message, position, hint), *notes)

    def __str__(self) -> str:
        return "\n".join(map(str, self.notices))


class ManifestError(Error):
    """A manifest, or a value given for one of its keys, is wrong."""


class UsageError(Error):
    """A command was used wrongly."""


class ToolError(Error):
    """A compiler, library or other tool is missing or unfit."""


class NoAnswerError(Error):
    """A tool was ended before it could answer. Unlike a ToolError, this never counts as a "no"."""


class BuildError(Error):
    """A build, link or test failed."""

    exit_status = 1


@contextlib.contextmanager
def system_errors() -> Iterator[None]:
    """Turns the operating system's refusals, such as a full disk, into errors of ours."""
    try:
        yield
    except BrokenPipeError:
        raise
    except UnicodeEncodeError as error:
        message = f"{error.object!a:.200} cannot be written in {error.encoding}"
        raise Error(message, hint="use a UTF-8 locale, or set PYTHONUTF8=1") from None
    except OSError as error:
        raise Error(
            f"{shown_path(os.fsdecode(error.filename))}: {error.strerror}" if error.filename else str(error)
        ) from None


def note(message: str, position: Position | None) -> Notice:
    return Notice("note", message, position)


def without_credentials(text: str) -> str:
    """Writes stars over the login and the query of each web address in a text, and so keeps its columns."""

    def cover(found: re.Match[str]) -> str:
        return f"{found[1]}{'*' * len(found[2] or '')}{found[3]}{'*' * len(found[4])}"

    return re.sub(rf"(?i)(https?://)({LOGIN})?([^\s'\"?]*\??)([^\s'\"]*)", cover, text)


def shown_path(path: str) -> str:
    """The path as the user would type it from the current folder."""
    relative = os.path.relpath(path)
    is_far = relative.startswith("../../..") or (relative.startswith("..") and relative.endswith(path))
    return path if is_far else relative


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A hint that names the closest choice, or else the first few."""
    import difflib

    known = sorted(choices)
    spellings = {choice.lower(): choice for choice in known}
    close = [spellings[match] for match in difflib.get_close_matches(wrong.lower()[:100], spellings, n=1)]
    if close or len(known) == 1:
        return f"did you mean '{(close or known)[0]}'?"
    if not known:
        return ""
    return "expected one of: " + ", ".join(known[:40]) + (", ..." if len(known) > 40 else "")
