"""Finds libraries on disk: the user's, the toolkit's, and those in NVIDIA's wheels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from gencuda.errors import Text, ToolError, suggest
from gencuda.toolchain.toolkit import Toolkit, holds_stubs, wheel_folders
from gencuda.watch import Watcher

_SHARED = re.compile(r"\.(so(\.[0-9]+)*|dylib)$")
_SYSTEM_FOLDERS = ("/usr/lib", "/usr/lib64", f"/usr/lib/{os.uname().machine}-linux-gnu")
SYSTEM_LIBRARIES_FOR_CUDART = ("-ldl", "-lrt", "-lpthread")


class Library(NamedTuple):
    """Something for a link line: a file, or else arguments as they stand."""

    file: str = ""
    fingerprint: str = ""
    arguments: tuple[str, ...] = ()
    run_paths: tuple[str, ...] = ()
    """Folders in which the program must look when it starts."""


def is_shared(path: str) -> bool:
    return bool(_SHARED.search(path))


def run_paths(folders: Iterable[str]) -> tuple[str, ...]:
    """Leaves out what the loader searches anyway, and stubs, which must never be loaded."""
    return tuple(folder for folder in folders if folder not in _SYSTEM_FOLDERS and not holds_stubs(folder))


def library_file(watcher: Watcher, path: str) -> Library:
    folders = run_paths([os.path.dirname(path)]) if is_shared(path) else ()
    return Library(path, watcher.fingerprint([path]), run_paths=folders)


def search(watcher: Watcher, name: str, folders: Iterable[str]) -> Library | None:
    """As the linker would, and also under a versioned name, since wheels hold no symlinks."""
    for folder in folders:
        files = watcher.listing(folder).files
        versioned = sorted((file for file in files if file.startswith(f"lib{name}.so.") and is_shared(file)), key=len)
        for file in (f"lib{name}.so", *versioned[:1], f"lib{name}.a"):
            if file in files:
                return library_file(watcher, f"{folder}/{file}")
    return None


def left_to_the_linker(watcher: Watcher, name: str, folders: Iterable[str]) -> Library:
    """`-lNAME`, with a fingerprint of every file that it may stand for."""
    paths = [f"{folder}/lib{name}{suffix}" for folder in folders for suffix in (".so", ".a")]
    return Library(fingerprint=watcher.fingerprint(filter(watcher.file, paths)), arguments=(f"-l{name}",))


class CudaLibraries:
    def __init__(self, watcher: Watcher, toolkit: Toolkit) -> None:
        self._watcher = watcher
        self._toolkit = toolkit
        self._own = toolkit.library_folders
        self._major = toolkit.version.partition(".")[0]

    def _wheels(self) -> list[str]:
        """Library folders of wheels, less those made for another major version of CUDA."""
        return [
            f"{folder}/{package}/lib"
            for folder in wheel_folders()
            for package in self._watcher.listing(folder).folders
            if package == f"cu{self._major}" or not re.fullmatch(r"cu[0-9]+", package)
        ]

    def find(self, name: Text) -> tuple[Library, tuple[str, ...]]:
        """The library, and any include roots that it needs besides the toolkit's."""
        if library := search(self._watcher, name.value, self._own):
            return library, ()
        if library := search(self._watcher, name.value, self._wheels()):
            return library, (os.path.normpath(f"{library.file}/../../include"),)
        if library := search(self._watcher, name.value, _SYSTEM_FOLDERS):
            return library, ()
        files = [file for folder in (*self._own, *self._wheels()) for file in self._watcher.listing(folder).files]
        names = {found[1] for file in files if (found := re.match(r"lib(\w+)\.(so|a)", file))}
        raise ToolError(
            f"CUDA {self._toolkit.version} at {self._toolkit.root} has no library '{name.value}'",
            name.position,
            "add it to the toolkit or install NVIDIA's wheel of it; otherwise, "
            + suggest(name.value, {"driver", "runtime", *names}),
        )

    def driver_stub(self) -> Library | None:
        stubs = [f"{folder}/stubs" for folder in self._own]
        return search(self._watcher, "cuda", stubs)

    def runtime(self, kind: str) -> tuple[Library, ...]:
        if kind == "static":
            return self.find(Text("cudart_static"))[0], Library(arguments=SYSTEM_LIBRARIES_FOR_CUDART)
        return (self.find(Text("cudart"))[0],) if kind == "shared" else ()
