"""Finds a target's sources, and gives each its settings and its object file."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from gencuda.arch import DeviceCode
from gencuda.errors import ManifestError, Position, Text
from gencuda.manifest import values
from gencuda.manifest.records import LANGUAGES, Block, Texts
from gencuda.resolve.conditions import active_blocks, blocks_holding, variants
from gencuda.resolve.layers import Layer, evaluate
from gencuda.resolve.merge import last, merge
from gencuda.resolve.records import Compile, Source
from gencuda.resolve.scope import Scope
from gencuda.toolchain.arches import Selection, words

MAX_SOURCES = 1_000_000

HEADER_EXTENSIONS = frozenset(".h .hh .hpp .hxx .h++ .cuh .inc .inl .ipp .tpp .tcc .def".split())  # noqa: SIM905
LANGUAGE_BY_EXTENSION = {
    ".cu": "cuda",
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".C"), "cxx"),
    ".c": "c",
    **dict.fromkeys((".s", ".S"), "asm"),
    ".asm": "nasm",
}
_NOT_IN_AN_OBJECT_PATH = re.compile(r"[^\w ./+=@-]")


class ArchRequest(NamedTuple):
    """`arches` and `ptx` as they stand at some level."""

    arches: Texts
    ptx: Texts

    def narrowed(self, scope: Scope, block: Block) -> ArchRequest:
        request = self
        for part in blocks_holding(scope, block, "arches", "ptx"):
            arches, ptx = scope.texts(part.arches), scope.texts(part.ptx)
            if arches and not ptx:
                # A list made for other arches could break these: compute_80 cannot hold a wgmma kernel.
                ptx = tuple(word for word in words(request.ptx) if word.value == "none")
                request = ArchRequest(arches, ptx)
            else:
                request = ArchRequest(arches or request.arches, ptx or request.ptx)
        return request

    def select(self, scope: Scope) -> Selection:
        return scope.toolchain.select_arches(self.arches, self.ptx)

    def applied_to(self, scope: Scope) -> Scope:
        return scope._replace(device_code=lambda: self.select(scope).code)


class Group(NamedTuple):
    """Files that share their settings. A target's plain entries are a group without layers."""

    scope: Scope
    files: dict[str, Text]
    """By path, the entry that named it."""
    arches: ArchRequest
    layers: Sequence[Layer] = ()
    language: str | None = None
    subfolder: str = ""
    takes_device_code: bool = False
    """Whether .ptx and .cubin files count as CUDA sources."""

    def language_of(self, path: str) -> str | None:
        extension = path[path.rfind(".") :]
        if extension.lower() in HEADER_EXTENSIONS:
            return None
        if self.takes_device_code and extension in (".ptx", ".cubin"):
            return "cuda"
        return self.language or LANGUAGE_BY_EXTENSION.get(extension) or LANGUAGE_BY_EXTENSION.get(extension.lower())


class _LeftOut(NamedTuple):
    is_excluded: Callable[[str], bool]
    stubs: Collection[str]
    """A glob that also matches these does not bring them into a real build."""


def find_groups(scope: Scope, blocks: Sequence[Block], arches: ArchRequest, stubs: Collection[str]) -> list[Group]:
    plain: dict[str, Text] = {}
    groups: list[Group] = []
    for block in blocks:
        matches = scope.context.globs.matcher(scope.folder, [text.value for text in scope.texts(block.exclude)])
        left_out = _LeftOut(matches, stubs)
        for entry in block.sources:
            if isinstance(entry, Block):
                groups += _groups(scope, entry, arches, left_out)
        entries = tuple(entry for entry in block.sources if isinstance(entry, Text))
        for path, entry in find_files(scope, entries, left_out):
            plain.setdefault(path, entry)
    for group in groups:
        for path in group.files:
            plain.pop(path, None)
    return [Group(scope, plain, arches), *groups]


def find_files(scope: Scope, entries: Texts, left_out: _LeftOut | None = None) -> Iterator[tuple[str, Text]]:
    context, count = scope.context, 0
    for entry in scope.texts(entries):
        paths = context.globs.files(scope.folder, entry, "source")
        if left_out:
            unwanted = left_out.stubs if left_out.stubs and context.globs.is_pattern(scope.folder, entry.value) else ()
            paths = [path for path in paths if path not in unwanted and not left_out.is_excluded(path)]
        count += len(paths)
        context.source_count += len(paths)
        # Judged on a matrix's first combination, rather than after making them all.
        if max(count * scope.copies, context.source_count) > MAX_SOURCES:
            raise ManifestError("this makes more than a million sources", entry.position)
        yield from ((path, entry) for path in paths)


