"""How nvcc must be told things so that they reach the tool behind it unchanged.

nvcc splits list options at commas, then hands its sub-commands to a shell.
"""

import functools
import re
import shlex
from collections.abc import Iterable, Sequence

from gencuda.device.arch import Arch, DeviceCode
from gencuda.staged.verified import AMPERE, BLACKWELL
from gencuda.toolchain.host import include_arguments

_PLAIN_PATH = re.compile(r"[\w./+@ -]*")


def _list_item(text: str) -> str:
    return re.sub(r'([\\,"])', r"\\\1", text)


def nvcc_value(text: str) -> str:
    """For `-D` or `-include`, whose value nvcc puts in double quotes."""
    return _list_item(re.sub(r"([\\$`])", r"\\\1", text))


def nvcc_forward(option: str, arguments: Iterable[str]) -> list[str]:
    """Arguments for the tool behind `-Xcompiler` or `-Xptxas`."""
    return [word for argument in arguments for word in (option, _list_item(shlex.quote(argument)))]


def are_plain(folders: Iterable[str]) -> bool:
    """Whether nvcc's own `-I` and `-isystem` can carry them."""
    return all(map(_PLAIN_PATH.fullmatch, folders))


def nvcc_includes(roots: Sequence[str], system_roots: Sequence[str], *, plain: bool) -> list[str]:
    arguments = include_arguments(roots, system_roots)
    return arguments if plain else nvcc_forward("-Xcompiler", arguments)


@functools.cache
def gencode(code: DeviceCode, lto: bool, share_ptx: bool = False) -> tuple[str, ...]:
    """With `share_ptx`, a family's lowest arch is compiled, and its PTX is assembled for the others too."""
    served: dict[Arch, list[Arch]] = {}
    for arch in code.arches:
        family = next((family for family in (AMPERE, BLACKWELL) if share_ptx and str(arch) in family), ())
        served.setdefault(next((lower for lower in served if str(lower) in family), arch), []).append(arch)
    arguments = []
    for lowest, arches in served.items():
        images = [f"{'lto' if lto else 'sm'}_{arch}" for arch in arches if arch in code.sass]
        if any(arch in code.ptx for arch in arches):
            images.append(f"compute_{lowest}")
        listed = f"[{','.join(images)}]" if images[1:] else images[0]
        arguments += ["-gencode", f"arch=compute_{lowest},code={listed}"]
    return tuple(arguments)
