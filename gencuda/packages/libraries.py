"""Finds libraries on disk."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gencuda.disk.watch import Watcher
from gencuda.toolchain.toolkit import holds_stubs

_SHARED = re.compile(r"\.(so(\.[0-9]+)*|dylib)$")
SYSTEM_FOLDERS = ("/usr/lib", "/usr/lib64", f"/usr/lib/{os.uname().machine}-linux-gnu")


class Library(NamedTuple):
    """Something for a link line: a file, or else arguments as they stand."""

    file: str = ""
    arguments: tuple[str, ...] = ()
    run_paths: tuple[str, ...] = ()
    """Folders in which the program must look when it starts."""
    device_link_flags: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    """Other files that the link depends on, such as a linker script."""


def is_shared(path: str) -> bool:
    return bool(_SHARED.search(path))


def run_paths(folders: Iterable[str]) -> tuple[str, ...]:
    """Leaves out what the loader searches anyway, and stubs, which must never be loaded."""
    return tuple(folder for folder in folders if folder not in SYSTEM_FOLDERS and not holds_stubs(folder))


def library_file(watcher: Watcher, path: str) -> Library:
    folders = run_paths([os.path.dirname(path)]) if is_shared(path) else ()
    watcher.file(path)  # Configure may read its device code.
    return Library(path, run_paths=folders)


def search(watcher: Watcher, name: str, folders: Iterable[str]) -> Library | None:
    paths = (path for folder in folders for path in files_of(watcher, name, folder))
    return next((library_file(watcher, path) for path in paths), None)


def files_of(watcher: Watcher, name: str, folder: str) -> Iterator[str]:
    """In the linker's order, and also under versioned names, since wheels hold no symlinks."""
    files = watcher.listing(folder).files
    versioned = sorted((file for file in files if file.startswith(f"lib{name}.so.") and is_shared(file)), key=len)
    return (f"{folder}/{file}" for file in (f"lib{name}.so", *versioned, f"lib{name}.a") if file in files)
