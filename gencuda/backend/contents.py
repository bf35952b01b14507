"""Chooses the files of the source tree that go into an sdist or a wheel."""

import glob
import os
import re
from collections.abc import Iterable, Iterator

from gencuda.actions.traces import LOCK_NAME
from gencuda.backend.build_inputs import build_inputs
from gencuda.backend.distribution import Distribution
from gencuda.cli.output import report
from gencuda.disk.layout import is_within
from gencuda.disk.watch import Watcher
from gencuda.errors import Error, ManifestError, Notice
from gencuda.manifest.request import Request
from gencuda.resolve.evaluate.globs import Globs
from gencuda.resolve.exporting.shipping import Shipping, listed

HOW_TO_SHIP = "to ship such a file, name it in `include` under [tool.gencuda] in pyproject.toml"

_LEFTOVERS = ("**/__pycache__", "**/*.pyc", "build", "dist", "wheelhouse", "*.egg-info", "PKG-INFO")
_PYTHON_CODE = (".py", ".pyi", "/py.typed")


def _without(distribution: Distribution, patterns: Iterable[str], paths: Iterable[str]) -> list[str]:
    excluded = Globs(Watcher(), distribution.folder).exclusions(distribution.folder, patterns)
    return [path for path in paths if not excluded.matches(path)]


def _candidates(distribution: Distribution, top: str) -> list[str]:
    """Returns the files below a folder, less hidden entries, build folders, environments and what `exclude` names."""
    files = Globs(Watcher(), distribution.folder).files_below(top) if os.path.isdir(top) else [top]
    return _without(distribution, [*_LEFTOVERS, *distribution.exclude], files)


def _included(distribution: Distribution, shipping: Shipping) -> Iterator[str]:
    """A link out of the project is followed only if `include` names that very path."""
    root = distribution.folder
    for pattern in distribution.include:
        if not (found := glob.glob(pattern, root_dir=root, recursive=True)):
            raise ManifestError(f"pyproject.toml: tool.gencuda.include names '{pattern}', which matches nothing")
        named = os.path.normpath(os.path.join(root, pattern))
        for path in (os.path.normpath(os.path.join(root, name)) for name in found):
            below = [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
            files = below if os.path.isdir(path) else [path]
            yield from (file for file in files if file == named or shipping.is_inside(file, named))


def sdist_files(distribution: Distribution, request: Request) -> dict[str, str]:
    """Returns what git tracks, what the build reads and what pyproject.toml names, by name in the archive."""
    root, metadata, shipping = distribution.folder, distribution.metadata, Shipping(distribution.folder)
    named = [LOCK_NAME, "pyproject.toml", *(metadata.license_files or ())]
    named += (file for part in (metadata.readme, metadata.license) if (file := getattr(part, "file", None)))
    paths = {os.path.normpath(os.path.join(root, name)) for name in named} | set(_included(distribution, shipping))

    tracked = (path for path in shipping.tracked if is_within(path, root))
    candidates = {*_candidates(distribution, root), *_without(distribution, distribution.exclude, tracked)}
    allowed = {path for path in candidates if os.path.isfile(path) and shipping.allows(path, root)}
    paths.update(path for path in allowed if not shipping.git_answers or os.path.realpath(path) in shipping.tracked)
    try:
        inputs, modules = build_inputs(root, request, shipping)
    except Error as error:
        # An sdist is often made where there is no toolkit, and git's files are then nearly always enough.
        inputs, modules = set(), []
        if candidates - paths:
            message = f"cannot tell which untracked or ignored files the build reads: {error.args[0]}"
            report(Notice("note", message, hint=HOW_TO_SHIP))
    inputs = set(_without(distribution, distribution.exclude, inputs)) - paths
    if outside := [path for path in inputs if not shipping.is_inside(path, path)]:
        message = f"the build reads files through a link that leaves the project: {listed(outside)}"
        raise ManifestError(message, hint=HOW_TO_SHIP)
    if ignored := [path for path in inputs if not shipping.allows(path, root)]:
        message = f"the sdist holds files that git ignores, since the build may read them: {listed(ignored)}"
        report(Notice("warning", message, hint="name each in `include` or `exclude` under [tool.gencuda]"))
    paths |= inputs
    packaged = package_files(distribution, modules, shipping).values()
    # Tracked files count here too, since a package may hold them through a link to their folder.
    paths.update(path for path in packaged if path.endswith(_PYTHON_CODE) or os.path.realpath(path) in shipping.tracked)
    if untracked := allowed - paths:
        message = f"the sdist leaves out files that git does not track: {listed(untracked)}"
        report(Notice("warning", message, hint="`git add` those that belong to the project, and ignore the rest"))
    if linked := [path for path in candidates - paths if path in shipping.tracked and os.path.isfile(path)]:
        message = f"the sdist leaves out links to ignored or outside files: {listed(linked)}"
        report(Notice("warning", message, hint=HOW_TO_SHIP))
    return {os.path.relpath(path, root): path for path in paths if is_within(path, root) and os.path.isfile(path)}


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


def package_files(distribution: Distribution, modules: list[str], shipping: Shipping) -> dict[str, str]:
    """Returns the packages' files by name in a wheel, less any extension built in place, which could hide ours."""
    stale = {module.replace(".", "/") for module in modules}
    included, files = set(_included(distribution, shipping)), {}
    for package in python_packages(distribution, modules).values():
        for path in {*_candidates(distribution, package), *(path for path in included if is_within(path, package))}:
            name = os.path.relpath(path, os.path.dirname(package))
            is_stale = re.sub(r"(\.[\w-]+)?\.so$", "", name) in stale
            if not is_stale and (path in included or shipping.allows(path, package)):
                files[name] = path
    return files
