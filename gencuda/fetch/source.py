"""One entry of `fetch`, with its values expanded and checked."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from gencuda.disk.files import digest
from gencuda.errors import ManifestError, Position, Text, ToolError
from gencuda.manifest.blocks import FetchRequest

NAME = re.compile(r"\w[\w-]*")
COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_REVISION = re.compile(r"[^-+\s:~^?*\[\\][^\s:~^?*\[\\]*")
"""Leaves out what git would take for an option, a pattern, or a place to store the revision."""


class FetchError(ToolError):
    """Unlike a missing library, this is never an answer to a check."""


class Source(NamedTuple):
    name: str
    position: Position | None
    address: str
    written: str
    """The address as the manifest has it, which is what may be shown and stored: a variable may hold a secret."""
    rev: str = ""
    """Empty for a file that is downloaded."""
    sha256: str = ""
    has_variable_rev: bool = False

    @property
    def pin_name(self) -> str:
        """Where an option chooses the revision, each has a pin of its own."""
        return f"{self.name}@{self.rev}" if self.has_variable_rev else self.name

    @property
    def download_identity(self) -> str:
        """Its folder's name in the store. A single file keeps the name that it has in the URL, so that counts too."""
        return f"{self.sha256}-{digest(self.address.partition('?')[0].rpartition('/')[2])[:8]}"

    def is_same_as(self, other: "Source") -> bool:
        if self.sha256 or COMMIT.fullmatch(self.rev):  # Then the address is only one place to get it from.
            return (self.rev, self.sha256) == (other.rev, other.sha256)
        addresses = {plain_address(source.address) for source in (self, other)}
        return self.rev == other.rev and len(addresses) == 1

    def __str__(self) -> str:
        return f"{self.rev} of {self.written}" if self.rev else self.written


def plain_address(address: str) -> str:
    return address.rstrip("/").removesuffix(".git")


def read_source(name: Text, request: FetchRequest, folder: str, expand: Callable[[Text], Text]) -> Source:
    """`folder` is the manifest's, from which a repository's path starts."""
    if not NAME.fullmatch(name.value):
        message = f"'{name.value}' cannot be a fetched source's name"
        raise ManifestError(message, name.position, "use letters, digits, '_' and '-'")
    if request.git and request.rev:
        address, rev = expand(request.git).value, expand(request.rev)
        if not _REVISION.fullmatch(rev.value):
            raise ManifestError(f"'{rev.value}' is not a tag, branch or commit", rev.position)
        if ":" not in address.partition("/")[0]:
            address = os.path.normpath(os.path.join(folder, os.path.expanduser(address)))
        revision = rev.value.lower() if COMMIT.fullmatch(rev.value.lower()) else rev.value
        return Source(
            name.value, name.position, address, request.git.value, revision, has_variable_rev=rev != request.rev
        )
    assert request.url and request.sha256
    address, sha256 = expand(request.url).value, expand(request.sha256)
    if not re.match(r"(https?|file)://", address, re.IGNORECASE):
        raise ManifestError("a URL must start with https://, http:// or file://", request.url.position)
    if not (found := re.fullmatch(r"(?:sha256[:=])?([0-9a-f]{64})", sha256.value.lower())):
        hint = "it has 64 hexadecimal digits, as sha256sum prints them"
        raise ManifestError(f"'{sha256.value}' is not a SHA-256 hash", sha256.position, hint)
    return Source(name.value, name.position, address, request.url.value, sha256=found[1])
