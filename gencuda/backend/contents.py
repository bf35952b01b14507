"""Chooses the files of the source tree that go into an sdist or a wheel."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator

from gencuda.backend.distribution import Distribution
from gencuda.disk.layout import is_within
from gencuda.disk.watch import LOCK_NAME, Watcher
from gencuda.errors import ManifestError
from gencuda.fetch.git import run_git
from gencuda.resolve.evaluate.globs import Globs

_NEVER = ("**/__pycache__", "**/*.pyc", "build", "dist", "wheelhouse", "*.egg-info", "PKG-INFO")


def _files(distribution: Distribution, top: str) -> list[str]:
    """Globs leave out hidden entries, build folders and environments."""
    root = distribution.folder
    globs = Globs(Watcher(), root)
    excluded, ignored = globs.exclusions(root, [*_NEVER, *distribution.exclude]), _ignored_by_git(root)

    def is_ignored(path: str) -> bool:
        while path not in ignored and is_within(path, top) and path != top:
            path = os.path.dirname(path)
        return path in ignored and path != top

    files = globs.files_below(top) if os.path.isdir(top) else [top]
    kept = [path for path in files if not excluded.matches(path) and not is_ignored(path)]
    return kept + [path for path in _included(distribution) if is_within(path, top)]


def _included(distribution: Distribution) -> Iterator[str]:
    for pattern in distribution.include:
        if not (found := glob.glob(pattern, root_dir=distribution.folder, recursive=True)):
            raise ManifestError(f"pyproject.toml: tool.gencuda.include names '{pattern}', which matches nothing")
        for path in (os.path.normpath(os.path.join(distribution.folder, name)) for name in found):
            below = [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
            yield from below if os.path.isdir(path) else [path]


def _ignored_by_git(root: str) -> set[str]:
    """An unpacked sdist has no such files, whatever checkout it lies in."""
    if os.path.exists(f"{root}/PKG-INFO") or not (git := shutil.which("git")):
        return set()
    listed = run_git(git, root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")[0]
    return {os.path.normpath(f"{root}/{name}") for name in (listed or "").split("\0") if name}


def sdist_files(distribution: Distribution) -> dict[str, str]:
    """By name in the archive."""
    root, metadata = distribution.folder, distribution.metadata
    named = [LOCK_NAME, "pyproject.toml", *(metadata.license_files or ())]
    named += (file for part in (metadata.readme, metadata.license) if (file := getattr(part, "file", None)))
    paths = [*_files(distribution, root), *filter(os.path.isfile, (os.path.join(root, name) for name in named))]
    return {os.path.relpath(path, root): path for path in paths if is_within(os.path.normpath(path), root)}


def python_packages(distribution: Distribution, modules: Iterable[str]) -> dict[str, str]:
    """Folders and files, by the name to import. By default, those named after the project or in a `module`."""
    root = distribution.folder
    if distribution.packages is not None:
        paths = [os.path.normpath(os.path.join(root, path)) for path in distribution.packages]
        if missing := next((path for path in paths if not os.path.exists(path)), None):
            name = os.path.relpath(missing, root)
            raise ManifestError(f"pyproject.toml: tool.gencuda.packages names '{name}', which does not exist")
        if outer := next((path for path in paths if path == f"{root}/src"), None):
            hint = "list each package by itself, as in src/myop"
            raise ManifestError(f"pyproject.toml: tool.gencuda.packages would install {outer} as `src`", hint=hint)
        return {os.path.basename(path).removesuffix(".py"): path for path in paths}
    packages = {}
    as_typed = re.sub(r"[-.]", "_", distribution.metadata.name)
    for name in (distribution.name, as_typed, *(module.partition(".")[0] for module in modules if "." in module)):
        places = (f"{root}/{below}{name}" for below in ("src/", "python/", ""))
        candidates = (path for place in places for path in (place, f"{place}.py"))
        if name not in modules and (path := next(filter(_holds_python, candidates), None)):
            packages[name] = path
    return packages


def _holds_python(path: str) -> bool:
    if path.endswith(".py"):
        return os.path.isfile(path)
    return any(name.endswith(".py") for _, _, names in os.walk(path) for name in names)


def package_files(distribution: Distribution, modules: list[str]) -> dict[str, str]:
    """By name in a wheel. Without any extension that another tool has built in place, which could hide ours."""
    stale = {module.replace(".", "/") for module in modules}
    return {
        name: path
        for package in python_packages(distribution, modules).values()
        for path in _files(distribution, package)
        if re.sub(r"(\.[\w-]+)?\.so$", "", name := os.path.relpath(path, os.path.dirname(package))) not in stale
    }
