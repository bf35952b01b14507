"""Where the farm is, and how it may be used. A wrong setting is a ValueError that says what would be right."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from gencuda.cache.settings import is_read_only

ADDRESS_VARIABLE = "GENCUDA_REMOTE"
JOBS_VARIABLE = "GENCUDA_REMOTE_JOBS"
PLATFORM_VARIABLE = "GENCUDA_REMOTE_PLATFORM"
RECORDED_VARIABLES = (ADDRESS_VARIABLE, JOBS_VARIABLE, PLATFORM_VARIABLE)
"""These do what the three --remote flags do. The variables below are never recorded."""
TOKEN_VARIABLE = "GENCUDA_REMOTE_TOKEN"
AUTHORITY_VARIABLE = "GENCUDA_REMOTE_CA"
PATIENCE_VARIABLE = "GENCUDA_REMOTE_PATIENCE"
LOCAL_JOBS_VARIABLE = "GENCUDA_LOCAL_JOBS"
"""With a farm, Ninja is told to start more steps than may run here. This tells the helper how many may."""

_DEFAULT_JOBS, _MOST_JOBS, _DEFAULT_PATIENCE_SECONDS = 64, 1000, 30
_NO_FARM = ("", "off", "none", "no", "false", "0")
_OVER_A_NETWORK = re.compile(
    r"(?i)grpc(s?)://([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?(?:/([\w./-]*))?", re.ASCII
)


class FarmSettings(NamedTuple):
    address: str
    target: str
    """The address as gRPC takes it."""
    instance: str
    is_secure: bool
    jobs: int
    """With 0, only the farm's action cache is used."""
    platform: tuple[tuple[str, str], ...]
    token: str
    patience: float
    """After this many seconds, a stage also starts here if a slot is idle."""


def checked_address(text: str, start: str = "") -> str:
    """Returns `off` or an address. A socket's relative path is taken from `start`."""
    if (text := text.strip()).lower() in _NO_FARM:
        return "off"
    if path := text.startswith("unix:") and text.removeprefix("unix:").removeprefix("//"):
        return "unix:" + os.path.abspath(os.path.join(start, os.path.expanduser(path)))
    # No message repeats the address, which may hold a secret.
    if not {"@", "?", "#"}.isdisjoint(text):
        raise ValueError(f"the farm's address may hold no user, password or query; put a token in {TOKEN_VARIABLE}")
    if not (found := _OVER_A_NETWORK.fullmatch(text)) or not 0 < int(found[3] or 1) < 1 << 16:
        raise ValueError("the farm's address must look like grpc://HOST:PORT[/INSTANCE], grpcs://... or unix:PATH")
    return text.rstrip("/")


def read_farm_settings(recorded: Mapping[str, str], flags: Mapping[str, str]) -> FarmSettings | None:
    """Both mappings are by variable. A flag wins over this shell's variable, and that over a recorded one."""
    given = {**recorded, **{name: value for name, value in os.environ.items() if value.strip()}, **flags}
    if (address := checked_address(given.get(ADDRESS_VARIABLE, ""))) == "off":
        return None
    target, instance, is_secure = address, "", False
    if found := _OVER_A_NETWORK.fullmatch(address):
        is_secure, instance = bool(found[1]), found[4] or ""
        target = f"dns:///{found[2]}:{found[3] or (443 if is_secure else 80)}"
    if (
        not re.fullmatch("[0-9]{1,4}", jobs := given.get(JOBS_VARIABLE, str(_DEFAULT_JOBS)).strip())
        or int(jobs) > _MOST_JOBS
    ):
        raise ValueError(f"--remote-jobs and {JOBS_VARIABLE} take a number from 0 to {_MOST_JOBS}, not '{jobs}'")
    patience = given.get(PATIENCE_VARIABLE, str(_DEFAULT_PATIENCE_SECONDS)).strip()
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", patience):
        raise ValueError(f"{PATIENCE_VARIABLE} takes a number of seconds, not '{patience}'")
    if not ((token := given.get(TOKEN_VARIABLE, "").strip()).isascii() and token.isprintable()):
        raise ValueError(f"{TOKEN_VARIABLE} holds a character that cannot be sent")
    is_read_only()  # This raises now if that variable is wrong, and not in the middle of a build.
    platform = _properties(given.get(PLATFORM_VARIABLE, ""))
    return FarmSettings(address, target, instance, is_secure, int(jobs), platform, token, float(patience))


def _properties(text: str) -> tuple[tuple[str, str], ...]:
    """A comma starts another property only where a name and `=` follow it. The protocol wants them sorted."""
    items = [] if text.strip().lower() in _NO_FARM else re.split(r",(?=\s*[\w.:/-]+\s*=)", text)
    pairs = [item.partition("=") for item in items]
    if not all(name.strip() and sign for name, sign, _ in pairs) or not text.isprintable():
        raise ValueError(f"--remote-platform and {PLATFORM_VARIABLE} take NAME=VALUE,NAME=VALUE, not '{text}'")
    return tuple(sorted({(name.strip(), value.strip()) for name, _, value in pairs}))
