"""What the stamps stand for: `$(version)`, `$(git.…)`, `$(fetch.…)`, and the versions of files and tools."""

import ast
import functools
import os
import platform
import re
from collections.abc import Callable, Mapping

from gencuda.disk.files import read
from gencuda.errors import ManifestError, Notice, Report, Text, suggest
from gencuda.fetch.fetches import SHORT_COMMIT, Fetches
from gencuda.packages.python.torch import installed_torch
from gencuda.resolve.evaluate import stamps
from gencuda.resolve.evaluate.lineage import Subproject
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.toolchain import Toolchain

_VERSION_PARTS = ("major", "minor", "patch")
_NUMBERS_THAT_MATTER = {"cuda": 1, "torch": 2, "python": 2}
"""A build runs with any release of these whose version starts with the same numbers."""


class Facts:
    def __init__(self, machine: Machine, fetches: Fetches, report: Report, versions: Mapping[str, str]) -> None:
        """`versions` replace those of the manifests in these folders."""
        self._versions = versions
        self._machine, self._fetches, self._report = machine, fetches, report
        self._ask_git = functools.cache(stamps.ask_git)

    def value(
        self, name: Text, here: Subproject, toolchain: Toolchain, expand: Callable[[Subproject, Text], str]
    ) -> str | None:
        """Returns None for any other name. `expand` gives a text its meaning in some manifest."""
        path, has_default, default = name.value.partition(":-")
        first, _, rest = path.partition(".")
        try:
            if first == "version" and rest in ("", *_VERSION_PARTS):
                return _version(name, here, rest, lambda at, text: self._versions.get(at.folder) or expand(at, text))
            if first == "version" and rest.startswith("from."):
                return self._version_in(Text(rest.removeprefix("from."), name.position), here.folder)
            if first in _NUMBERS_THAT_MATTER and rest in ("version", *(f"version.{part}" for part in _VERSION_PARTS)):
                if not (version := version_of_tool(first, toolchain)):
                    raise stamps.NoAnswer("there is no CUDA toolkit" if first == "cuda" else "torch is not installed")
                part = rest.partition(".")[2]
                return _part(version, part) if part else ".".join(version.split(".")[: _NUMBERS_THAT_MATTER[first]])
            if first == "git" and rest:
                return self._stamp(here.top, here.folder, Text(rest, name.position))
            if first == "fetch" and rest:
                source, _, question = rest.partition(".")
                folder = self._fetches.get(Text(source, name.position)).folder
                return self._stamp(folder, folder, Text(question, name.position)) if question else folder
        except stamps.NoAnswer as reason:
            if not has_default:
                hint = f"give it a default, as in $({path}:-unknown)"
                raise ManifestError(f"$({path}) has no value: {reason}", name.position, hint) from None
            if not reason.is_expected or (first == "git" and self._versions):  # An sdist has left git behind.
                self._report(Notice("warning", f"$({path}) takes its default: {reason}", name.position))
            return default
        return None

    def _version_in(self, file: Text, folder: str) -> str:
        """Reads a Python file's `__version__` without running it, or the only word of any other file."""
        if not self._machine.watcher.file(path := os.path.join(folder, file.value)):
            raise stamps.NoAnswer(f"{file.value} does not exist")
        is_python = path.endswith(".py")
        if (
            len(
                found := _versions_set_by(read(path))
                if is_python
                else set(read(path).decode("utf-8-sig", "replace").split())
            )
            != 1
        ):
            wanted = "set `__version__` to one string, outside any function" if is_python else "hold only the version"
            raise ManifestError(f"{file.value} must {wanted}", file.position)
        return found.pop()

    def _stamp(self, top: str, folder: str, question: Text) -> str:
        if question.value not in stamps.QUESTIONS:
            message = f"unknown question '{question.value}' about a checkout"
            raise ManifestError(message, question.position, suggest(question.value, stamps.QUESTIONS))
        if (fetched := self._fetches.holding(folder)) and not fetched.is_override:  # It has no history.
            if not fetched.commit:
                raise stamps.NoAnswer(f"'{fetched.source.name}' does not come from git")
            if question.value == "version":
                raise stamps.NoAnswer(f"'{fetched.source.name}' is fetched without its tags")
            return fetched.commit if question.value == "commit" else fetched.commit[:SHORT_COMMIT]
        return self._ask_git(self._machine, top, folder, question.value)


def _versions_set_by(code: bytes) -> set[str]:
    """Returns the strings that Python code gives `__version__`, or nothing if it also sets that in any other way."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return set()
    plain = {
        target: item.value.value
        for item in tree.body
        if isinstance(item, (ast.Assign, ast.AnnAssign))
        and isinstance(item.value, ast.Constant)
        and isinstance(item.value.value, str)
        for target in (item.targets if isinstance(item, ast.Assign) else [item.target])
    }
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == "__version__")
    places = [name for name in names if isinstance(name.ctx, ast.Store)]
    return {plain[name] for name in places} if all(name in plain for name in places) else set()


def _version(name: Text, here: Subproject, part: str, expand: Callable[[Subproject, Text], str]) -> str:
    for above in here.upwards():
        if (written := above.manifest.version) and written.position != name.position:
            version = expand(above, written)
            return _part(version, part) if part else version
    raise stamps.NoAnswer("neither this manifest nor one above it has a `version`")


def _part(version: str, part: str) -> str:
    if not (found := re.match(r"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?", version)):
        raise stamps.NoAnswer(f"the version '{version}' does not start with a number")
    return found[1 + _VERSION_PARTS.index(part)] or "0"


def version_of_tool(name: str, toolchain: Toolchain) -> str:
    """Returns the whole version of `cuda`, `torch` or `python`, or an empty string if there is none."""
    if name == "cuda":
        return toolchain.toolkit.version if toolchain.toolkit else ""
    return installed_torch(toolchain.machine.watcher)[0] if name == "torch" else platform.python_version()
