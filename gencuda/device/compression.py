"""Unpacks a fatbin's compressed images with the system's own libraries, which nearly every Linux has."""

import ctypes

from gencuda.device.fatbin import Image

_MAX_BYTES = 1 << 30
"""Only a damaged header claims more."""


def unpacked(image: Image) -> memoryview | None:
    """Returns None if the library is missing, or the image is not packed as its header says."""
    if not image.packing:
        return image.data
    method, packed_size, size = image.packing
    if not 0 < size <= _MAX_BYTES:
        return None
    packed, buffer = bytes(image.data[:packed_size]), ctypes.create_string_buffer(size)
    try:
        if method == "zstd":
            library = ctypes.CDLL("libzstd.so.1")
            written = library.ZSTD_decompress(buffer, ctypes.c_size_t(size), packed, ctypes.c_size_t(len(packed)))
        else:
            written = ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(packed, buffer, len(packed), size)
    except OSError:
        return None
    return memoryview(buffer.raw) if written == size else None
