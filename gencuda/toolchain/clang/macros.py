"""The macros that nvcc predefines and clang does not. Libraries choose their code by them.

Left undefined are `__NVCC__`, and the two that announce nvcc's own pragmas and atomic built-ins, which clang lacks.
A macro that stands for a flag, such as `__CUDACC_DEBUG__`, is defined where that flag is translated.
"""

from collections.abc import Iterator

from gencuda.manifest.versions import numbers
from gencuda.toolchain.interface import Compile
from gencuda.toolchain.toolkit import Toolkit

_FIRST_WITH_FAMILIES = (12, 9)


def nvccs_macros(toolkit: Toolkit, settings: Compile) -> Iterator[str]:
    version = dict(zip(("MAJOR", "MINOR", "BUILD"), numbers(toolkit.version), strict=False))
    yield from (f"-D__CUDACC_VER_{part}__={number}" for part, number in version.items())
    yield from (f"-D__CUDA_API_VER_{part}__={version[part]}" for part in ("MAJOR", "MINOR"))
    yield from ("-Xarch_device", "-DCUDA_DOUBLE_MATH_FUNCTIONS")
    if settings.rdc:
        yield "-D__CUDACC_RDC__"


def arch_macros(toolkit: Toolkit, settings: Compile) -> Iterator[str]:
    """Gives the pass for each `a` or `f` arch the macros that announce its extra instructions."""
    if numbers(toolkit.version) < _FIRST_WITH_FAMILIES:
        return
    for arch in settings.code.arches:
        for kind in {"": (), "f": ("FAMILY_SPECIFIC",), "a": ("SPECIFIC", "FAMILY_SPECIFIC")}[arch.suffix]:
            yield from (f"-Xarch_sm_{arch}", f"-D__CUDA_ARCH_{kind}__={arch.number}0")
