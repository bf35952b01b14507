"""The Python that extensions are built for, and where its packages lie."""

import importlib.util
import os
import sys
import sysconfig

from gencuda.disk.watch import Watcher
from gencuda.packages.provider import Missing, Package

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def site_folders() -> list[str]:
    """pip's isolated builds have two, in neither of which `sysconfig` would look."""
    folders = (os.path.abspath(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages")))
    return list(dict.fromkeys(filter(os.path.isdir, folders)))


def python_headers(watcher: Watcher) -> Package | Missing:
    roots = tuple(dict.fromkeys(sysconfig.get_path(name) for name in ("include", "platinclude")))
    if not watcher.file(f"{roots[0]}/Python.h"):
        return Missing(f"install its development files, such as python{VERSION}-dev", f"has no {roots[0]}/Python.h")
    return Package(VERSION, tuple(filter(os.path.isdir, roots)))


def package_folder(watcher: Watcher, name: str) -> str:
    """Returns the package's folder, or an empty string. Installing, upgrading or removing it is noticed."""
    for folder in site_folders():
        watcher.file(f"{folder}/{name}/__init__.py")
    importlib.invalidate_caches()
    spec = importlib.util.find_spec(name)
    if not spec or not spec.origin or not spec.submodule_search_locations:
        return ""
    watcher.file(spec.origin)
    return os.path.dirname(os.path.abspath(spec.origin))


def installed_version(name: str) -> str:
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name=name)), "")


def published_folders(watcher: Watcher, group: str) -> dict[str, str]:
    """By name, the folders that entry points such as `pkg_config` name."""
    from importlib import metadata

    for folder in site_folders():
        watcher.file(folder)
    found: dict[str, str] = {}
    for point in metadata.entry_points(group=group):
        top, *below = point.module.split(".")
        if folder := package_folder(watcher, top):
            found.setdefault(point.name, os.path.join(folder, *below))
    return found
