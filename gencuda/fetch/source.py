"""One entry of `fetch`, with its values expanded and checked."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote

from gencuda.actions.traces import digest
from gencuda.errors import LOGIN, ManifestError, Position, Text, ToolError, without_credentials
from gencuda.manifest import values
from gencuda.manifest.blocks import FetchRequest
from gencuda.toolchain.hidden import bare_address

NAME = re.compile(r"\w[\w-]*")
COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_REVISION = re.compile(r"[^-+\s:~^?*\[\\][^\s:~^?*\[\\]*")
"""Leaves out what git would take for an option, a pattern, or a place to store the revision."""


class FetchError(ToolError):
    """Unlike a missing library, this is never an answer to a check."""


class Address(NamedTuple):
    value: str
    """What to ask. It may hold secrets, so it is never shown or stored."""
    place: str
    """Tells this address from others. It holds no secret, and stays the same when only credentials change."""
    is_variable: bool = False
    """Whether an option or a variable chooses the place."""
    secrets: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """The variables and options whose values were not recorded, and have not been given again."""


class Source(NamedTuple):
    name: str
    position: Position | None
    address: Address
    written: str
    """The address as the manifest has it, less any credentials. This is what may be shown and stored."""
    rev: str = ""
    """Empty for a file that is downloaded."""
    sha256: str = ""
    has_variable_rev: bool = False
    submodules: tuple[str, ...] | None = None
    """The paths of those to fetch, or None for all."""
    has_lfs: bool = True
    patches: tuple[Text, ...] = ()

    @property
    def revision_name(self) -> str:
        return f"{self.name}@{self.rev}" if self.has_variable_rev else self.name

    @property
    def pin_name(self) -> str:
        """Names its entry in the lock file. Each revision and address that a variable chooses has its own."""
        return self.revision_name + (f"#{digest(self.address.place)[:12]}" if self.address.is_variable else "")

    def identity(self, commit: str) -> str:
        """Names its folder in the store, before any patch. A single file keeps the name that it has in the URL."""
        choices = [self.address.place.rpartition("/")[2]] if self.sha256 else []
        choices += [] if self.submodules is None else ["submodules", *self.submodules]
        choices += [] if self.has_lfs else ["without LFS"]
        return (self.sha256 or commit) + (f"-{digest(*choices)[:8]}" if choices else "")

    def is_same_as(self, other: "Source") -> bool:
        if self.sha256 or COMMIT.fullmatch(self.rev):  # Then the address is only one place to get it from.
            return (self.rev, self.sha256) == (other.rev, other.sha256)
        is_same_place = self.address.place == other.address.place and self.address.missing
        is_same_address = bare_address(self.address.value) == bare_address(other.address.value)
        return self.rev == other.rev and bool(is_same_address or is_same_place)

    def failure(self, complaint: str, hint: str = "") -> FetchError:
        """Returns an error that quotes a tool, which may have repeated any part of the address."""
        complaint = without_credentials(complaint)
        parts = (part for secret in self.address.secrets for part in re.split(r"[/:@?&=]", secret) if len(part) > 3)
        words = {form for word in (*self.address.secrets, *parts) for form in (word, unquote(word)) if len(form) > 2}
        for word in sorted(words - {"http", "https", "file"}, key=len, reverse=True):
            complaint = complaint.replace(word, "***")
        message = f"cannot fetch '{self.name}', {self}\n{complaint}".rstrip()
        return FetchError(message, self.position, hint or f"--override {self.name}=PATH uses a local copy")

    def __str__(self) -> str:
        return f"{self.rev} of {self.written}" if self.rev else self.written


def _showable(written: str) -> str:
    """Returns the address without its query, and without any login whose password is written out."""
    return re.sub(rf"(?i)(https?://)(?![^/]*\$\([\w.-]+\)@){LOGIN}@", r"\1", written).partition("?")[0]


def read_source(
    name: Text,
    request: FetchRequest,
    folder: str,
    expand: Callable[[Text], Text],
    expand_address: Callable[[Text], Address],
) -> Source:
    """`folder` is the manifest's, from which the paths of a repository and of patches start."""
    if not NAME.fullmatch(name.value):
        message = f"'{name.value}' cannot be a fetched source's name"
        raise ManifestError(message, name.position, "use letters, digits, '_' and '-'")
    written = request.git or request.url
    assert written
    address = expand_address(written)
    patches = (patch for patch in map(expand, request.patches) if patch.value)
    source = Source(
        name.value,
        name.position,
        address,
        _showable(written.value),
        submodules=None if request.submodules is None else _submodules([*map(expand, request.submodules)]),
        has_lfs=not request.lfs or values.boolean(expand(request.lfs)),
        patches=tuple(Text(os.path.normpath(os.path.join(folder, path)), position) for path, position in patches),
    )
    if request.rev:
        rev = expand(request.rev)
        if not _REVISION.fullmatch(rev.value):
            raise ManifestError(f"'{rev.value}' is not a tag, branch or commit", rev.position)
        if ":" not in address.value.partition("/")[0]:
            address = address._replace(value=os.path.normpath(os.path.join(folder, os.path.expanduser(address.value))))
        revision = rev.value.lower() if COMMIT.fullmatch(rev.value.lower()) else rev.value
        return source._replace(address=address, rev=revision, has_variable_rev=rev != request.rev)
    assert request.sha256
    sha256 = expand(request.sha256)
    if not address.missing and not re.match(r"(https?|file)://", address.value, re.IGNORECASE):
        raise ManifestError("a URL must start with https://, http:// or file://", written.position)
    if not (found := re.fullmatch(r"(?:sha256[:=])?([0-9a-f]{64})", sha256.value.lower())):
        hint = "it has 64 hexadecimal digits, as sha256sum prints them"
        raise ManifestError(f"'{sha256.value}' is not a SHA-256 hash", sha256.position, hint)
    return source._replace(sha256=found[1])


def _submodules(words: list[Text]) -> tuple[str, ...] | None:
    if len(words) == 1 and words[0].value.lower() in values.BOOLEANS:
        return None if values.boolean(words[0]) else ()
    return tuple(sorted({os.path.normpath(word.value) for word in words if word.value}))
