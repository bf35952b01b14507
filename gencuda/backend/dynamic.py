"""Reads the requirements that `tool.gencuda.dynamic` takes from files, in the form that setuptools has for that."""

import os
import re
from pathlib import Path
from typing import Any

from gencuda.errors import ManifestError, suggest

_KEYS = ("dependencies", "optional-dependencies")


def fill_in_dynamic(project: Any, dynamic: Any) -> list[str]:
    """Writes the requirements into the table `project`, and returns the files that it read."""
    files: list[str] = []

    def requirements(key: str, entry: Any) -> list[str]:
        names = entry.get("file") if isinstance(entry, dict) and len(entry) == 1 else None
        names = [names] if isinstance(names, str) else names
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise _wrong(key, 'takes {file = ["requirements.txt"]}')
        return [line for name in names for line in _read(os.path.normpath(name), files, ())]

    if not isinstance(dynamic, dict):
        raise _wrong("", "must be a table")
    for key, entry in dynamic.items():
        if key not in _KEYS:
            hint = "write `version: $(version.from.FILE)` in the manifest" if key == "version" else suggest(key, _KEYS)
            raise _wrong(key, "cannot come from a file", hint)
        if not isinstance(project, dict) or key not in project.get("dynamic", ()) or key in project:
            raise _wrong(key, f"needs '{key}' in project.dynamic, and no project.{key}")
        project["dynamic"].remove(key)
        if key == "dependencies" or not isinstance(entry, dict):
            project[key] = requirements(key, entry)
        else:
            project[key] = {extra: requirements(f"{key}.{extra}", own) for extra, own in entry.items()}
    return files


def _read(path: str, files: list[str], above: tuple[str, ...]) -> list[str]:
    if path in above:
        raise ManifestError(f"{path} includes itself")
    files.append(path)
    found = []
    for line in Path(path).read_text("utf-8-sig").replace("\\\n", "").splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[\s=]*(.+)", line):
            found += _read(os.path.normpath(os.path.join(os.path.dirname(path), included[1])), files, (*above, path))
        elif option := re.search(r"(?:^|\s)(--?[a-z][\w-]*)", line):
            raise ManifestError(f"{path} has pip's option {option[1]}, which a package's metadata cannot hold")
        elif line:
            found.append(line)
    return found


def _wrong(key: str, problem: str, hint: str = "") -> ManifestError:
    return ManifestError(f"pyproject.toml: {f'tool.gencuda.dynamic.{key}'.rstrip('.')} {problem}", hint=hint)
