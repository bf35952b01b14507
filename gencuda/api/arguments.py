"""Checks the types of the Python API's arguments, so that a wrong one is an error that names it."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from gencuda.errors import UsageError


def _is_text(value: object) -> bool:
    """Text that can be a file's name or a program's argument."""
    try:
        return isinstance(value, str) and b"\0" not in os.fsencode(value)
    except UnicodeEncodeError:
        return False


def _is_path(value: object) -> bool:
    return _is_text(os.fspath(value) if isinstance(value, os.PathLike) else value)


def _is_many(value: object, is_item: Callable[[Any], bool]) -> bool:
    """An iterator's items cannot be looked at without using them up."""
    if isinstance(value, (str, bytes)) or not isinstance(value, Iterable):
        return False
    return not isinstance(value, Collection) or all(map(is_item, value))


def _is_names(value: object) -> bool:
    return _is_text(value) or _is_many(value, _is_text)


def _is_arches(value: object) -> bool:
    is_number = isinstance(value, int) and not isinstance(value, bool)
    return is_number or _is_text(value) or _is_many(value, lambda item: _is_text(str(item)))


def _is_options(value: object) -> bool:
    if not isinstance(value, Mapping):
        return not value
    return all(_is_text(name) and item is not None and _is_text(str(item)) for name, item in value.items())


def _is_folders(value: object) -> bool:
    return isinstance(value, Mapping) and all(_is_text(name) and _is_path(path) for name, path in value.items())


def _is_code(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        _is_text(name) and _is_text(text) and {"", ".", ".."}.isdisjoint(name.split("/"))
        for name, text in value.items()
    )


_EXPECTED: dict[str, tuple[Callable[[Any], bool], str]] = {
    **dict.fromkeys(("folder", "build_dir", "nvcc", "cuda_compiler", "host_compiler", "cache"), (_is_path, "a path")),
    **dict.fromkeys(("profile", "cuda", "pipeline", "launcher", "remote", "remote_platform"), (_is_text, "a string")),
    **dict.fromkeys(("arches", "ptx"), (_is_arches, "an arch such as 86 or '8.6', or a list of them")),
    **dict.fromkeys(("sanitize", "targets", "focus"), (_is_names, "a name or a list of names")),
    **dict.fromkeys(("strict_arches", "offline", "verbose"), (lambda value: value in (True, False), "True or False")),
    "name": (
        lambda value: _is_text(value) and value.isidentifier() and value.isascii(),
        "a module's name, without dots",
    ),
    "code": (_is_code, "a mapping of file names, such as 'k.cu', to their text"),
    "override": (_is_folders, "a mapping of names to paths"),
    "options": (_is_options, "a mapping of names to strings, numbers or booleans"),
    "toolchain": (lambda value: isinstance(value, Mapping) or not value, "a mapping of a toolchain's keys"),
    "memory": (lambda value: _is_text(value) or type(value) is int, "a size such as '8G', or a number of bytes"),
    **dict.fromkeys(("jobs", "remote_jobs"), (lambda value: str(value).isdecimal(), "a whole number")),
}
_NEVER_NONE = ("folder", "targets", "name")


def check_arguments(**given: object) -> None:
    """Takes arguments of `configure`, `Build.make`, `compile_bytes` and `load` under their own names."""
    for name, value in given.items():
        is_right, expected = _EXPECTED[name]
        if (value is not None or name in _NEVER_NONE) and not is_right(value):
            raise wrong_argument(name, expected, value)


def check_text(name: str, text: str) -> str:
    if not _is_text(text):
        raise wrong_argument(name, "text", text)
    return text


def wrong_argument(name: str, expected: str, value: object) -> UsageError:
    shown = f"{value!a:.80}"
    hint = "text must hold no NUL, and fit the locale's encoding; see PYTHONUTF8" if "\\" in shown else ""
    return UsageError(f"argument '{name}' takes {expected}, not {shown}", hint=hint)