def _groups(outer: Scope, block: Block, arches: ArchRequest, left_out: _LeftOut) -> Iterator[Group]:
    if not block.find({"files"}):
        raise ManifestError("a source group needs 'files'", block.position)
    for scope in variants(outer, block):
        own_arches = arches.narrowed(scope, block)
        scope = own_arches.applied_to(scope)
        active = active_blocks(scope, block)
        language = last(part.block.language for part in active)
        yield Group(
            scope,
            dict(find_files(scope, tuple(entry for part in active for entry in part.block.files), left_out)),
            own_arches,
            [layer for part in active for layer in evaluate(scope, part)],
            values.choice(scope.text(language), LANGUAGES, "language") if language else None,
            "".join(
                f"{key}={value.replace('/', '%')}/" for key, value in scope.matrix.items() if key not in outer.matrix
            ),
        )


def first_cuda_source(groups: Sequence[Group]) -> Text | None:
    return next(
        (entry for group in groups for path, entry in group.files.items() if group.language_of(path) == "cuda"), None
    )


def compile_group(group: Group, layers: Sequence[Layer], object_folder: str) -> Iterator[Source]:
    settings: dict[str, Compile] = {}
    for path, entry in group.files.items():
        language = group.language_of(path)
        if not language:
            _check_may_be_ignored(group.scope, path, entry)
            continue
        if language == "cuda":
            _check_real_folder(path, entry)
        if language not in settings:
            settings[language] = _settings(group, [*layers, *group.layers], language, entry.position)
        name = _NOT_IN_AN_OBJECT_PATH.sub(_escape, group.subfolder + _object_name(group.scope, path))
        yield Source(path, f"{object_folder}/{name}.o", settings[language], entry.position)


def _settings(group: Group, layers: Sequence[Layer], language: str, position: Position | None) -> Compile:
    if language != "cuda":
        return merge(layers, language, DeviceCode())
    toolchain = group.scope.toolchain
    toolchain.require_toolkit(position)
    settings = merge(layers, language, group.arches.select(group.scope).code)
    toolchain.check_host_compiler([flag.value for flag in settings.flags["cuda"]])
    return settings


@functools.lru_cache(maxsize=16)
def _unfit_for_a_shell(folder: str) -> str:
    found = re.search(r'[`"\\\n]|\$[({]', os.path.realpath(folder))
    return found[0] if found else ""


def _check_real_folder(path: str, entry: Text) -> None:
    """However a source is named, nvcc hands its full path to a shell, in double quotes."""
    if unfit := _unfit_for_a_shell(path.rpartition("/")[0]):
        raise ManifestError(f"nvcc cannot compile {path!r}, because of the {unfit!r} in its path", entry.position)


def _check_may_be_ignored(scope: Scope, path: str, entry: Text) -> None:
    """Headers are ignored, and so is whatever else a pattern such as `src/*` sweeps up."""
    extension = os.path.splitext(path)[1]
    if extension.lower() not in HEADER_EXTENSIONS and (not entry.value.endswith("*")):
        hint = f"say which in a source group: {{files: {entry.value}, language: cuda}}"
        if extension in (".o", ".a", ".so"):
            hint = "prebuilt code goes under libs"
        if extension in (".ptx", ".cubin"):
            hint = "only a target of type cubin or fatbin takes it"
        raise ManifestError(f"the language of '{os.path.basename(path)}' is not known", entry.position, hint)


def _object_name(scope: Scope, path: str) -> str:
    if path.startswith(scope.context.layout.build + "/"):
        return "__build" + path[len(scope.context.layout.build) :]
    if path.startswith(scope.folder + "/"):
        return path[len(scope.folder) + 1 :]
    return "/".join("__" if part == ".." else part for part in os.path.relpath(path, scope.folder).split("/"))


def _escape(found: re.Match[str]) -> str:
    """nvcc puts its intermediates beside the object, and fails on a comma in their path."""
    return "".join(f"%{byte:02X}" for byte in os.fsencode(found[0]))
