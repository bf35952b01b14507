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
from gencuda.cache.server import RefusalError, ServerError, use_installed_packages
from gencuda.cache.settings import READ_ONLY_VARIABLE

_Answer = TypeVar("_Answer")
_FROM_AN_AWS_PROFILE = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token", "region", "endpoint_url")
_REASONS = (
    r"<Code>(\w+)</Code>|(timed out|Connection refused|dns error|certificate|region|\b[45][0-9][0-9] [A-Z][A-Za-z ]+)"
)


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url

    def get(self, key: str) -> bytes | None:
        """S3 answers 403 for a missing object to whoever may not list the bucket."""
        try:
            return self._ask(lambda store: bytes(store.get(f"{FORMAT}-{key}").bytes()))
        except RefusalError:
            return None

    def put(self, key: str, entry: bytes) -> None:
        self._ask(lambda store: store.put(f"{FORMAT}-{key}", entry, use_multipart=False))

    def _ask(self, question: Callable[[Any], _Answer]) -> _Answer:
        use_installed_packages()
        try:
            from obstore.exceptions import BaseError, PermissionDeniedError
        except ImportError:
            raise ServerError(f"cannot be reached (gencuda[bucket] is not installed for {sys.executable})") from None
        try:
            return question(_store(self._url))
        except FileNotFoundError:
            raise RefusalError("has no such bucket") from None
        except PermissionDeniedError:
            raise RefusalError(f"denied access (check the credentials, or set {READ_ONLY_VARIABLE}=1)") from None
        except (BaseError, OSError, ValueError, configparser.Error) as error:
            # The library's whole text could hold a signed address or a key.
            reasons = dict.fromkeys("".join(found).strip() for found in re.findall(_REASONS, str(error)))
            raise ServerError(f"cannot be used ({', '.join(reasons) or 'check its credentials'})") from None


@functools.cache
def _store(url: str) -> Any:
    from obstore.store import from_url

    scheme, _, rest = url.partition("://")
    options: dict[str, Any] = {
        "config": _aws_profile() if scheme.lower() == "s3" else {},
        # Plain HTTP is used only with an endpoint that the user has named so.
        "client_options": {
            "allow_http": True,
            "connect_timeout": timedelta(seconds=3),
            "timeout": timedelta(seconds=60),
        },
        "retry_config": {"max_retries": 1, "retry_timeout": timedelta(seconds=5)},
    }
    return from_url(f"{scheme.lower()}://{rest}", **options)


def _aws_profile() -> dict[str, str]:
    """obstore reads AWS's variables, but not the files that `aws configure` writes. The variables win."""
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
        "endpoint_url": ("AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    }
    return {
        key: value
        for key, value in found.items()
        if not any(map(os.environ.get, overridden_by.get(key, ("AWS_ACCESS_KEY_ID",))))
    }
