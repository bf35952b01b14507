"""Resolves the long form of `install`, which says where things go and what installed users get."""

import os
import re
from collections.abc import Iterator, Mapping

from gencuda.disk.layout import Layout
from gencuda.errors import ManifestError, Text
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.exporting.shipping import named_paths
from gencuda.resolve.resolved import Copy, InstallPlaces, Target
from gencuda.resolve.settings.layers import defines_by_name
from gencuda.resolve.targets.outlines import Outline

PACKAGE_FILE = re.compile(r"(?:.*/)?([\w.+-]+?)(Config|-config)\.cmake")


def _below_the_prefix(scope: Scope, written: Text) -> str:
    path = os.path.normpath(scope.text(written).value)
    if path.split("/")[0] in ("", ".."):
        raise ManifestError(f"'{path}' is not below the prefix", written.position, "write it as lib64 or share/acme")
    return path


def resolve_install(outline: Outline) -> InstallPlaces:
    if not (request := outline.install):
        return InstallPlaces()
    scope = outline.scope
    name = scope.text(request.cmake_name) if request.cmake_name else Text("")
    if not re.fullmatch(r"[\w.:+-]*", name.value, re.ASCII):
        raise ManifestError(f"'{name.value}' cannot be a target's name in CMake", name.position)
    package = _below_the_prefix(scope, request.cmake_package) if request.cmake_package else ""
    if request.cmake_package and not PACKAGE_FILE.fullmatch(package):
        message = "a CMake package's file is called NAMEConfig.cmake or NAME-config.cmake"
        raise ManifestError(message, request.cmake_package.position)
    return InstallPlaces(
        _below_the_prefix(scope, request.folder) if request.folder else "",
        None if request.defines is None else tuple(defines_by_name(scope.texts(request.defines)).values()),
        tuple(_below_the_prefix(scope, root) for root in request.include_roots),
        name.value,
        package,
    )


def further_files(outline: Outline, targets: Mapping[str, Target], layout: Layout) -> Iterator[Copy]:
    """A folder keeps its name, and a file that a glob matches keeps its path below the glob's fixed start."""
    scope, globs = outline.scope, outline.scope.globs
    built = {f"$(target.{need.label.value})": targets[need.declaration.label].artifacts for need in outline.needs}
    for place, entries in outline.install.files.items() if outline.install else ():
        folder = _below_the_prefix(scope, place)
        for written in entries:
            if written.value in built:
                yield from (
                    Copy(path, os.path.normpath(f"{folder}/{os.path.basename(path)}")) for path in built[written.value]
                )
                continue
            path = globs.path(scope.folder, (entry := scope.text(written)).value)
            files = globs.files_below(path) if os.path.isdir(path) else globs.files(scope.folder, entry, "file")
            start = os.path.dirname(path)
            while not os.path.isdir(start):
                start = os.path.dirname(start)
            named = named_paths(scope, ((entry, file) for file in files if not layout.is_built(file)))
            for file in files:
                yield Copy(
                    file, os.path.normpath(f"{folder}/{os.path.relpath(file, start)}"), None, named.get(file, "")
                )
