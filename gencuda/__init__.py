"""Build CUDA projects from a YAML manifest, with Ninja."""

# Every build step imports this file, so it imports nothing until asked.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gencuda.api.build import Build, BuildResult, configure
    from gencuda.api.compile_bytes import compile_bytes
    from gencuda.api.load import load, load_many
    from gencuda.device.jit import LinkedImage, jit_link
    from gencuda.errors import BuildError, Error, ManifestError, ToolError, UsageError

__version__ = "0.1.0"
__all__ = [
    "Build",
    "BuildError",
    "BuildResult",
    "Error",
    "LinkedImage",
    "ManifestError",
    "ToolError",
    "UsageError",
    "compile_bytes",
    "configure",
    "jit_link",
    "load",
    "load_many",
]

_HOMES = {
    **dict.fromkeys(__all__, "errors"),
    **dict.fromkeys(("Build", "BuildResult", "configure"), "api.build"),
    **dict.fromkeys(("LinkedImage", "jit_link"), "device.jit"),
    "compile_bytes": "api.compile_bytes",
    **dict.fromkeys(("load", "load_many"), "api.load"),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gencuda' has no attribute '{name}'")
    import importlib

    return getattr(importlib.import_module(f"gencuda.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
