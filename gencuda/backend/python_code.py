"""Chooses the Python code of a wheel or an editable install, and the data files in its packages."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gencuda.disk.layout import is_within
from gencuda.disk.watch import Watcher
from gencuda.errors import ManifestError, shown_path
from gencuda.resolve.delivery import Installation
from gencuda.resolve.evaluate.globs import Globs
from gencuda.resolve.exporting.shipping import Shipping

_LEFTOVERS = ("**/*.pyc", "build", "dist", "wheelhouse", "*.egg-info", "PKG-INFO")


class PythonCode(NamedTuple):
    """What pyproject.toml says about which Python code to ship."""

    folder: str
    project_name: str
    listed: list[str] | None
    """The folders and files under `packages`, or None if they go by the project's name."""
    exclude: list[str]
    include: list[str]

    def without_excluded(self, paths: Iterable[str], also: Iterable[str] = ()) -> list[str]:
        excluded = Globs(Watcher(), self.folder).exclusions(self.folder, [*also, *self.exclude])
        return [path for path in paths if not excluded.matches(path)]

    def candidates(self, top: str, watcher: Watcher) -> list[str]:
        """Returns the files below a folder, less hidden entries, build folders, environments and what is excluded."""
        files = Globs(watcher, self.folder).files_below(top) if os.path.isdir(top) else [top]
        return self.without_excluded(files, _LEFTOVERS)

    def included(self, shipping: Shipping) -> Iterator[str]:
        """A link out of the project is followed only if `include` names that very path."""
        for pattern in self.include:
            if not (found := glob.glob(pattern, root_dir=self.folder, recursive=True)):
                raise ManifestError(f"pyproject.toml: tool.gencuda.include names '{pattern}', which matches nothing")
            named = os.path.normpath(os.path.join(self.folder, pattern))
            for path in (os.path.normpath(os.path.join(self.folder, name)) for name in found):
                below = [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
                files = below if os.path.isdir(path) else [path]
                yield from (file for file in files if file == named or shipping.is_inside(file, named))

    def packages(self, modules: list[str]) -> dict[str, str]:
        """Returns folders and files by the name to import: by default, those named after the project or a module."""
        if self.listed is not None:
            paths = [os.path.normpath(os.path.join(self.folder, path)) for path in self.listed]
            if missing := next((path for path in paths if not os.path.exists(path)), None):
                name = os.path.relpath(missing, self.folder)
                raise ManifestError(f"pyproject.toml: tool.gencuda.packages names '{name}', which does not exist")
            if outer := next((path for path in paths if path == f"{self.folder}/src"), None):
                hint = "list each package by itself, as in src/myop"
                raise ManifestError(f"pyproject.toml: tool.gencuda.packages would install {outer} as `src`", hint=hint)
            return {os.path.basename(path).removesuffix(".py"): path for path in paths}
        packages, as_typed = {}, re.sub(r"[-.]", "_", self.project_name)
        for name in (as_typed.lower(), as_typed, *(module.partition(".")[0] for module in modules if "." in module)):
            places = (f"{self.folder}/{below}{name}" for below in ("src/", "python/", ""))
            candidates = (path for place in places for path in (place, f"{place}.py"))
            if name not in modules and (path := next(filter(_holds_python, candidates), None)):
                packages[name] = path
        in_src = sorted(map(os.path.dirname, glob.glob(f"{glob.escape(self.folder)}/src/*/__init__.py")))
        return packages or {os.path.basename(path): path for path in in_src}

    def files(self, modules: list[str], shipping: Shipping, watcher: Watcher) -> dict[str, str]:
        """Returns the packages' files by name in a wheel, less any extension built in place, which could hide ours."""
        stale = {module.replace(".", "/") for module in modules}
        included, files = set(self.included(shipping)), {}
        for package in self.packages(modules).values():
            for path in {*self.candidates(package, watcher), *(path for path in included if is_within(path, package))}:
                name = os.path.relpath(path, os.path.dirname(package))
                is_stale = name.endswith(".so") and re.sub(r"(\.[\w-]+)?\.so$", "", name) in stale
                if not is_stale and (path in included or shipping.allows(path, package)):
                    files[name] = path
        return files


def _holds_python(path: str) -> bool:
    if path.endswith(".py"):
        return os.path.isfile(path)
    return any(name.endswith(".py") for _, _, names in os.walk(path) for name in names)


def with_built_files(code: dict[str, str], built: Iterable[Installation | None], shipping: Shipping) -> dict[str, str]:
    """Returns the paths of all of a wheel's files, by their names in it."""
    paths = dict(code)
    for path, name in (file for installation in filter(None, built) for file in shipping.files_of(installation)):
        if (first := paths.setdefault(name, path)) != path:
            raise ManifestError(f"{shown_path(first)} and {shown_path(path)} would both be {name} in the wheel")
    return paths
