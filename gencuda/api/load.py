"""`gencuda.load` and `gencuda.load_many` build extensions in the user's cache, and import them.

Each set of arguments has a folder. This file decides whether that is up to date, and so imports little.
"""

import contextlib
import glob
import json
import os
import shlex
import threading
import warnings
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from gencuda.actions.built import Built, read_built
from gencuda.api.arguments import check_arguments, wrong_argument
from gencuda.api.load_folders import folder_for
from gencuda.api.one_target import manifest_text, target_from
from gencuda.api.reloading import import_extensions, is_still_usable
from gencuda.errors import UsageError, system_errors

_StrPath = str | os.PathLike[str]
_loaded: dict[str, tuple[Built, dict[str, ModuleType]]] = {}
_importing = threading.Lock()
_LISTS = (
    "sources",
    "exclude",
    "include_roots",
    "system_include_roots",
    "defines",
    "undefines",
    "libs",
    "lib_dirs",
    "packages",
    "data",
    "when",
)


def load(
    name: str,
    sources: _StrPath | Iterable[_StrPath | Mapping[str, Any]] = (),
    code: Mapping[str, str] | None = None,
    *,
    profile: str | None = None,
    toolchain: Mapping[str, Any] | None = None,
    focus: str | Iterable[str] | None = None,
    verbose: bool = False,
    jobs: int | None = None,
    **target_keys: Any,
) -> ModuleType:
    """Builds a Python extension with these keys, if need be, and returns it. Paths start at the current folder.

    `code` gives further sources and headers as text, by file name. Safe from many threads and processes.
    """
    check_arguments(name=name)
    modules = {name: {"sources": sources, "code": code, **target_keys}}
    return load_many(modules, profile=profile, toolchain=toolchain, focus=focus, verbose=verbose, jobs=jobs)[name]


def load_many(
    modules: Mapping[str, Mapping[str, Any]],
    *,
    profile: str | None = None,
    toolchain: Mapping[str, Any] | None = None,
    focus: str | Iterable[str] | None = None,
    verbose: bool = False,
    jobs: int | None = None,
    **shared_keys: Any,
) -> dict[str, ModuleType]:
    """Builds many extensions side by side, and returns them by name.

    `modules` gives each one's `sources`, `code` and target keys. `shared_keys` hold for all: lists and mappings add up.
    """
    check_arguments(profile=profile, toolchain=toolchain, focus=focus, verbose=verbose, jobs=jobs)
    if not isinstance(modules, Mapping) or not all(isinstance(keys, Mapping) for keys in modules.values()):
        raise wrong_argument("modules", "a mapping of modules' names to mappings of their keys", modules)
    if not modules:
        return {}
    focus = focus if isinstance(focus, str) else "\n".join(focus or ())
    with system_errors():
        files: dict[str, str] = {}
        shared_keys = {key: list(value) if hasattr(value, "__next__") else value for key, value in shared_keys.items()}
        targets = {f"load_{name}": _target(name, _merged(shared_keys, keys), files) for name, keys in modules.items()}
        files["gencuda.yaml"] = manifest_text(targets, toolchain)
        arguments = json.dumps([files, profile, focus, [_matches(target["sources"]) for target in targets.values()]])
        arches = [target.get("arches") for target in targets.values()]
        folder = folder_for(next(iter(modules)), arguments, arches)

        known = _loaded.get(folder)
        if known and known[0].has_the_same_sources() and all(map(is_still_usable, known[1].values())):
            return dict(known[1])
        with contextlib.suppress(OSError):
            os.utime(folder)  # The cache evicts what was used longest ago.
        if not (built := read_built(f"{folder}/build")) or not built.is_current():
            from gencuda.api.load_build import build
            from gencuda.manifest.request import Request

            built = build(folder, files, Request(profile=profile, focus=focus), arches, jobs, verbose=verbose)
        if built.focus_note:
            warnings.warn(built.focus_note, stacklevel=2)
        with _importing:
            _loaded[folder] = built, import_extensions(built)
        return {name: _loaded[folder][1][name] for name in modules}


def _merged(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Adds a module's own keys to the shared ones. Where only one value can hold, its own wins."""
    merged = {**shared, **own}
    for key in (key for key in own if shared.get(key) is not None and own[key] is not None):
        both = shared[key], own[key]
        if key == "flags" and all(isinstance(value, Mapping) for value in both):
            merged[key] = {
                tool: [word for flags in both for word in _words(flags.get(tool, ()))]
                for tool in {**both[0], **both[1]}
            }
        elif key in ("code", "defines") and all(isinstance(value, Mapping) for value in both):
            merged[key] = {**both[0], **both[1]}
        elif key in _LISTS:
            merged[key] = [item for value in both for item in _items(key, value)]
    return merged


def _words(flags: Any) -> list[Any]:
    return shlex.split(flags) if isinstance(flags, str) else list(flags)


def _items(key: str, value: Any) -> list[Any]:
    if key == "defines" and isinstance(value, Mapping):
        return [
            name if text is None else f"{name}={int(text) if isinstance(text, bool) else text}"
            for name, text in value.items()
        ]
    return [value] if isinstance(value, (str, os.PathLike, Mapping)) else list(value)


def _target(name: str, keys: dict[str, Any], files: dict[str, str]) -> dict[str, Any]:
    """Returns the module's target, and adds its code to `files`."""
    code = keys.pop("code", None)
    check_arguments(name=name, code=code, arches=keys.get("arches"))
    if fixed := keys.keys() & {"type", "module"}:
        raise UsageError(f"argument '{min(fixed)}': load makes a Python extension, whose module is `name`")
    if common := keys.keys() & {"profile", "toolchain", "focus", "verbose", "jobs"}:
        raise UsageError(f"argument '{min(common)}' is the same for all modules, so give it to load_many itself")
    target = target_from({"type": "python_extension", "module": name, "sources": (), **keys})
    own = {f"code/{name}/{file}": text for file, text in (code or {}).items()}
    target["sources"] = [*_as_list(target.get("sources")), *own]
    if own:
        target["include_roots"] = [f"code/{name}", *_as_list(target.get("include_roots"))]
    packages = (item.get("name") if isinstance(item, dict) else item for item in _as_list(target.get("packages")))
    if "torch" in packages and "NDEBUG" not in str(target.get("defines")):  # torch's own `load` keeps all asserts.
        target["undefines"] = [*_as_list(target.get("undefines")), "NDEBUG"]
    files |= own
    return target


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _matches(sources: list[Any]) -> list[str]:
    """Returns the files that the globs match, so that a new one is noticed at once."""
    entries = (
        item for entry in sources for item in (_as_list(entry.get("files")) if isinstance(entry, dict) else [entry])
    )
    patterns = (entry for entry in entries if isinstance(entry, str) and glob.has_magic(entry))
    return sorted(path for pattern in patterns for path in glob.glob(pattern, recursive=True))
