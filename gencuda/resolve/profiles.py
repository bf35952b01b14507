"""The built-in profiles."""

from __future__ import annotations

from gencuda.errors import Text
from gencuda.resolve.layers import Layer


def _built_in(host: str, cuda: str = "") -> Layer:
    flags = {"host": tuple(map(Text, f"{host} -fPIC".split())), "cuda": tuple(map(Text, cuda.split()))}
    return Layer(std=Text("17"), flags=flags)


BUILT_IN_PROFILES = {
    "release": _built_in("-O3"),
    "debug": _built_in("-O0 -g", "-G"),
    "profile": _built_in("-O3 -g", "-lineinfo"),
}


def default_layer(profile: str) -> Layer:
    """Merged first, so that any manifest can override it. A profile of the user's own starts as release does."""
    return BUILT_IN_PROFILES.get(profile, BUILT_IN_PROFILES["release"])
