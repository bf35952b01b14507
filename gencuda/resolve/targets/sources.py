"""Gives each file of a group its settings and its object file."""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gencuda.device.arch import DeviceCode, words
from gencuda.disk.layout import Layout, is_within
from gencuda.errors import ManifestError, Position, Text
from gencuda.manifest.languages import is_header
from gencuda.resolve.evaluate.lineage import FETCH_FOLDER
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.resolved import Source
from gencuda.resolve.settings.merge import Layer, last, merge
from gencuda.resolve.settings.screening import screened
from gencuda.resolve.targets.groups import Group
from gencuda.toolchain.interface import Compile

_UNFIT_FOR_A_SHELL = re.compile(r'[`"\\\n]|\$[({]')
_NOT_IN_AN_OBJECT_PATH = re.compile(r"[^\w ./+=@-]")


def compile_group(group: Group, layers: Sequence[Layer], object_folder: str, layout: Layout) -> Iterator[Source]:
    settings: dict[str, Compile] = {}
    places: dict[tuple[str, str], str] = {}
    for path, entry in group.files.items():
        language = group.language_of(path)
        if not language:
            _check_may_be_ignored(path, entry)
            continue
        folder, _, name = path.rpartition("/")
        if (folder, language) not in places:
            if language == "cuda":
                _check_real_folder(path, entry)
            if language not in settings:
                merged = _settings(group, [*layers, *group.layers], language, entry.position)
                settings[language] = screened(merged, group.scope, layout.work)
                if language == "cuda":
                    where = functools.partial(_position_of, group, layers, entry.position)
                    group.scope.toolchain.check_cuda_settings(settings[language], where)
            below = group.subfolder + _object_name(path, group.scope, layout).removesuffix(name)
            places[folder, language] = f"{object_folder}/{_NOT_IN_AN_OBJECT_PATH.sub(_escape, below)}"
        built = f"{places[folder, language]}{_NOT_IN_AN_OBJECT_PATH.sub(_escape, name)}.o"
        yield Source(path, built, settings[language], entry.position)


def _settings(group: Group, layers: Sequence[Layer], language: str, position: Position | None) -> Compile:
    toolchain = group.scope.toolchain
    if language != "cuda":
        return merge(layers, toolchain.compiler(language), language, DeviceCode())
    toolchain.require_toolkit(position)
    settings = merge(layers, toolchain.compiler(language), language, group.arches.select(group.scope).code)
    toolchain.check_host_compiler(settings.flags_for("cuda"))
    if not group.arches.limits:
        return settings
    requested = group.arches._replace(limits=()).select(group.scope).code.arches
    left_out = {arch.number for arch in requested} - {arch.number for arch in settings.code.arches}
    return replace(settings, left_out=frozenset(left_out))


def _position_of(group: Group, layers: Sequence[Layer], otherwise: Position | None, name: str) -> Position | None:
    """Of a key, or of an arch."""
    keys = (layer.positions.get(name) for layer in (*layers, *group.layers) if "cuda" in layer.languages)
    written = words((*group.arches.arches, *group.arches.ptx, *(text for own in group.arches.limits for text in own)))
    arches = (word.position for word in written if name and name in word.value.replace(".", ""))
    return last(keys) or last(arches) or otherwise


def _check_real_folder(path: str, entry: Text) -> None:
    """However a source is named, nvcc hands its full path to a shell, in double quotes."""
    if found := _UNFIT_FOR_A_SHELL.search(os.path.realpath(os.path.dirname(path))):
        raise ManifestError(f"nvcc cannot compile {path!r}, because of the {found[0]!r} in its path", entry.position)


def _check_may_be_ignored(path: str, entry: Text) -> None:
    """Headers are ignored, and so is whatever else a pattern such as `src/*` sweeps up."""
    extension = os.path.splitext(path)[1]
    if not is_header(path) and (not entry.value.endswith("*")):
        hint = f"say which in a source group: {{files: {entry.value}, language: cuda}}"
        if extension in (".o", ".a", ".so"):
            hint = "prebuilt code goes under libs"
        if extension in (".ptx", ".cubin"):
            hint = "only a target of type cubin or fatbin takes it"
        raise ManifestError(f"the language of '{os.path.basename(path)}' is not known", entry.position, hint)


def _object_name(path: str, scope: Scope, layout: Layout) -> str:
    folder = scope.folder
    if layout.is_built(path):
        return "__build" + path[len(layout.build) :]
    if is_within(path, folder):
        return path[len(folder) + 1 :]
    if fetched := scope.fetches.holding(path):
        return f"{FETCH_FOLDER}/{fetched.source.name}{path[len(fetched.folder) :]}"
    return "/".join("__" if part == ".." else part for part in os.path.relpath(path, folder).split("/"))


def _escape(found: re.Match[str]) -> str:
    """nvcc puts its intermediates beside the object, and fails on a comma in their path."""
    return "".join(f"%{byte:02X}" for byte in os.fsencode(found[0]))
