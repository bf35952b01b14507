"""Where the cache is, and how it may be used. A wrong setting is a ValueError that says what would be right."""

import os

LOCATION_VARIABLE = "GENCUDA_CACHE"
SIZE_VARIABLE = "GENCUDA_CACHE_SIZE"
TOKEN_VARIABLE = "GENCUDA_CACHE_TOKEN"
READ_ONLY_VARIABLE = "GENCUDA_CACHE_READ_ONLY"
OFF, AUTO = "off", "auto"

_DEFAULT_SIZE = "5G"
_UNITS = {"": 0, "K": 10, "M": 20, "G": 30, "T": 40}
_BOOLEANS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("", "0", "false", "no", "off"), False)


def parse_size(text: str, name: str) -> int:
    """Returns the size in bytes. `name` is the flag or variable that gave it."""
    number = text.strip().upper().removesuffix("B").removesuffix("I")
    digits = number.rstrip("KMGT")
    unit, digits = number[len(digits) :], digits.strip()
    if unit in _UNITS and digits.isascii() and digits.replace(".", "", 1).isdecimal() and len(digits) < 20:
        size = int(float(digits) * (1 << _UNITS[unit]))
        # A bare number is more likely meant as megabytes than as bytes.
        if size >= 1 << 10 and text.strip()[-1].isalpha():
            return size
    raise ValueError(f"{name} takes a size such as 500M or 8G, not '{text}'")


def shown_size(size: int) -> str:
    unit = next((unit for unit in "TGM" if size >= 1 << _UNITS[unit]), "K")
    return f"{size / (1 << _UNITS[unit]):.1f} {unit}B"


def is_bucket(location: str) -> bool:
    return location.lower().startswith(("s3://", "gs://", "az://"))


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://")) or is_bucket(location)


def checked_location(text: str, start: str = "") -> str:
    """`off`, `auto`, a server's URL, or a folder's absolute path. A relative one is taken from `start`."""
    if not (text := text.strip()):
        return ""
    if (is_on := (_BOOLEANS | {"none": False, AUTO: True, "default": True}).get(text.lower())) is not None:
        return AUTO if is_on else OFF
    if ":" not in text.partition("/")[0]:
        return os.path.abspath(os.path.join(start, os.path.expanduser(text)))
    from urllib.parse import urlsplit

    # No message repeats the URL, which may hold a secret.
    if not {"@", "?", "#"}.isdisjoint(text):
        raise ValueError(f"the cache's URL may hold no user, password or query; put a token in {TOKEN_VARIABLE}")
    try:
        url = urlsplit(text)
        is_right = is_url(text) and url.hostname and url.port != 0
    except ValueError:
        is_right = False
    if not is_right or not (text.isascii() and text.isprintable()) or " " in text:
        raise ValueError(
            "the cache's URL must look like http://HOST[:PORT]/PATH, https://..., or s3://, gs:// or az://BUCKET/PATH"
        )
    return text.rstrip("/")


class Settings:
    """`location` is a checked one."""

    def __init__(self, location: str) -> None:
        self.url = location if is_url(location) else ""
        self.is_off = location == OFF
        self.folder = location if os.path.isabs(location) else default_folder()
        self.most_bytes = parse_size(os.environ.get(SIZE_VARIABLE) or _DEFAULT_SIZE, SIZE_VARIABLE)
        self.token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (self.token.isascii() and self.token.isprintable()):
            raise ValueError(f"{TOKEN_VARIABLE} holds a character that cannot be sent")
        self.is_read_only = is_read_only()
        """Of the server. The folder in front of it is always written."""


def is_read_only() -> bool:
    if (text := os.environ.get(READ_ONLY_VARIABLE, "").strip().lower()) not in _BOOLEANS:
        raise ValueError(f"{READ_ONLY_VARIABLE} takes 1 or 0, not '{text}'")
    return _BOOLEANS[text]


def default_folder() -> str:
    home = os.environ.get("XDG_CACHE_HOME", "")
    return os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "gencuda")
