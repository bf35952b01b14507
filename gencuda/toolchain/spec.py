"""A toolchain as a manifest describes it, before any of its tools is looked for."""

from os import uname
from typing import NamedTuple

from gencuda.errors import Text

SYSTEMS = ("linux", "darwin")
_ALIASES = {"arm64": "aarch64", "amd64": "x86_64", "x64": "x86_64", "macos": "darwin"}


def platform_name(text: str) -> str:
    """One spelling for each operating system and processor."""
    return _ALIASES.get(text.lower(), text.lower())


class Spec(NamedTuple):
    """The default toolchain has no name, and takes its tools from flags and the environment."""

    name: str = ""
    c: Text | None = None
    cxx: Text | None = None
    ar: Text | None = None
    nasm: Text | None = None
    nvcc: Text | None = None
    cuda_compiler: Text | None = None
    os: str = "linux"
    cpu: str = uname().machine
    runs_here: bool = True
    runner: tuple[str, ...] = ()
    defaults: bool = True
