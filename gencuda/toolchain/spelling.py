"""How nvcc must be told things so that they reach the tool behind it unchanged.

nvcc splits list options at commas, then hands its sub-commands to a shell.
"""

from __future__ import annotations

import functools
import re
import shlex
from collections.abc import Iterable, Sequence

from gencuda.arch import DeviceCode

_PLAIN_PATH = re.compile(r"[\w./+@ -]*")


def _list_item(text: str) -> str:
    return re.sub(r'([\\,"])', r"\\\1", text)


def nvcc_define(define: str) -> str:
    return "-D" + _list_item(re.sub(r"([\\$`])", r"\\\1", define))


def nvcc_forward(option: str, arguments: Iterable[str]) -> list[str]:
    """Arguments for the tool behind `-Xcompiler` or `-Xptxas`."""
    return [word for argument in arguments for word in (option, _list_item(shlex.quote(argument)))]


def include_arguments(roots: Sequence[str], system_roots: Sequence[str]) -> list[str]:
    return [*(f"-I{root}" for root in roots), *(word for root in system_roots for word in ("-isystem", root))]


def nvcc_includes(roots: Sequence[str], system_roots: Sequence[str]) -> list[str]:
    arguments = include_arguments(roots, system_roots)
    # All or none, since nvcc puts forwarded arguments first and would reorder a mixture.
    return arguments if all(map(_PLAIN_PATH.fullmatch, arguments)) else nvcc_forward("-Xcompiler", arguments)


@functools.cache
def gencode(code: DeviceCode, *, lto: bool = False) -> tuple[str, ...]:
    arguments = []
    for arch in code.arches:
        images = [f"{'lto' if lto else 'sm'}_{arch}"] * (arch in code.sass) + [f"compute_{arch}"] * (arch in code.ptx)
        arguments += ["-gencode", f"arch=compute_{arch},code=" + (f"[{','.join(images)}]" if images[1:] else images[0])]
    return tuple(arguments)


def linker_options(*options: str) -> list[str]:
    """Options for the linker behind the host compiler, which splits `-Wl` at commas."""
    if any("," in option for option in options):
        return [word for option in options for word in ("-Xlinker", option)]
    return [",".join(("-Wl", *options))]
