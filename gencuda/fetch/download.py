"""Downloads a file, and checks its hash."""

import hashlib
import http.client
import sys
import urllib.parse
import urllib.request

from gencuda.cache.settings import shown_size
from gencuda.fetch.source import FetchError, Source

_SILENT_SECONDS = 60
_BLOCK = 1 << 20


def download(source: Source, path: str) -> None:
    digest, received = hashlib.sha256(), 0
    address = urllib.parse.quote(source.address, safe="%/:?#[]@!$&'()*+,;=")
    with open(path, "wb") as file:
        try:
            with urllib.request.urlopen(address, timeout=_SILENT_SECONDS) as response:
                length = response.headers.get("Content-Length", "")
                expected = int(length) if length.isdecimal() else 0
                while block := response.read(_BLOCK):
                    file.write(block)
                    digest.update(block)
                    received += len(block)
                    _show(
                        f"{source.name}: {shown_size(received)}" + (f" of {shown_size(expected)}" if expected else "")
                    )
            if received < expected:
                raise ConnectionError(f"the download ended after {received} of {expected} bytes")
        except (OSError, ValueError, http.client.HTTPException) as error:
            hint = f"--override {source.name}=PATH uses a local copy"
            raise FetchError(f"cannot fetch '{source.name}' from {source}: {error}", source.position, hint) from None
        finally:
            _show("")
    if digest.hexdigest() != source.sha256:
        raise FetchError(
            f"'{source.name}' has the wrong hash: {source} has sha256 {digest.hexdigest()}, not {source.sha256}",
            source.position,
            "if you trust the file, write its hash; archives made on demand can change, and commits cannot",
        )


def _show(progress: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{progress}\x1b[K", end="", file=sys.stderr, flush=True)
