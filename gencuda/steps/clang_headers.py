"""Tells whether clang's precompiled form of a header would lose device variables.

clang does not record there which device variables the header's own host code names. A source that uses the precompiled
form then takes them for constants, and `cudaMemcpyToSymbol` changes nothing that a kernel reads.
"""

import os

from gencuda.disk.files import read

_MARKS = (b"__device__", b"__constant__", b"__managed__", b"(device)", b"(constant)")
_LIBRARY_CONSTANTS = (b"@_ZN6thrust", b"@_ZN4cuda3std")
"""Thrust's and libcu++'s tag objects, such as `thrust::device`. Host code names them, and they hold no data."""


def may_have_device_variables(command: list[str], paths: list[str], known_folders: tuple[str, ...]) -> bool:
    """Headers in `known_folders` are the toolkit's and clang's, which need no check."""
    texts = (read(path) for path in paths if not os.path.realpath(path).startswith(known_folders))
    return any(mark in text for text in (os.fsencode(" ".join(command)), *texts) for mark in _MARKS)


def variables_for_the_host(code: bytes) -> set[str]:
    """In the LLVM code of a device pass."""
    lines = (line for line in code.split(b"\n") if line.startswith(b"@") and b" externally_initialized " in line)
    return {line[1:].partition(b" ")[0].decode() for line in lines if not line.startswith(_LIBRARY_CONSTANTS)}
