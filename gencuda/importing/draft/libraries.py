"""Gives each target its `packages`, `libs`, runtime and link flags."""

import contextlib
import functools
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from gencuda.disk.layout import is_within
from gencuda.errors import Error
from gencuda.importing.compiles import Setting
from gencuda.importing.draft.dependencies import Dependencies, named_libraries
from gencuda.importing.draft.manifest import Draft, NotCarriedError, add, add_once
from gencuda.importing.links import WITH_THE_RUNTIME, LinkMeaning, identity, library_name, read_link
from gencuda.packages.find import find_package
from gencuda.packages.nvidia import catalogue
from gencuda.packages.provider import Package, Query

_BUILT_IN = {"Threads": "threads", "OpenMP": "openmp", "MPI": "mpi"}
_RUNTIME = "cuda::runtime"
_AS_IN_OUR_LAYOUT = ("$ORIGIN", "$ORIGIN/../lib", "$ORIGIN/../lib64")


class _Entry(NamedTuple):
    """An item of `packages` or `libs`, and what gencuda makes of it."""

    key: str
    written: Any
    link: LinkMeaning
    package: Package = Package()


class Libraries:
    def __init__(self, draft: Draft, dependencies: Dependencies) -> None:
        self._draft, self._wanted, self._dependencies = draft, draft.wanted, dependencies
        self._toolchain = draft.wanted.toolchain
        self._find = functools.cache(find_package)
        self._entries: dict[str, list[_Entry]] = defaultdict(list)
        """By target, those that reach its compiles."""
        self._links = {name: link for name, link in self._wanted.links.items() if dependencies.is_linked(name)}
        self._parts = {name: dependencies.parts_of(name) for name in self._links}
        self._held_in: dict[str, list[str]] = defaultdict(list)
        for name, parts in self._parts.items():
            for part in parts:
                self._held_in[part].append(name)

    def carry(self) -> None:
        for name, target in self._wanted.targets.items():
            for written, is_public, is_sure in named_libraries(target):
                with contextlib.suppress(NotCarriedError):  # If a link has it, that says so.
                    for entry in self._entries_for(written):
                        self._take_if_it_fits(name, entry, is_public, is_sure)
        for name, compiles in self._wanted.compiles.items():
            if not self._uses_cuda(name) and any(Setting("toolkit") in item.settings for item in compiles):
                self._take(name, _Entry("libs", _RUNTIME, LinkMeaning()), is_public=False)
        for name, link in self._links.items():
            self._complete(name, link)

    def brought_by_packages(self, name: str, language: str) -> set[Setting]:
        """What a target's compiles get without the manifest saying it."""
        return {setting for entry in self._entries[name] for setting in self._settings_of(entry.package, language)}

    def _settings_of(self, package: Package, language: str) -> set[Setting]:
        parts = [part for part in package.by_language if part.language == language]
        words = [*package.flags, *(flag for part in parts for flag in (*part.host_flags, *part.flags))]
        words += (f"-D{define}" for part in (package, *parts) for define in part.defines)  # type: ignore[attr-defined]
        words += (f"-I{root}" for part in (package, *parts) for root in part.include_roots)  # type: ignore[attr-defined]
        read = self._wanted.reader.read
        settings = set(read(tuple(words), language, "/")) - set(read((), language, "/")) if words else set()
        return settings | {
            Setting("system_include_roots", item.words) for item in settings if item.kind == "include_roots"
        }

    def _package(self, query: Query, key: str, written: Any) -> Iterator[_Entry]:
        try:
            package = self._find(self._toolchain, query._replace(is_debug=self._draft.profile == "debug"))
        except Error:
            return
        if isinstance(package, Package):
            words = [word for item in package.libraries for word in ([item.file] if item.file else item.arguments)]
            yield _Entry(key, written, read_link(words, "/", self._toolchain), package)

    def _entries_for(self, written: str) -> Iterator[_Entry]:
        """Yields nothing for a package that gencuda cannot find, whose paths and flags are carried one by one."""
        project = self._wanted.project
        space, colons, name = written.partition("::")
        if project.aliases.get(written, written) in project.targets or (written.startswith("-") and written[1] != "l"):
            return
        if not colons:
            link = read_link([written if written[0] in "/-" else f"-l{written}"], "/", self._toolchain)
            if link.cudart != "none":
                yield _Entry("libs", _RUNTIME, LinkMeaning())
            yield from (self._library(library) for library in link.libraries if "/" in library)
        elif space == "CUDA" and name in ("cudart", "cudart_static", "toolkit"):
            yield _Entry("libs", _RUNTIME, LinkMeaning())
        elif space == "CUDA":
            name = "driver" if name == "cuda_driver" else name
            yield from self._package(Query(f"cuda::{name}"), "libs", f"cuda::{name}")
        elif space in _BUILT_IN:
            yield from self._package(Query(_BUILT_IN[space]), "packages", _BUILT_IN[space])
        elif space == "PkgConfig":
            calls = (call.arguments for call in project.calls if call.command.startswith("pkg_"))
            for module in (word for words in calls if words[0] == name for word in words[1:] if not word.isupper()):
                module = module.partition(">")[0].partition("<")[0].partition("=")[0]
                yield from self._package(Query(module, "pkg-config"), "packages", module)
        else:
            yield from self._cmake_package(space, name)

    def _cmake_package(self, space: str, name: str) -> Iterator[_Entry]:
        asked = [call.arguments for call in self._wanted.project.calls if call.command == "find_package"]
        matching = [words for words in asked if words[0].lower() in (space.lower(), name.lower())]
        package = matching[0][0] if matching else space
        components = tuple(word for words in matching[:1] for word in words[1:] if word == name)
        targets = () if name.lower() == package.lower() else (f"{space}::{name}",)
        written = {"name": package} | ({"targets": list(targets)} if targets else {"via": "cmake"})
        written |= {"components": list(components)} if components else {}
        yield from self._package(Query(package, "cmake", components, targets), "packages", written)

    def _library(self, library: str) -> _Entry:
        name, toolkit, link = library_name(library), self._toolchain.toolkit, LinkMeaning(libraries=[library])
        folder = os.path.realpath(os.path.dirname(library))
        if name == "pthread":
            return _Entry("libs", name, link)
        if toolkit and (
            catalogue.is_in_toolkit(name) or name in ("cuda", "nvidia-ml") or is_within(folder, toolkit.root)
        ):
            name = {"cuda": "driver", "nvidia-ml": "nvml"}.get(name, name)
            for entry in self._package(Query(f"cuda::{name}"), "libs", f"cuda::{name}"):
                if identity(library) in map(identity, entry.link.libraries):
                    return entry
        by_name = read_link([f"-l{name}"], "/", self._toolchain).libraries
        is_found_by_name = list(map(identity, by_name)) == [identity(library)]
        return _Entry("libs", name if is_found_by_name else self._draft.path(library), link)

    def _take_if_it_fits(self, name: str, entry: _Entry, is_public: bool, is_sure: bool) -> None:
        users = self._dependencies.seen_by[name] if is_public else [name]
        for item in (item for user in users for item in self._wanted.compiles[user]):
            given = self._settings_of(entry.package, item.language)
            if not {setting for setting in given if setting.kind in ("host", "defines")}.issubset(item.settings):
                return
        lines = [self._links[holder] for user in users for holder in self._held_in[user]]
        brought = set(map(identity, entry.link.libraries))
        is_linked = all(brought <= set(map(identity, line.libraries)) for line in lines)
        # A variable that the project set may have chosen another variant of a package than gencuda gets.
        is_of_this_variant = is_linked or not isinstance(entry.written, dict)
        if (is_sure and is_of_this_variant) or (lines and brought and is_linked):
            self._take(name, entry, is_public)

    def _take(self, name: str, entry: _Entry, is_public: bool) -> None:
        is_public = is_public or self._wanted.targets[name].type == "INTERFACE_LIBRARY"
        if entry.written != _RUNTIME or is_public or not self._uses_cuda(name):
            add_once(self._draft.targets[name], f"public.{entry.key}" if is_public else entry.key, entry.written)
        for user in self._dependencies.seen_by[name] if is_public else [name]:
            self._entries[user].append(entry)

    def _uses_cuda(self, name: str) -> bool:
        names_it = any(
            str(entry.written).startswith("cuda::") or entry.package.uses_cuda for entry in self._entries[name]
        )
        return names_it or any(item.language == "cuda" for item in self._wanted.compiles[name])

    def _complete(self, name: str, link: LinkMeaning) -> None:
        """Adds to a program or shared library whatever its link has that no hint explained."""
        draft, keys = self._draft, self._draft.targets[name]
        brought = [entry.link for part in self._parts[name] for entry in self._entries[part]]
        present = {identity(library) for other in brought for library in other.libraries}
        owner_of = self._wanted.project.owner_of
        for library in link.libraries:
            if library in owner_of and library in link.whole:
                draft.targets[owner_of[library].name]["whole_archive"] = True
            elif library not in owner_of and identity(library) not in present and not is_needless(library, link):
                try:
                    self._take(name, entry := self._library(library), is_public=False)
                    present.update(map(identity, entry.link.libraries))
                except NotCarriedError as reason:
                    draft.broken.setdefault(name, str(reason))
        for path in (path for path in link.objects if path not in owner_of and not self._wanted.is_generated(path)):
            add_once(keys, "libs", draft.path(path))
        flags = [flag for flag in link.flags if not any(flag in other.flags for other in brought)]
        for words in (*flags, *((f"-Wl,-rpath,{path}",) for path in link.run_paths)):
            with contextlib.suppress(NotCarriedError):  # The check names it.
                add(keys, "flags.link", [tuple(map(draft.text, words))])
        for path in (path for path in link.run_paths if "ORIGIN" in path and path not in _AS_IN_OUR_LAYOUT):
            draft.leave(f"{{}}: what lies at its run path {path}, since gencuda has only bin and lib", name)
        uses_cuda = any(map(self._uses_cuda, self._parts[name]))
        if link.cudart != "none" and not uses_cuda:
            self._take(name, _Entry("libs", _RUNTIME, LinkMeaning()), is_public=False)
        if link.cudart == "shared" or (link.cudart == "none" and uses_cuda):
            keys["cudart"] = link.cudart


def is_needless(library: str, link: LinkMeaning) -> bool:
    """Tells whether the link can do without a library that CMake adds beside every one of the toolkit's."""
    if library_name(library) in WITH_THE_RUNTIME:
        return link.cudart != "none"
    return library_name(library) == "culibos" and not any("_static" in other for other in link.libraries)
