"""`gencuda.compile_bytes`: builds one target without a project, and returns its file."""

import contextlib
import json
import os
import re
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from gencuda.api.arguments import check_arguments, check_text, wrong_argument
from gencuda.api.build import StrPath, configure
from gencuda.disk.files import digest, write_if_changed
from gencuda.disk.locks import locked
from gencuda.disk.watch import STATE_FOLDER
from gencuda.errors import BuildError, Error, Notice, UsageError, shown_path, system_errors
from gencuda.manifest.document import NAMES

_PATH_KEYS = frozenset(
    {"sources", "files", "exclude", "stubs", "include_roots", "system_include_roots", "lib_dirs", "embed"}
)
_NAME_OR_PATH_KEYS = frozenset({"libs", "c", "cxx", "ar", "nasm", "nvcc"})
_TARGET = "code"


def compile_bytes(
    sources: StrPath | Iterable[StrPath | Mapping[str, Any]],
    *,
    type: str = "cubin",
    toolchain: Mapping[str, Any] | None = None,
    profile: str | None = None,
    build_dir: StrPath | None = None,
    **keys: Any,
) -> bytes:
    """Builds a target with these keys, which must make one file. Paths start at the current folder.

    `toolchain` holds a toolchain's keys. With `build_dir`, what is built is kept there, and reused while it is
    up to date; without, nothing is left behind. Safe from many threads and processes.
    """
    check_arguments(toolchain=toolchain, profile=profile, build_dir=build_dir, arches=keys.get("arches"))
    with system_errors(), contextlib.ExitStack() as stack:
        given = {"type": type, "sources": sources, **keys}
        target = {name: _plain(value, name, name) for name, value in given.items() if value is not None}
        manifest: dict[str, Any] = {"targets": {_TARGET: target}}
        if toolchain:
            manifest["toolchains"] = {"given": _plain(toolchain, "", "toolchain")}
            target["toolchain"] = "given"
        text = json.dumps(manifest, ensure_ascii=False, indent=2)
        if build_dir is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="gencuda-"))
        else:
            folder = os.path.join(build_dir, digest(text, profile or "")[:16])
            try:
                stack.enter_context(locked(os.path.join(folder, STATE_FOLDER, "lock")))
            except OSError as error:
                raise UsageError(f"argument 'build_dir': cannot use {os.fspath(build_dir)}: {error.strerror}") from None
        path = os.path.join(os.path.realpath(folder), NAMES[0])
        write_if_changed(path, text)
        try:
            # The arches are the project's too, so that the machine's GPUs are not asked for in vain.
            build = configure(folder, profile=profile, arches=target.get("arches"))
            for warning in build.warnings:
                _pass_on(warning, path, text)
            result = build.make([_TARGET])
        except Error as error:
            error.notices = tuple(_of_arguments(notice, path, target.get("arches")) for notice in error.notices)
            error.args = (error.notices[0].message,)
            raise
        if not result.ok:
            raise BuildError(f"the compile failed\n{result.diagnostics}")
        files = result.artifacts[_TARGET]
        if len(files) != 1:
            names = ", ".join(file.name for file in files) or "none"
            hint = "name one arch in 'arches', or use a 'type' such as fatbin or static_library"
            raise UsageError(f"compile_bytes returns one file, and this makes: {names}", hint=hint)
        return files[0].read_bytes()


def _argument_at(text: str, line: int) -> str:
    """The argument that a line of our manifest came from. The target as a whole stands for its sources."""
    above = "\n".join(text.split("\n")[:line])
    keys = re.findall(r'^ {6}"(.*?)":', above, re.MULTILINE)
    return "toolchain" if '\n  "toolchains":' in above else keys[-1] if keys else "sources"


def _of_arguments(notice: Notice, path: str, arches: object) -> Notice:
    """The caller never saw our manifest, and it may be gone."""
    hint = notice.hint.replace("this manifest", "the current folder")
    quoted = re.match(r"'(.+?)'", notice.message)
    if notice.position and notice.position.document.path == path:
        name = _argument_at(notice.position.document.text, notice.position.line)
    elif not notice.position and arches and quoted and quoted[1] in str(arches).lower():
        name = "arches"  # As the project's, they have no position.
    else:
        return notice._replace(hint=hint)
    return Notice(notice.level, f"argument '{name}': {notice.message}", None, hint)


def _pass_on(warning: str, path: str, text: str) -> None:
    """Makes a Python warning of one that points at an argument."""
    if found := re.match(rf"{re.escape(shown_path(path))}:(\d+):\d+: warning: (.*)\n.*\n.*", warning):
        message = f"argument '{_argument_at(text, int(found[1]))}': {found[2]}{warning[found.end() :]}"
        warnings.warn(message, stacklevel=3)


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
        return os.path.abspath(text).replace("$(", "$$(") if is_path else text
    if isinstance(value, Iterable) and not isinstance(value, (bytes, bytearray)):
        return [_plain(item, key, argument) for item in value]
    if not isinstance(value, (int, float)):
        raise wrong_argument(argument, "strings, paths, numbers and booleans, or lists and mappings of them", value)
    return value
