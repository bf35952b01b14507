"""Replaces this machine's paths in what is installed.

A file of the project or of a fetched source is carried along, and so is the CUDA runtime. The rest of the toolkit is
the user's to have. Any other path is kept, with a note.
"""

import os
import re
from collections.abc import Sequence

from gencuda.disk.layout import SCHEME, Layout, is_within
from gencuda.errors import Notice, Text, shown_path
from gencuda.manifest.languages import is_header
from gencuda.packages.arguments import joined
from gencuda.packages.libraries import SYSTEM_FOLDERS, Library, is_shared
from gencuda.packages.provider import libraries_named
from gencuda.packages.stubs import driver_stub_path
from gencuda.resolve.delivery import PREFIX, RUNTIME_FOLDER, STANDARD_TOOLKIT, TOOLKIT
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.resolved import Link, Target
from gencuda.resolve.settings.link_order import split_link_flags
from gencuda.resolve.settings.merge import unique
from gencuda.resolve.targets.dependencies import Closure
from gencuda.toolchain.toolkit import holds_stubs

SHARED_FOLDER = "share"
"""Below the prefix, holds the files that public flags name."""

_RUNTIME = re.compile(r"lib(cudart|cudart_static|cudadevrt)\.")
_BESIDE_THE_TOOLKIT = re.compile(r"/(nvidia/\w+|math_libs/[0-9.]+(/targets/[\w-]+)?)/(lib|lib64|include)$")
"""A folder of one of NVIDIA's wheels, or of the HPC SDK."""
_RUN_PATH = re.compile(r"-Wl,--?rpath[,=](/.*)")
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta", "bin/nvcc.profile")


def in_environment(path: str, root: str) -> bool:
    """Whether it is in a virtual environment or a toolkit below `root`. What lies above `root` does not count."""
    while path != root and is_within(path, root):
        if os.path.basename(path) in ("site-packages", "dist-packages"):
            return True
        if any(os.path.exists(f"{path}/{mark}") for mark in _MARKS_OF_AN_ENVIRONMENT):
            return True
        path = os.path.dirname(path)
    return False


