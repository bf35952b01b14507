"""How targets are tested and installed: decided at configure, kept in the build folder, and used later."""

from __future__ import annotations

from typing import NamedTuple


class Test(NamedTuple):
    args: tuple[str, ...]
    env: dict[str, str]
    gpu: bool
    timeout: float


class Outcome(NamedTuple):
    """What came of a test: `passed`, `failed` or `skipped`."""

    label: str
    status: str
    reason: str
    output: str = ""
    seconds: float = 0.0


class Interface(NamedTuple):
    """What a program outside this build needs to use an installed library."""

    include_roots: tuple[str, ...]
    """Those outside the project; the headers of the others are installed."""
    defines: tuple[str, ...]
    flags: dict[str, tuple[str, ...]]
    installed_libraries: tuple[str, ...]
    link_arguments: tuple[str, ...]


class Installation(NamedTuple):
    """Destinations are relative to the prefix."""

    files: tuple[tuple[str, str], ...]
    symlinks: tuple[tuple[str, str], ...]
    run_paths: dict[str, str]
    """By destination: the run path that the installed copy keeps."""
    header_roots: tuple[str, ...]
    interface: Interface | None
