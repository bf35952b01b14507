"""A cache on a server: GET and PUT of `URL/FORMAT-KEY`. Redirects are not followed, so the token goes nowhere else."""

import functools
import http
import site
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from gencuda.cache.entries import FORMAT, MOST_BYTES
from gencuda.cache.settings import READ_ONLY_VARIABLE, TOKEN_VARIABLE, shown_size

if TYPE_CHECKING:
    import requests

_PATIENCE_SECONDS = 3
_SLOWEST_BYTES_PER_SECOND = 500_000
"""A step waits for the server for its patience, and for as long as its bytes would take at this speed."""
_SECONDS_PER_ANSWER = 0.2
"""Each answer adds this much to the patience, so that a distant server is not taken for a slow one."""
_POLL_SECONDS = 0.1
_PIECE = 1 << 16
_Answer = TypeVar("_Answer")


class ServerError(Exception):
    """Its text is gencuda's own or the system's: a server's could repeat the token."""


class RefusalError(ServerError):
    """The server is there, and said no."""


class TooLargeError(RefusalError):
    """The server refused one entry for its size, and may still take others."""


@functools.cache
def use_installed_packages() -> None:
    """Puts the installed packages on the path. Steps start without them, since most need none."""
    if sys.flags.no_site:
        site.main()


def trusted_certificates() -> str | bool:
    """Returns the system's certificates, or those of SSL_CERT_FILE. By itself, requests trusts only its own copy."""
    import ssl

    paths = ssl.get_default_verify_paths()
    return paths.cafile or paths.capath or True


class Patience:
    """How much longer one step will wait for a server."""

    def __init__(self) -> None:
        self._seconds_left: float = _PATIENCE_SECONDS

    def allow_for(self, size: int) -> None:
        self._seconds_left += size / _SLOWEST_BYTES_PER_SECOND

    def wait_for(self, exchange: Callable[[], _Answer]) -> _Answer:
        """Returns the exchange's answer, or raises ServerError once the patience is spent.

        It uses a thread, since a socket's timeout covers neither looking up a name nor an answer that trickles.
        """
        answers: list[_Answer] = []
        errors: list[BaseException] = []

        def run() -> None:
            try:
                answers.append(exchange())
            except BaseException as error:
                errors.append(error)

        started, thread = time.monotonic(), threading.Thread(target=run, daemon=True)
        thread.start()
        while thread.is_alive() and time.monotonic() - started < self._seconds_left:
            thread.join(_POLL_SECONDS)
        self._seconds_left += _SECONDS_PER_ANSWER - (time.monotonic() - started)
        if not answers:
            raise errors[0] if errors else ServerError("is too slow")
        return answers[0]


class Server:
    def __init__(self, url: str, token: str) -> None:
        self._prefix = f"{url}/{FORMAT}-"
        self._token = token
        self._patience = Patience()

    def get(self, key: str) -> bytes | None:
        status, body = self._ask("GET", key, None)
        # A server that hides which files it has answers 403 for a missing one.
        if status not in (http.HTTPStatus.OK, http.HTTPStatus.NOT_FOUND, http.HTTPStatus.FORBIDDEN):
            raise _refusal("GET", status, f"check {TOKEN_VARIABLE}")
        return body if status == http.HTTPStatus.OK else None

    def put(self, key: str, entry: bytes) -> None:
        status, _ = self._ask("PUT", key, entry)
        if status == http.HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise TooLargeError(f"takes no entry of {shown_size(len(entry))}")
        if status // 100 != 2:
            raise _refusal("PUT", status, f"check {TOKEN_VARIABLE}, or set {READ_ONLY_VARIABLE}=1")

    def _ask(self, method: str, key: str, body: bytes | None) -> tuple[int, bytes]:
        session = _session(self._prefix, self._token)

        def exchange() -> tuple[int, bytes]:
            response = session.request(method, self._prefix + key, data=body, allow_redirects=False, stream=True)
            return response.status_code, self._read(response)

        self._patience.allow_for(len(body or b""))
        try:
            return self._patience.wait_for(exchange)
        except (OSError, ValueError) as error:
            reason = system_reason(error)
            raise ServerError(f"cannot be reached ({reason})" if reason else "gave no proper answer") from None

    def _read(self, response: "requests.Response") -> bytes:
        received = bytearray()
        for piece in response.iter_content(_PIECE):
            received += piece
            self._patience.allow_for(len(piece))
            if len(received) > MOST_BYTES:
                raise ValueError
        return bytes(received)


@functools.cache
def _session(prefix: str, token: str) -> "requests.Session":
    """The steps of a build share its connections."""
    use_installed_packages()
    try:
        import requests
    except ImportError:
        raise ServerError(f"cannot be reached (requests is not installed for {sys.executable})") from None
    session = requests.Session()
    session.trust_env = False  # Neither a proxy nor .netrc, which would replace the token.
    session.verify = trusted_certificates()
    session.headers.update({"Authorization": f"Bearer {token}"} if token else {})
    # A server may close an idle connection just as it is used again.
    once_more = requests.adapters.Retry(total=1, connect=0, respect_retry_after_header=False)
    session.mount(prefix, requests.adapters.HTTPAdapter(max_retries=once_more))
    return session


def system_reason(error: BaseException | None) -> str:
    """Returns what the system said of a failed request, if anything. The library's own text would repeat the URL."""
    while error and not (isinstance(error, OSError) and isinstance(error.errno, int)):
        error = error.__cause__ or error.__context__
    return str(error.strerror) if isinstance(error, OSError) else ""


def _refusal(method: str, status: int, way_in: str) -> ServerError:
    is_denied = status in (http.HTTPStatus.UNAUTHORIZED, http.HTTPStatus.FORBIDDEN, http.HTTPStatus.METHOD_NOT_ALLOWED)
    return RefusalError(f"answered {method} with status {status}" + (f" ({way_in})" if is_denied else ""))
