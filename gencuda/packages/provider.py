"""What every provider of packages answers, and how compiler arguments become such an answer."""

import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from gencuda.errors import Notice
from gencuda.packages.arguments import joined, values_of
from gencuda.packages.libraries import Library, library_file, run_paths, search
from gencuda.toolchain.cross import is_for_this_machine
from gencuda.toolchain.toolchain import Toolchain


class Query(NamedTuple):
    name: str
    via: str = ""
    """The only tool to ask, if the manifest names one."""
    components: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    stable: str = ""
    half_operators: bool = False
    prefers_python: bool = False
    """The project builds for Python, so a package of its environment comes before the system's namesake."""
    is_debug: bool = False


class ForLanguage(NamedTuple):
    """What a package asks of one language's sources alone."""

    language: str
    include_roots: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    host_flags: tuple[str, ...] = ()


class Package(NamedTuple):
    version: str = ""
    include_roots: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    libraries: tuple[Library, ...] = ()
    by_language: tuple[ForLanguage, ...] = ()
    least_std: str = ""
    least_c_std: str = ""
    interface_sources: tuple[str, ...] = ()
    """Each target that uses the package compiles these as its own."""
    uses_cuda: bool = False
    needs_shared_cudart: bool = False
    source: str = ""
    """C++ that a package ships as a source, for each binary that uses it to compile."""
    source_roots: tuple[str, ...] = ()
    source_flags: tuple[str, ...] = ()
    module_macro: str = ""
    """Its headers expect an extension's name in this macro."""
    stable_since: str = ""
    """For torch, the release whose stable ABI is used, if any."""
    cuda_objection: Notice | None = None
    """An error, a warning or a note for a target that has CUDA sources."""
    slow_headers: tuple[str, ...] = ()
    """Those that nvcc takes minutes to read."""
    instead_of_slow_headers: str = ""


_ABSENT = "was not found"


class Missing(NamedTuple):
    hint: str
    problem: str = _ABSENT
    """Follows the package's name in a message."""

    @property
    def is_absent(self) -> bool:
        return self.problem == _ABSENT


def split_arguments(text: str) -> list[str]:
    """pkgconf puts a backslash before each byte of a non-ASCII letter, so the bytes are decoded once more."""
    return [os.fsdecode(os.fsencode(word)) for word in shlex.split(text)]


def libraries_named(toolchain: Toolchain, arguments: Sequence[str]) -> dict[str, Library]:
    """By joined argument, the file that it stands for, where the arguments themselves say which."""
    watcher = toolchain.machine.watcher
    folders = list(map(os.path.abspath, values_of(("-L",), arguments)))
    found = {}
    for word in arguments:
        if word.startswith(("/", "-l:")):
            paths = [word] if word.startswith("/") else [f"{folder}/{word[3:]}" for folder in folders]
            if path := next(filter(watcher.file, paths), None):
                found[word] = library_file(watcher, path)
        elif word.startswith("-l") and (library := search(watcher, word[2:], folders)):
            found[word] = library
    return found


def file_for_this_machine(toolchain: Toolchain, libraries: Sequence[Library]) -> str:
    """In a cross build, returns the first file among them that was made for this machine; otherwise nothing."""
    if not libraries or not toolchain.is_cross:
        return ""
    named = libraries_named(toolchain, [word for library in libraries for word in library.arguments]).values()
    return next(filter(is_for_this_machine, (library.file for library in (*libraries, *named))), "")


def from_arguments(toolchain: Toolchain, version: str, cflags: list[str], libs: list[str]) -> Package:
    cflags, libs = joined(cflags, ("-I", "-isystem", "-D")), joined(libs, ("-L", "-l"))
    roots = tuple(map(os.path.abspath, values_of(("-I", "-isystem"), cflags)))
    flags = tuple(word for word in cflags if not word.startswith(("-I", "-isystem", "-D")))
    folders = list(map(os.path.abspath, values_of(("-L",), libs)))
    for file in libraries_named(toolchain, libs).values():
        folders += (folder for folder in file.run_paths if folder not in folders)
    library = Library(arguments=tuple(libs), run_paths=run_paths(folders))
    return Package(version, roots, tuple(values_of(("-D",), cflags)), flags, (library,))
