"""Downloads a file, and checks its hash."""

import hashlib
import http.client
import sys
import urllib.parse
from collections.abc import Iterator

import requests
import urllib3

from gencuda.cache.server import system_reason, trusted_certificates
from gencuda.cache.settings import shown_size
from gencuda.fetch.git import stored_login
from gencuda.fetch.source import FetchError, Source

_SILENT_SECONDS = 60
_BLOCK = 1 << 20


def download(source: Source, path: str, git: str | None) -> None:
    """`git`, where it is installed, is asked for a password if the server wants one."""
    digest = hashlib.sha256()
    with open(path, "wb") as file:
        try:
            for block in _blocks(source, git):
                file.write(block)
                digest.update(block)
                _show(f"{source.name}: {shown_size(file.tell())}")
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            is_cut = isinstance(error, urllib3.exceptions.ProtocolError)
            reason = f"the download ended early, after {file.tell()} bytes" if is_cut else type(error).__name__
            raise source.failure(system_reason(error) or reason) from None
        finally:
            _show("")
    if digest.hexdigest() != source.sha256:
        raise FetchError(
            f"'{source.name}' has the wrong hash: {source} has sha256 {digest.hexdigest()}, not {source.sha256}",
            source.position,
            "if you trust the file, write its hash; archives made on demand can change, and commits cannot",
        )


def _blocks(source: Source, git: str | None) -> Iterator[bytes]:
    url = source.address.value
    if (parts := urllib.parse.urlsplit(url)).scheme == "file":
        with open(urllib.parse.unquote(parts.path), "rb") as file:
            yield from iter(lambda: file.read(_BLOCK), b"")
        return
    login = tuple(urllib.parse.unquote_to_bytes(part or "") for part in (parts.username, parts.password))
    response = _get(url, login)
    if response.status_code == http.client.UNAUTHORIZED and git and (login := stored_login(git, response.url)):
        response = _get(response.url, login)
    with response:
        if not response.ok:
            status = response.status_code
            hint = "give credentials in the URL, in ~/.netrc or through git's helpers" if status in (401, 403) else ""
            raise source.failure(f"HTTP Error {status} {http.client.responses.get(status, '')}", hint)
        # Some servers call a .tar.gz file's compression an encoding, but the hash is that of the file as it is.
        yield from response.raw.stream(_BLOCK, decode_content=False)


def _get(url: str, login: tuple[bytes, ...]) -> requests.Response:
    """Without a login, requests looks in .netrc. It drops either when a redirect leads to another host."""
    return requests.get(
        url,
        auth=requests.auth.HTTPBasicAuth(*login) if any(login) else None,
        headers={"Accept-Encoding": "identity"},
        verify=trusted_certificates(),
        timeout=_SILENT_SECONDS,
        stream=True,
    )


def _show(progress: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{progress}\x1b[K", end="", file=sys.stderr, flush=True)
