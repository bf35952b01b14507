"""Turns Python arguments into a manifest, and its messages back into ones about those arguments."""

import contextlib
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gencuda.api.arguments import check_text, wrong_argument
from gencuda.errors import Error, Notice, shown_path

_PATH_KEYS = frozenset(
    {"sources", "files", "exclude", "stubs", "include_roots", "system_include_roots", "lib_dirs", "embed", "data"}
)
_NAME_OR_PATH_KEYS = frozenset({"libs", "c", "cxx", "ar", "nasm", "nvcc", "cuda_compiler"})
TARGET = "code"


def target_from(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _plain(value, name, name) for name, value in keys.items() if value is not None}


def manifest_text(targets: dict[str, dict[str, Any]], toolchain: Mapping[str, Any] | None) -> str:
    chosen = {"toolchain": "given"} if toolchain else {}
    manifest: dict[str, Any] = {"targets": {name: target | chosen for name, target in targets.items()}}
    if toolchain:
        manifest["toolchains"] = {"given": _plain(toolchain, "", "toolchain")}
    return json.dumps(manifest, ensure_ascii=False, indent=2)


@contextlib.contextmanager
def blaming_arguments(manifest_path: str, arches: object) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.notices = tuple(_of_arguments(notice, manifest_path, arches) for notice in error.notices)
        error.args = (error.notices[0].message,)
        raise


def _argument_at(text: str, line: int) -> str:
    """Names the argument that a line of our manifest came from. A target as a whole stands for its sources."""
    above = "\n".join(text.split("\n")[:line])
    if '\n  "toolchains":' in above:
        return "'toolchain'"
    *_, module, own_lines = "", "", *re.split(r'\n {4}"(?:load_)?(.*?)":', above)
    keys = re.findall(r'^ {6}"(.*?)":', own_lines, re.MULTILINE) or ["sources"]
    return f"'{keys[-1]}'" + (f" of '{module}'" if text.count('\n    "load_') > 1 else "")


def _of_arguments(notice: Notice, path: str, arches: object) -> Notice:
    """The caller never saw our manifest, and it may be gone."""
    hint = notice.hint.replace("this manifest", "the current folder")
    quoted = re.match(r"'(.+?)'", notice.message)
    if notice.position and notice.position.document.path == path:
        name = _argument_at(notice.position.document.text, notice.position.line)
    elif not notice.position and arches and quoted and quoted[1] in str(arches).lower():
        name = "'arches'"  # As the project's, they have no position.
    else:
        return notice._replace(hint=hint)
    return Notice(notice.level, f"argument {name}: {notice.message}", None, hint)


def pass_on(warning: str, path: str, text: str) -> bool:
    """Makes a Python warning of one that points at an argument, and returns whether this one does."""
    if found := re.match(rf"{re.escape(shown_path(path))}:(\d+):\d+: warning: (.*)\n.*\n.*", warning):
        message = f"argument {_argument_at(text, int(found[1]))}: {found[2]}{warning[found.end() :]}"
        warnings.warn(message, stacklevel=3)
    return bool(found)


def _plain(value: Any, key: str, argument: str) -> Any:
    """A Python value as a manifest would hold it. `key` is the nearest one above it."""
    if isinstance(value, Mapping) and key == "defines":
        values = ((name, int(item) if isinstance(item, bool) else item) for name, item in value.items())
        return [check_text(argument, name if item is None else f"{name}={item}") for name, item in values]
    if isinstance(value, Mapping):
        return {
            check_text(argument, str(name)): _plain(item, "" if key == "flags" else name, argument)
            for name, item in value.items()
            if item is not None
        }
    if isinstance(value, (str, os.PathLike)):
        text = check_text(argument, os.fspath(value))
        is_path = key in _PATH_KEYS or (
            key in _NAME_OR_PATH_KEYS and ("/" in text or text.endswith((".a", ".o", ".so")))
        )
        is_path = is_path or (key == "precompiled_header" and not text.startswith("<"))
        return os.path.abspath(text).replace("$(", "$$(") if is_path else text
    if isinstance(value, Iterable) and not isinstance(value, (bytes, bytearray)):
        return [_plain(item, key, argument) for item in value]
    if not isinstance(value, (int, float)):
        raise wrong_argument(argument, "strings, paths, numbers and booleans, or lists and mappings of them", value)
    return value
