"""Carries what `cmake --install` would put where, and the names by which CMake's users find it."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gencuda.disk.files import read
from gencuda.disk.layout import SCHEME
from gencuda.importing.cmake.project import entries_of
from gencuda.importing.compiles import headers_below
from gencuda.importing.draft.generated import Generated
from gencuda.importing.draft.manifest import Draft, Keys, NotCarriedError
from gencuda.manifest.kinds import KIND_BY_CMAKE_TYPE
from gencuda.manifest.languages import is_header
from gencuda.resolve.targets.install_places import PACKAGE_FILE

_OF_A_VERSION = re.compile(r".*(ConfigVersion|-config-version)\.cmake")
_BOILERPLATE = re.compile(
    r"(?i)#.*|@PACKAGE_INIT@|(check_required_components|if|endif|else"
    r"|get_filename_component|list\s*\(\s*\w+ CMAKE_MODULE_PATH)\b[^)]*\)"
)
_INCLUDE = re.compile(r"(?i)\binclude\s*\(([^)]*)\)")
_EXPORTED = re.compile(r"add_library\((\S+) \w+ IMPORTED\)\n(?:\nset_target_properties\(.*\n((?:  .*\n)*))?")
_USUAL_RUN_PATH = re.compile(r"\\?\$\{?ORIGIN\}?(/\.\.)*(/lib(64)?)?/?")


def carry_installs(draft: Draft, generated: Generated) -> None:
    project, files, folders = draft.project, list[tuple[str, str]](), list[tuple[str, str]]()
    for installer in project.installers:
        place = os.path.relpath(os.path.join(project.prefix, installer.get("destination", "")), project.prefix)
        if installer.get("isExcludeFromAll"):
            draft.leave("the component {}, which CMake installs only when asked", installer["component"])
        elif place.startswith(".."):
            draft.leave(f"what is installed in {installer['destination']}, which is not below the prefix")
        elif installer["type"] == "target":
            _carry_target(draft, installer["targetId"].partition("::@")[0], place)
        elif installer["type"] in ("file", "directory", "fileSet"):
            for path, name in _entries(draft, installer, place):
                (folders if installer["type"] == "directory" else files).append((path, name))
        elif installer["type"] not in ("export", "cxxModuleBmi"):
            draft.leave(f"an install step of the kind '{installer['type']}'")
    for top, place in folders:
        files += ((f"{top}/{name}", name_there) for name, name_there in project.installed_from(top, place))
    _list_what_a_copy_lacks(draft, files, folders)
    packages = [(path, name) for path, name in files if PACKAGE_FILE.fullmatch(name)]
    for installer in (installer for installer in project.installers if installer["type"] == "export"):
        packages = _carry_export(draft, generated, installer, packages)
    taken = {name for keys in draft.targets.values() if (name := keys.get("install", {}).get("cmake_package"))}
    left = {(path, name) for path, name in files if name not in taken and not (taken and _OF_A_VERSION.fullmatch(name))}
    if files or any("install" in keys for keys in draft.targets.values()):
        _carry_files(draft, generated, _less_usual_headers(draft, left), folders)
    for keys in (keys for keys in draft.targets.values() if keys.get("install") == {}):
        keys["install"] = True


def _list_what_a_copy_lacks(draft: Draft, files: list[tuple[str, str]], folders: list[tuple[str, str]]) -> None:
    """gencuda installs plain files with their sources' modes, and writes a version file by its own rule."""
    project = draft.project
    for call in (call for call in project.calls if project.is_its_own(call)):
        words = call.arguments
        if call.command == "install":
            names = itertools.takewhile(lambda word: not word.isupper(), words[1:]) if words[0] == "PROGRAMS" else ()
            paths = (os.path.join(call.folder, name) for name in names)
            lacks_its_mode = any(os.path.isfile(path) and not os.access(path, os.X_OK) for path in paths)
            if lacks_its_mode or {"PERMISSIONS", "FILE_PERMISSIONS", "DIRECTORY_PERMISSIONS"} & set(words):
                draft.leave("the permissions with which CMake installs {}", words[1])
        elif call.command == "write_basic_package_version_file" and "SameMajorVersion" not in words:
            draft.leave("the COMPATIBILITY of {}: gencuda's is SameMajorVersion", os.path.basename(words[0]))
    for name in (name for path, name in files if os.path.islink(path)):
        draft.leave("that {} is installed as a link", name)
    for top, place in folders:
        for folder in (folder for folder, inner, names in os.walk(top) if not inner and not names):
            if project.installs_folder(f"{place}/{os.path.relpath(folder, top)}"):
                draft.leave("that CMake installs the empty folder {}", folder)