class Relocation:
    """Collects the files that must be installed for its answers to hold."""

    def __init__(self, scope: Scope, layout: Layout, target: Target, parts: Sequence[Target] = ()) -> None:
        """`parts` are the targets whose code is installed. By default, they are those that the target's link takes."""
        parts = parts or [target, *Closure.of(target.deps).static_parts]
        self._scope, self._layout, self._target = scope, layout, target
        self.toolkit = scope.toolchain.toolkit if any(part.wants_cuda for part in parts) else None
        self.cuda_version = ".".join(self.toolkit.version.split(".")[:2]) if self.toolkit else ""
        self.files: list[tuple[str, str]] = []
        self.symlinks: dict[str, str] = {}
        self.header_roots: list[str] = []
        self._kept: list[str] = []
        self._needs_toolkit = False

    def is_ours(self, path: str) -> bool:
        roots = self._scope.source_folders
        return self._layout.is_built(path) or any(
            is_within(path, root) and not in_environment(path, root) for root in roots
        )

    def _in_toolkit(self, folder: str) -> str:
        """Where NVIDIA's installer puts what this folder holds; empty if it is none of the toolkit's."""
        if not self.toolkit or folder in SYSTEM_FOLDERS:
            return ""
        folder = os.path.realpath(folder)
        if extra := re.search(r"/(extras/CUPTI/\w+)$", folder):
            return extra[1]
        own = (*self.toolkit.library_folders, *self.toolkit.include_roots)
        if folder.removesuffix("/stubs") not in own and (
            self.is_ours(folder) or not _BESIDE_THE_TOOLKIT.search(folder)
        ):
            return ""
        if headers := re.search(r"/(include(/cccl)?)$", folder):
            return headers[1]
        return "lib64/stubs" if holds_stubs(folder) else "lib64"

    def include_root(self, root: str) -> str:
        if standard := self._in_toolkit(root):
            self._needs_toolkit = True
            return f"{TOOLKIT}/{standard}"
        if not self.is_ours(root):
            return self._keep(root)
        self.header_roots = unique((*self.header_roots, root))
        return f"{PREFIX}/{SCHEME.headers}"

    def library(self, path: str) -> str:
        folder, name = os.path.split(path)
        if self._is_runtime(path):
            return self._carry_runtime(path)
        if standard := self._in_toolkit(folder):
            self._needs_toolkit = True
            return f"{TOOLKIT}/{standard}/{name}"
        return self._carry_library(path) if self.is_ours(path) else self._keep(path)

    def link_arguments(self, arguments: Sequence[str], flags: Sequence[str] = ()) -> list[str]:
        """The libraries in folders that users will not have are named by their new paths. `flags` may name folders."""
        arguments = joined(arguments)
        named = libraries_named(self._scope.toolchain, [*flags, *arguments])
        result = []
        for word in arguments:
            folder = re.fullmatch(r"(?:-L|-Wl,--?rpath(?:-link)?[,=])(/.*)", word)
            if word in named and (word.startswith("/") or self._moves(os.path.dirname(named[word].file))):
                result.append(self.library(named[word].file))
            elif not folder:
                result.append(self.text(word))
            elif not self._moves(os.path.normpath(folder[1])):
                self._keep(folder[1])
                result.append(word)
        return result

    def _moves(self, folder: str) -> bool:
        return self.is_ours(folder) or bool(self._in_toolkit(folder))

    def text(self, text: str) -> str:
        """A flag or a define, with the project's files that it names."""
        if found := re.fullmatch(r"(-I|-isystem|-iquote|-idirafter)(/.*)", text):
            return found[1] + self.include_root(os.path.normpath(found[2]))
        starts = "|".join(map(re.escape, (self._layout.build, *self._scope.source_folders)))
        return re.sub(rf"""(?:{starts})(?:/[^,"'>]*)?(?![^,"'>])""", lambda found: self._named(found[0]), text)

    def _named(self, written: str) -> str:
        path = os.path.normpath(written)
        root = next((root for root in self.header_roots if is_within(path, root)), None)
        if root and (path == root or is_header(path)):
            return os.path.normpath(f"{PREFIX}/{SCHEME.headers}/{os.path.relpath(path, root)}")
        if not self.is_ours(path) or not os.path.isfile(path):
            return self._keep(written)
        base = next(top for top in (self._layout.build, *self._scope.source_folders) if is_within(path, top))
        name = f"{SHARED_FOLDER}/{self._target.name}/{os.path.relpath(path, base)}"
        self.files.append((path, name))
        return f"{PREFIX}/{name}"

    def _keep(self, path: str) -> str:
        if not is_within(path, "/usr") or is_within(path, self._scope.root):
            self._kept.append(path)
        return path

    def _is_runtime(self, path: str) -> bool:
        folder, name = os.path.split(path)
        is_driver = path == driver_stub_path(self._scope.toolchain)
        return is_driver or bool(_RUNTIME.match(name) and self._in_toolkit(folder))

    def _carry_runtime(self, path: str) -> str:
        folder, name = RUNTIME_FOLDER + self.cuda_version, os.path.basename(path)
        if name.startswith("libcuda."):
            name = "stubs/libcuda.so"  # Not the name that the loader looks for.
        elif is_shared(name):
            name = f"libcudart.so.{self.cuda_version.partition('.')[0]}"
            self.files.append((path, f"{folder}/{name}"))
            self.symlinks[f"{folder}/libcudart.so"] = name
            return f"{PREFIX}/{folder}/libcudart.so"
        self.files.append((path, f"{folder}/{name}"))
        return f"{PREFIX}/{folder}/{name}"

    def _carry_library(self, path: str) -> str:
        """A shared library comes under its other names too, and with the libraries beside it that it loads."""
        folder, name = os.path.split(path)
        real = os.path.basename(os.path.realpath(path)) if is_shared(name) else name
        if real != name:
            self.symlinks[f"{SCHEME.libraries}/{name}"] = real
        if (file := (os.path.realpath(path), f"{SCHEME.libraries}/{real}")) not in self.files:
            self.files.append(file)
            for needed in self._names_loaded(path) if is_shared(name) else ():
                if os.path.isfile(f"{folder}/{needed}"):
                    self._carry_library(f"{folder}/{needed}")
        return f"{PREFIX}/{SCHEME.libraries}/{name}"

    def _names_loaded(self, path: str) -> list[str]:
        machine = self._scope.toolchain.machine
        readelf = machine.which("readelf")
        return (
            re.findall(r"\((?:SONAME|NEEDED)\).*\[(.*)\]", machine.run([readelf, "-d", path]).stdout) if readelf else []
        )

    def loaded(self, link: Link) -> list[str]:
        """The shared libraries on a link line that the project does not build."""
        first, last = split_link_flags(link.flags)
        arguments = [
            *(flag.value for flag in first),
            *(word for item in link.libraries for word in item.arguments),
            *(flag.value for flag in last),
        ]
        named = libraries_named(self._scope.toolchain, joined(arguments)).values()
        return [library.file for library in (*link.libraries, *named) if library.run_paths and library.file]

    def _run_path(self, path: str) -> str:
        """Where a shared library is found once what loads it is installed."""
        folder = os.path.dirname(path)
        if self._is_runtime(path):
            return f"$ORIGIN/../{RUNTIME_FOLDER}{self.cuda_version}"
        if standard := self._in_toolkit(folder):
            there = f"{STANDARD_TOOLKIT}/{standard}"
            # Copying libraries such as cuBLAS takes gigabytes, and without a run path the program would not start.
            return there if os.path.realpath(there) == os.path.realpath(folder) else self._keep(folder)
        return f"$ORIGIN/../{SCHEME.libraries}" if self.is_ours(path) else self._keep(folder)

    def carry_loaded(self, link: Link) -> None:
        for path in self.loaded(link):
            if self._run_path(path).startswith("$ORIGIN"):
                self.library(path)
        for word in joined(flag.value for flag in link.flags):
            if (found := _RUN_PATH.fullmatch(word)) and not self.is_ours(found[1]):
                self._keep(found[1])

    def _is_our_run_path(self, word: str) -> bool:
        found = _RUN_PATH.fullmatch(word)
        return bool(found and self.is_ours(found[1]))

    def installed_link(self, link: Link) -> Link:
        """The link of the copy that is installed."""
        loaded = self.loaded(link)
        run_paths = [path for path in link.installed_run_paths if not (path.startswith("/") and self._moves(path))]
        run_paths += map(self._run_path, loaded)
        first, last = split_link_flags(link.flags)
        flags, words = link.flags, joined(flag.value for flag in first)
        if any(map(self._is_our_run_path, (*words, *(flag.value for flag in last)))):
            # Those at the end keep their origin, which keeps them there.
            flags = tuple(flag for flag in (*map(Text, words), *last) if not self._is_our_run_path(flag.value))
        # By name, since a library without a soname is recorded by the path given.
        ours = [path for path in loaded if self.is_ours(path)]
        libraries = (_by_name(library) if library.file in ours else library for library in link.libraries)
        return link._replace(
            flags=flags,
            build_run_paths=(),
            installed_run_paths=tuple(unique(run_paths)),
            libraries=tuple(libraries),
            named_files=(*link.named_files, *ours),
        )

    def report(self) -> None:
        label, position = self._target.label, self._target.position
        if self._kept:
            paths = ", ".join(shown_path(path) for path in unique(self._kept))
            hint = "a machine that uses it must have the same paths"
            self._scope.report(Notice("note", f"the installed '{label}' refers to {paths}", position, hint))
        if self._needs_toolkit and self.toolkit and os.path.realpath(STANDARD_TOOLKIT) != self.toolkit.root:
            message = (
                f"users of the installed '{label}' need CUDA {self.cuda_version}, by default in {STANDARD_TOOLKIT}"
            )
            hint = "elsewhere, they give pkg-config --define-variable=cudaroot=DIR, or CMake -DCUDAToolkit_ROOT=DIR"
            self._scope.report(Notice("note", message, position, hint))


def _by_name(library: Library) -> Library:
    folder, name = os.path.split(library.file)
    return library._replace(file="", arguments=(f"-L{folder}", f"-l:{name}"))
