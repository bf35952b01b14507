"""A cache in an object store, through obstore: the object `PATH/FORMAT-KEY` of an S3, Google or Azure bucket."""

import configparser
import functools
import os
import re
import sys
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from gencuda.cache.entries import FORMAT
from gencuda.cache.server import Patience, RefusalError, ServerError, use_installed_packages
from gencuda.cache.settings import READ_ONLY_VARIABLE

_Answer = TypeVar("_Answer")
_FROM_AN_AWS_PROFILE = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token", "region", "endpoint_url")
_ENDPOINTS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_CODE = re.compile(r"<Code>(\w+)</Code>")
_MEANING_ABSENT = ("NoSuchKey", "BlobNotFound", "AccessDenied")
"""S3 gives the last for a missing object to whoever may not list the bucket."""


class Bucket:
    def __init__(self, url: str) -> None:
        self._url, self._patience = url, Patience()

    def get(self, key: str) -> bytes | None:
        def download(store: Any) -> bytes:
            found = store.get(f"{FORMAT}-{key}")
            self._patience.allow_for(found.meta["size"])
            return bytes(found.bytes())

        try:
            return self._ask(download)
        except _AbsentError:
            return None

    def put(self, key: str, entry: bytes) -> None:
        self._patience.allow_for(len(entry))
        self._ask(lambda store: store.put(f"{FORMAT}-{key}", entry, use_multipart=False))

    def _ask(self, question: Callable[[Any], _Answer]) -> _Answer:
        """Puts errors into gencuda's own words, since the library's text could hold a signed address or a key."""
        use_installed_packages()
        try:
            from obstore.exceptions import PermissionDeniedError
        except ImportError:
            raise ServerError(f"cannot be reached (gencuda[bucket] is not installed for {sys.executable})") from None
        try:
            store = _store(self._url)
            return self._patience.wait_for(lambda: question(store))
        except (ServerError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # obstore's panics are no ordinary exceptions.
            code = found[1] if (found := _CODE.search(str(error))) else ""
            if isinstance(error, (FileNotFoundError, PermissionDeniedError)) and code in ("", *_MEANING_ABSENT):
                raise _AbsentError(f"denied access (check the credentials, or set {READ_ONLY_VARIABLE}=1)") from None
            hint = "check its endpoint, region and credentials"
            raise ServerError(f"answered {code}" if code else f"cannot be reached ({hint})") from None


class _AbsentError(RefusalError):
    """The store has no such object for this user. After an upload, that is a refusal."""


@functools.cache
def _store(url: str) -> Any:
    from obstore.store import from_url

    for name, value in os.environ.items():
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_")):
            os.putenv(name, value.strip())  # obstore panics at the carriage return that a file of variables may leave.
            if name in _ENDPOINTS and value.strip() and not value.strip().startswith(("http://", "https://")):
                raise ServerError(f"cannot be reached ({name} must start with http:// or https://)")
    scheme, _, rest = url.partition("://")
    options: dict[str, Any] = {
        "config": _aws_profile() if scheme.lower() == "s3" else {},
        # Plain HTTP is used only with an endpoint that the user has named so.
        "client_options": {"allow_http": True, "timeout": timedelta(hours=1)},  # The patience ends it sooner.
        "retry_config": {"max_retries": 1, "retry_timeout": timedelta(seconds=5)},
    }
    return from_url(f"{scheme.lower()}://{rest}", **options)


def _aws_profile() -> dict[str, str]:
    """Returns the settings in the files of `aws configure`, which obstore does not read. Variables win over them."""
    profile, found = os.environ.get("AWS_PROFILE") or "default", dict[str, str]()
    files = (
        (
            os.environ.get("AWS_CONFIG_FILE") or "~/.aws/config",
            "default" if profile == "default" else f"profile {profile}",
        ),
        (os.environ.get("AWS_SHARED_CREDENTIALS_FILE") or "~/.aws/credentials", profile),
    )
    for path, section in files:
        (parser := configparser.RawConfigParser(strict=False)).read(os.path.expanduser(path), encoding="utf-8-sig")
        found |= {key: parser[section][key] for key in _FROM_AN_AWS_PROFILE if parser.has_option(section, key)}
    overridden_by = {
        "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
        "endpoint_url": _ENDPOINTS,
    }
    return {
        key: value
        for key, value in found.items()
        if not any(map(os.environ.get, overridden_by.get(key, ("AWS_ACCESS_KEY_ID",))))
    }
