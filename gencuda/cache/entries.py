"""An entry as it is stored and sent: one line that names its format, key, size and digest, then zlib data."""

import zlib

from gencuda.actions.traces import digest

FORMAT = 2
MOST_BYTES = 1 << 30
"""Of an entry's contents. Nothing larger is stored or unpacked."""

_FASTEST = 1
_LONGEST_HEADER = 200


class DamagedError(Exception):
    pass


def _header(key: str, contents: bytes) -> bytes:
    return f"gencuda-cache {FORMAT} {key} {len(contents)} {digest(contents)}\n".encode()


def pack(key: str, contents: bytes) -> bytes:
    return _header(key, contents) + zlib.compress(contents, _FASTEST)


def unpack(key: str, entry: bytes) -> bytes:
    header = entry[: entry.find(b"\n", 0, _LONGEST_HEADER) + 1]
    try:
        size = int(header.split()[3])
        if 0 <= size <= MOST_BYTES:
            contents = zlib.decompressobj().decompress(memoryview(entry)[len(header) :], size + 1)
            if header == _header(key, contents):
                return contents
    except (IndexError, ValueError, zlib.error):
        pass
    raise DamagedError
