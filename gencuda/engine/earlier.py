"""Keeps the device code that a build replaces, so that `gencuda kernels` can say what the build changed."""

import contextlib
import os

from gencuda.actions.traces import digest

_FOLDER, _FAILED = "earlier", ".failed"


def earlier_path(state: str, output: str) -> str:
    return os.path.join(state, _FOLDER, digest(output)[:20])


def keep_earlier(state: str, output: str) -> None:
    """A link is enough, since steps replace their outputs and never write into them."""
    with contextlib.suppress(OSError):
        os.replace(earlier_path(state, output) + _FAILED, earlier_path(state, output))
    with contextlib.suppress(OSError):
        os.link(output, earlier_path(state, output))


def hold_over(state: str, output: str) -> None:
    """After a failure, the next build that succeeds is still compared with the last one that did."""
    with contextlib.suppress(OSError):
        os.replace(earlier_path(state, output), earlier_path(state, output) + _FAILED)


def forget_earlier(state: str) -> None:
    os.makedirs(folder := os.path.join(state, _FOLDER), exist_ok=True)
    for name in os.listdir(folder):
        if not name.endswith(_FAILED):
            os.remove(f"{folder}/{name}")