def _carry_target(draft: Draft, name: str, place: str) -> None:
    if (target := draft.project.targets.get(name)) and name in draft.targets and target.type != "OBJECT_LIBRARY":
        usual = SCHEME.programs if target.type == "EXECUTABLE" else SCHEME.libraries
        keys = draft.targets[name].setdefault("install", {})
        if keys.setdefault("folder", place) != place:
            draft.leave(f"that {name} is also installed in {place}")
        if place == usual:
            del keys["folder"]
        for path in entries_of(target.properties["INSTALL_RPATH"]):
            if not _USUAL_RUN_PATH.fullmatch(path.replace(draft.project.prefix, "$ORIGIN/..")):
                draft.leave(f"the run path {path} that CMake gives {name} as it installs")


def _entries(draft: Draft, installer: Any, place: str) -> Iterator[tuple[str, str]]:
    """Yields each file's or folder's path, and its path below the prefix."""
    for entry in installer.get("paths", ()):
        source, name = (entry, os.path.basename(entry)) if isinstance(entry, str) else (entry["from"], entry["to"])
        yield os.path.normpath(os.path.join(draft.project.source, source)), os.path.normpath(f"{place}/{name}")


def _carry_export(
    draft: Draft, generated: Generated, installer: Any, packages: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Reads what CMake's file gives installed users. One file of gencuda's replaces it and the package's own."""
    project = draft.project
    place = os.path.relpath(os.path.join(project.prefix, installer["destination"]), project.prefix)
    path = project.built(installer["paths"][0])
    beside = [
        pair for pair in (*packages, (path, f"{place}/{os.path.basename(path)}")) if os.path.dirname(pair[1]) == place
    ]
    config, package = next((pair for pair in beside if PACKAGE_FILE.fullmatch(pair[1])), ("", ""))
    if not package:
        draft.leave(f"the exported targets in {place}/{os.path.basename(path)}, which belong to no package there")
        return packages
    template = generated.configured.get(config, (config,))[0]
    if config != path and os.path.isfile(template):
        exports = [os.path.basename(other["paths"][0]) for other in project.installers if other["type"] == "export"]
        known = (*exports, "CMakeFindDependencyMacro", "@")
        text = _INCLUDE.sub(
            lambda found: "" if any(name in found[1] for name in known) else found[0], os.fsdecode(read(template))
        )
        if _BOILERPLATE.sub("", text).strip():
            draft.leave(f"what {template} does beyond defining the package's targets")
    by_exported_name = {target.properties["EXPORT_NAME"] or name: name for name, target in project.targets.items()}
    for title, lines in _EXPORTED.findall(os.fsdecode(read(path))):
        name = by_exported_name.get(
            max((own for own in by_exported_name if title.endswith(own)), key=len, default=""), ""
        )
        if name not in draft.targets or project.targets[name].type == "OBJECT_LIBRARY":
            continue
        given = {key: re.sub(r"\\(.)", r"\1", value) for key, value in re.findall(r'  INTERFACE_(\w+) "(.*)"', lines)}
        keys, public = draft.targets[name].setdefault("install", {}), draft.targets[name].get("public", {})
        own = draft.top["name"]
        keys |= (
            {"cmake_name": title} if title != f"{own}::{name}" or not package.endswith(f"/{own}Config.cmake") else {}
        )
        keys |= {"cmake_package": package}
        defines = [
            draft.text(text) for text, is_sure in entries_of(given.get("COMPILE_DEFINITIONS", "")).items() if is_sure
        ]
        if "_INTERFACE:" in project.targets[name].properties["INTERFACE_COMPILE_DEFINITIONS"] and defines != public.get(
            "defines"
        ):
            keys["defines"] = defines
        roots = (root.replace("${_IMPORT_PREFIX}/", "\0") for root in entries_of(given.get("INCLUDE_DIRECTORIES", "")))
        if others := [
            os.path.normpath(root[1:]) for root in roots if root[0] == "\0" and root[1:].rstrip("/") != SCHEME.headers
        ]:
            keys["include_roots"] = others
        for kind in ("COMPILE_OPTIONS", "LINK_LIBRARIES"):
            if "INSTALL_INTERFACE" in project.targets[name].properties[f"INTERFACE_{kind}"]:
                draft.leave(f"the INTERFACE_{kind} that {name} has only once installed")
    return packages


def _less_usual_headers(draft: Draft, files: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """gencuda installs all headers below a library's public roots. Where CMake does otherwise, that is switched off."""
    left = set(files)
    for name, keys in draft.targets.items():
        if not (spelled := keys.get("public", {}).get("include_roots")) or name not in draft.project.targets:
            continue
        folders = map(
            os.path.normpath, entries_of(draft.project.targets[name].properties["INTERFACE_INCLUDE_DIRECTORIES"])
        )
        roots = [
            root
            for root in folders
            if draft.is_the_projects(root) and not draft.wanted.is_generated(root) and draft.path(root) in spelled
        ]
        usual = {
            (f"{root}/{file}", f"{SCHEME.headers}/{file}")
            for root in roots
            for file in headers_below(root)
            if is_header(file)
        }
        if usual and usual <= files and "install" in keys:
            left -= usual
        elif keys.get("type") != KIND_BY_CMAKE_TYPE["OBJECT_LIBRARY"].name:
            keys["install_headers"] = []
    return left


def _carry_files(
    draft: Draft, generated: Generated, files: set[tuple[str, str]], folders: list[tuple[str, str]]
) -> None:
    entries: dict[str, list[str]] = defaultdict(list)
    for top, place in (pair for pair in folders if not draft.wanted.is_generated(pair[0])):
        below = (os.path.relpath(f"{folder}/{name}", top) for folder, _, names in os.walk(top) for name in names)
        present = {(f"{top}/{name}", os.path.normpath(f"{place}/{name}")) for name in below if "/." not in f"/{name}"}
        for ending in ("", *sorted({os.path.splitext(path)[1] for path, _ in present} - {""})):
            if (matched := {pair for pair in present if pair[0].endswith(ending)}) and matched <= files:
                entries[place].append(draft.path(f"{top}/**") + (ending and f"/*{ending}"))
                files -= matched
    plain: dict[str, list[str]] = defaultdict(list)
    for path, name in sorted(files):
        folder, file = os.path.dirname(name) or ".", os.path.basename(name)
        try:
            if name.endswith(".pc"):
                raise NotCarriedError("gencuda writes its own pkg-config file for each library, under that one's name")
            if draft.wanted.is_generated(path) and name.endswith(".cmake"):
                raise NotCarriedError("it writes such scripts for its own build")
            if draft.wanted.is_generated(path):
                included_as = next(
                    (own for made, own in draft.generated_as if made == path and os.path.basename(own) == file), file
                )
                entries[folder].append(f"$(target.{generated.target_for(path, included_as)})")
            elif os.path.basename(path) != file or not os.path.isfile(path):
                raise NotCarriedError("it is renamed, or does not exist")
            else:
                plain[folder].append(path)
        except NotCarriedError as reason:
            draft.leave(f"that CMake installs {{}}: {reason}", name)
    for folder, paths in plain.items():
        entries[folder] += draft.files(paths)
    if entries:
        keys: Keys = {"type": KIND_BY_CMAKE_TYPE["INTERFACE_LIBRARY"].name, "install": {"files": dict(entries)}}
        draft.new_target("installed_files", keys)
