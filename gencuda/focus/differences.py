"""Says why a kernel's machine code may differ from a whole build's, when others beside it were left out."""

import re
from collections.abc import Iterator, Sequence

from gencuda.focus.guards import Entry, body_after

_DEVICE = b"__attribute__((device))"
_STATIC_VARIABLE = re.compile(rb"static\s(?:(?!\bconst|\boperator\b)[^(){};=]|\(\(device\)\)){1,200}[=;]")
_ALIGNED_EXTERN = re.compile(rb"extern\s[^;{]{0,100}\(\(shared\)\)[^;{]{0,200};")


def possible_differences(text: bytes, ptx: bytes, entries: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    """Yields a kernel's symbol and a reason. The text is the source without line markers; the PTX is focused."""
    has_static, lost_alignment = _has_function_with_a_static(text), _may_have_lost_alignment(text, ptx)
    for entry in (entry for entry in entries if entry.number is None):
        if entry.calls_a_function:
            yield entry.symbol, "it calls a function that is not inlined"
        elif has_static:
            yield entry.symbol, "a device function in its source has a static variable"
        elif lost_alignment and entry.has_shared_variables:
            yield entry.symbol, "its source's aligned extern __shared__ array is no longer in use"


def _has_function_with_a_static(text: bytes) -> bool:
    """Such a variable becomes a constant if only left-out kernels write it, and then leaves no mark in the PTX."""
    for variable in _STATIC_VARIABLE.finditer(text):
        start = text.rfind(_DEVICE, 0, variable.start())
        body = body_after(text, start + len(_DEVICE), bool) if start >= 0 else None
        if body and body[0] <= variable.start() < body[1]:
            return True
    return False


def _may_have_lost_alignment(text: bytes, ptx: bytes) -> bool:
    """Every kernel's static shared memory is padded to the strictest alignment of such an array that is in use."""
    declared = b" ".join(_ALIGNED_EXTERN.findall(text))
    asked = map(int, re.findall(rb"align\w*\s*\(\s*([0-9]+)\s*\)", declared))
    in_use = map(int, re.findall(rb"\.extern \.shared \.align ([0-9]+)", ptx))
    return max(asked, default=0) > max(in_use, default=0)
