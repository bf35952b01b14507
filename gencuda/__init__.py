"""Build CUDA projects from a YAML manifest, with Ninja."""

from gencuda.errors import Error

__version__ = "0.1.0"
__all__ = ["Error", "__version__"]
