"""Build CUDA projects from a YAML manifest, with Ninja."""

# Every build step imports this file, so it imports nothing until asked.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gencuda.errors import Error

__version__ = "0.1.0"
__all__ = ["Error", "__version__"]

_HOMES = {"Error": "errors"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gencuda' has no attribute '{name}'")
    import importlib

    return getattr(importlib.import_module(f"gencuda.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
