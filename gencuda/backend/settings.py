"""Reads a frontend's config-settings, which are named after the flags of `gencuda build`."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from gencuda.cache.settings import LOCATION_VARIABLE, OFF, is_bucket
from gencuda.errors import UsageError, suggest
from gencuda.manifest.request import CUDA_MODES, PIPELINES, Request
from gencuda.manifest.values import BOOLEANS
from gencuda.remote.settings import ADDRESS_VARIABLE

Given = Mapping[str, Any] | None

_INTERNAL = ("options", "override", "export", "for_python", "wheel", "editable", "version")
_FLAGS = {name.replace("_", "-"): name for name in Request._fields if name not in _INTERNAL}
_PAIRS = {"D": "options", "override": "override"}
_CHOICES = {"cuda": CUDA_MODES, "pipeline": PIPELINES}


class Settings(NamedTuple):
    request: Request
    build_dir: str | None
    jobs: int | None


def read_settings(given: Given) -> Settings:
    fields: dict[str, Any] = {"options": {}, "override": {}}
    others: dict[str, str] = {}
    for written, values in (given or {}).items():
        key = written.lstrip("-").replace("_", "-")
        key = {"B": "build-dir", "j": "jobs"}.get(key, key)
        for value in map(str, values if isinstance(values, list) else [values]):
            if key in _PAIRS:
                name, has_value, meaning = value.partition("=")
                if not name or (key == "override" and not meaning):
                    raise _wrong(key, "NAME=VALUE", value)
                fields[_PAIRS[key]][name] = meaning if has_value else "true"
            elif key == "focus":
                fields[key] = f"{fields.get(key, '')}\n{value}"
            elif key in _FLAGS:
                fields[_FLAGS[key]] = _flag(key, value)
            elif key in ("build-dir", "jobs"):
                others[key] = value
            else:
                hint = suggest(key, [*_FLAGS, *_PAIRS, "build-dir", "jobs"])
                raise UsageError(f"unknown config-setting '{written}'", hint=f"{hint}; D=NAME=VALUE sets an option")
    if (jobs := others.get("jobs")) is not None and not (jobs.isdecimal() and int(jobs)):
        raise _wrong("jobs", "a positive number", jobs)
    request = Request(**fields, for_python=True).with_absolute_paths()
    return Settings(request, others.get("build-dir") or None, int(jobs) if jobs else None)


def clients_needed(request: Request) -> list[str]:
    """An isolated build has gencuda without its extras."""
    farm = request.remote or os.environ.get(ADDRESS_VARIABLE) or OFF
    needs = ["grpcio>=1.62", "protobuf>=4.25"] if farm != OFF else []
    return needs + ["obstore>=0.7"] * is_bucket(request.cache or os.environ.get(LOCATION_VARIABLE, ""))


def _flag(key: str, value: str) -> str | bool:
    if Request._field_defaults[_FLAGS[key]] is False:
        if (meaning := BOOLEANS.get(value.lower() or "true")) is None:
            raise _wrong(key, "true or false", value)
        return meaning
    if key in _CHOICES and value.lower() not in _CHOICES[key]:
        raise _wrong(key, " or ".join(_CHOICES[key]), value)
    return value.lower() if key in _CHOICES else value


def _wrong(key: str, expected: str, value: str) -> UsageError:
    return UsageError(f"config-setting '{key}' takes {expected}, not '{value}'")
