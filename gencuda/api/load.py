"""`gencuda.load`: builds an extension in the user's cache, and imports it.

Each set of arguments has a folder. This file decides whether that is up to date, and so imports little.
"""

import glob
import json
import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from gencuda.api.arguments import check_arguments
from gencuda.api.load_record import Built, folder_for, read_built
from gencuda.api.one_target import manifest_text, target_from
from gencuda.api.reloading import import_extension, is_still_usable
from gencuda.errors import UsageError, system_errors

_StrPath = str | os.PathLike[str]
_loaded: dict[str, tuple[Built, ModuleType]] = {}
_importing = threading.Lock()


def load(
    name: str,
    sources: _StrPath | Iterable[_StrPath | Mapping[str, Any]] = (),
    code: Mapping[str, str] | None = None,
    *,
    profile: str | None = None,
    toolchain: Mapping[str, Any] | None = None,
    focus: str | Iterable[str] | None = None,
    **target_keys: Any,
) -> ModuleType:
    """Builds a Python extension with these keys, if need be, and returns it. Paths start at the current folder.

    `code` gives further sources and headers as text, by file name. Safe from many threads and processes.
    """
    check_arguments(
        name=name, code=code, profile=profile, toolchain=toolchain, arches=target_keys.get("arches"), focus=focus
    )
    focus = focus if isinstance(focus, str) else "\n".join(focus or ())
    if fixed := target_keys.keys() & {"type", "module"}:
        raise UsageError(f"argument '{min(fixed)}': load makes a Python extension, whose module is `name`")
    with system_errors():
        target = target_from({"type": "python_extension", "module": name, "sources": sources, **target_keys})
        files = {f"code/{file}": text for file, text in (code or {}).items()}
        patterns = _as_list(target.get("sources"))
        target["sources"] = [*patterns, *files]
        if files:
            target["include_roots"] = [*_as_list(target.get("include_roots")), "code"]
        files["gencuda.yaml"] = manifest_text(target, toolchain)
        folder = folder_for(name, json.dumps([files, profile, focus, _matches(patterns)]))

        known = _loaded.get(folder)
        if known and known[0].is_current(in_full=False) and is_still_usable(known[1]):
            return known[1]
        built = _up_to_date(folder)
        if not built:
            from gencuda.api.load_build import build
            from gencuda.manifest.request import Request

            built = build(folder, files, Request(profile=profile, focus=focus), target.get("arches"), _up_to_date)
        if built.focus_note:
            warnings.warn(built.focus_note, stacklevel=2)
        with _importing:
            known = _loaded.get(folder)
            is_same = known and known[0].library == built.library and is_still_usable(known[1])
            module = known[1] if known and is_same else import_extension(name, built)
            _loaded[folder] = built, module
        return module


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _matches(sources: list[Any]) -> list[str]:
    """So that a new file is noticed at once."""
    entries = (
        item for entry in sources for item in (_as_list(entry.get("files")) if isinstance(entry, dict) else [entry])
    )
    patterns = (entry for entry in entries if isinstance(entry, str) and glob.has_magic(entry))
    return sorted(path for pattern in patterns for path in glob.glob(pattern, recursive=True))


def _up_to_date(folder: str) -> Built | None:
    built = read_built(folder)
    return built if built and built.is_current(in_full=True) and os.path.exists(built.library) else None
