"""Sees to it that each pattern of a focus matches some kernel that has been built."""

import difflib
import os
from collections.abc import Iterable, Sequence

from gencuda.device.kernels import kernels_in
from gencuda.device.names import name_in, signatures
from gencuda.disk.files import read
from gencuda.focus.patterns import Focus, Pattern, may_hold

_NEAR_NAMES = 8


def complaint_about(focus: Focus, paths: Sequence[str]) -> str:
    """Returns an error message, or nothing if all is well. `paths` are the build's files of device code."""
    built = list(filter(os.path.exists, paths))
    for pattern in focus.patterns:
        likely = (path for path in built if may_hold(read(path), pattern.identifier))
        if not any(pattern.matches(name) for path in likely for name in _names([path])):
            names = _names(built)
            if not any(map(pattern.matches, names)):  # The symbols in a compressed file cannot be seen as text.
                message = f"--focus '{pattern.text}' matches no kernel that has been built"
                return f"gencuda: error: {message}\nhint: {nearest_names(pattern, names)}"
    return ""


def _names(paths: Iterable[str]) -> list[str]:
    return sorted(
        set(map(name_in, signatures(kernel.symbol for path in paths for kernel in kernels_in(path)).values()))
    )


def nearest_names(pattern: Pattern, names: Iterable[str]) -> str:
    def distance(name: str) -> tuple[float, float]:
        identifier = name.partition("<")[0].rpartition("::")[2]
        pairs = ((identifier, pattern.identifier), (name[:200], pattern.text[:200]))
        first, second = (-difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs)
        return first, second

    nearest = sorted(set(names), key=lambda name: (distance(name), name))[:_NEAR_NAMES]
    return "the nearest are:" + "".join(f"\n  {name}" for name in nearest) if nearest else "there are no kernels"
