"""Resolves one target's own build, given its dependencies: what it compiles, and what it passes on."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from gencuda.arch import DeviceCode
from gencuda.errors import ManifestError, Notice, Text, note
from gencuda.manifest.records import DEVICE_TYPES
from gencuda.resolve.declarations import check_name
from gencuda.resolve.device_files import DevicePlanner
from gencuda.resolve.layers import Layer
from gencuda.resolve.merge import last, merge
from gencuda.resolve.outlines import Need, Outline
from gencuda.resolve.profiles import default_layer, sanitizer_layers
from gencuda.resolve.records import DeviceFile, Embedding, Source
from gencuda.resolve.sources import Group, compile_group, find_files, find_groups, first_cuda_source

T = TypeVar("T")

_FILE_NAMES = {
    "executable": ("bin", "{}"),
    "static_library": ("lib", "lib{}.a"),
    "shared_library": ("lib", "lib{}.so"),
    "module": ("lib", "{}.so"),
}
_STUBS_LAYER = Layer(defines={"GENCUDA_STUBS": Text("GENCUDA_STUBS=1")})
_BUILT_ONLY_TYPES = ("executable", "module", *DEVICE_TYPES)
"""Depending on one of these builds it, and nothing more."""


@dataclass(eq=False, slots=True)
class Unit:
    outline: Outline
    deps: list[Unit]
    """Those that it compiles and links against."""
    public_deps: list[Unit]
    visible: list[Unit]
    """Those whose public settings reach it, each after its own dependencies."""
    layers: list[Layer]
    own_layers: list[Layer]
    public_layers: list[Layer]
    sources: Sequence[Source] = ()
    artifacts: tuple[str, ...] = ()
    symlink: str = ""
    device_files: tuple[DeviceFile, ...] = ()
    embeddings: tuple[Embedding, ...] = ()
    has_stubs: bool = False
    """It is built from stubs, or depends on a target that is."""

    @property
    def type(self) -> str:
        return self.outline.type

    @property
    def label(self) -> str:
        return self.outline.declaration.label

    @property
    def has_cuda_sources(self) -> bool:
        return any(source.settings.language == "cuda" for source in self.sources)

    @property
    def uses_cuda(self) -> bool:
        wanted = self.has_cuda_sources or any(layer.uses_cuda for layer in self.layers)
        return wanted and bool(self.outline.scope.toolchain.toolkit)


def unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def output_folder(outline: Outline, kind: str) -> str:
    """`bin`, `lib`, `obj` and the like, under the manifest's path from the root."""
    context = outline.scope.context
    return os.path.join(context.layout.build, context.from_root(outline.scope.folder), kind)


def object_folder(outline: Outline) -> str:
    return f"{output_folder(outline, 'obj')}/{outline.declaration.name}"


def generated_folder(outline: Outline) -> str:
    return f"{output_folder(outline, 'gen')}/{outline.declaration.name}"


def dependencies_first(starts: list[Unit], follow: Mapping[str, str]) -> list[Unit]:
    """Walks from `starts`, along the attribute that `follow` names for a unit's type, or its "" entry.

    Siblings come out in reverse, so that the reversed result has them as written.
    """
    order: list[Unit] = []
    seen: set[Unit] = set()
    pending = [(unit, False) for unit in starts]
    while pending:
        unit, finished = pending.pop()
        if finished:
            order.append(unit)
        elif unit not in seen:
            seen.add(unit)
            pending.append((unit, True))
            if attribute := follow.get(unit.type, follow.get("", "")):
                pending += ((dep, False) for dep in getattr(unit, attribute))
    return order


def absorbed(deps: list[Unit]) -> list[Unit]:
    """The `objects` and `generated` targets whose files become part of a target with these dependencies."""
    found = dependencies_first(deps, {"objects": "deps", "headers": "deps"})
    return [unit for unit in reversed(found) if unit.type in ("objects", "generated")]


def resolve_unit(outline: Outline, units: Mapping[str, Unit]) -> Unit:
    needs = [(units[need.declaration.label], need.kind) for need in outline.needs if need.kind in ("public", "private")]
    needs = [(unit, kind) for unit, kind in needs if unit.type not in _BUILT_ONLY_TYPES]
    public_deps = unique(unit for unit, kind in needs if kind == "public")
    # A generated target's private dependencies serve its command only.
    deps = public_deps if outline.type == "generated" else unique(unit for unit, _ in needs)
    visible = dependencies_first(deps, {"": "public_deps"})
    from_deps = [layer for unit in visible for layer in unit.public_layers]
    own, public = outline.own_layers()
    # A manifest that is one target is at once the target, above its dependencies, and the top level, below profiles.
    whole = outline.declaration.is_whole_manifest
    specific = [*from_deps, *own, *outline.profile] if whole else [*outline.profile, *from_deps, *own]
    context, spec = outline.scope.context, outline.scope.toolchain.spec
    has_stubs = outline.is_stubbed or any(units[need.declaration.label].has_stubs for need in outline.needs)
    if has_stubs:
        public.append(_STUBS_LAYER)
        specific.append(_STUBS_LAYER)
    sanitizers = sanitizer_layers(context.request.sanitize, spec)
    layers = [default_layer(context.profile, spec), *outline.inherited, *specific, *sanitizers]

    unit = Unit(outline, deps, public_deps, visible, layers, own, public, has_stubs=has_stubs)
    if outline.type == "generated":
        public.append(Layer(include_roots=(Text(generated_folder(outline), outline.declaration.position),)))
        unit.artifacts = _generated_outputs(outline)
    elif outline.type == "headers":
        _check_headers_only(outline)
    elif outline.type in DEVICE_TYPES:
        _plan_device_files(unit)
    else:
        unit.embeddings = tuple(_embeddings(outline, units))
        unit.sources, unit.artifacts, unit.symlink = _name_artifacts(outline, _sources(unit))
    return unit


def _plan_device_files(unit: Unit) -> None:
    outline, sources = unit.outline, _sources(unit)
    if other := next((source for source in sources if source.settings.language != "cuda"), None):
        message = f"a {outline.type} target holds only device code, and {os.path.basename(other.path)} is not CUDA"
        raise ManifestError(message, other.position)
    stem = f"{output_folder(outline, 'device')}/{_output_name(outline) or outline.declaration.name}"
    planner = DevicePlanner(outline, unit.layers, stem, object_folder(outline))
    # Only on the target's own word: an inherited rdc would make a file that cannot be loaded.
    unit.artifacts = planner.plan(sources, stays_relocatable=bool(last(layer.rdc for layer in unit.own_layers)))
    unit.sources, unit.device_files = planner.compiles, tuple(planner.steps)


def _embeddings(outline: Outline, units: Mapping[str, Unit]) -> Iterator[Embedding]:
    named: dict[str, Need] = {}
    for need in (need for need in outline.needs if need.kind == "embed"):
        embedded, name = units[need.declaration.label], need.declaration.name
        if embedded.type not in DEVICE_TYPES:
            message = f"'{need.label.value}' is of type {embedded.type}; only ptx, cubin and fatbin can be embedded"
            raise ManifestError(message, need.label.position)
        if (first := named.setdefault(name, need)) is need:
            stem = f"{generated_folder(outline)}/{name}"
            yield Embedding(name, embedded.artifacts, f"{stem}.h", f"{stem}.S")
        elif first.declaration is not need.declaration:
            other = note("the other is here", first.label.position)
            raise ManifestError(f"two embedded targets would both give {name}.h", need.label.position, notes=[other])


def _output_name(outline: Outline) -> str:
    output = last(block.output for block in outline.blocks)
    return check_name(outline.scope.text(output), "an output's file name") if output else ""


def _written_groups(outline: Outline) -> list[Group]:
    scope = outline.scope
    stubs = dict(find_files(scope, tuple(entry for block in outline.blocks for entry in block.stubs)))
    if not outline.is_stubbed:
        return find_groups(scope, outline.blocks, outline.arches, stubs)
    message = f"{scope.toolchain.why_no_cuda}, so '{outline.declaration.label}' is built from stubs and has no GPU code"
    scope.context.report(Notice("warning", message, None, "--cuda require makes this an error"))
    return [Group(scope, stubs, outline.arches)]


def _sources(unit: Unit) -> list[Source]:
    outline, deps, layers = unit.outline, unit.deps, unit.layers
    scope, on_device = outline.scope, outline.type in DEVICE_TYPES
    groups = [group._replace(takes_device_code=on_device) for group in _written_groups(outline)]
    for dep in dependencies_first(deps, {"headers": "deps"}):
        if dep.type == "generated":
            group = Group(scope, {}, outline.arches, takes_device_code=on_device)
            entry = Text("", dep.outline.declaration.position)
            skipped = (None, "cuda") if outline.is_stubbed else (None,)
            groups.append(
                group._replace(files={path: entry for path in dep.artifacts if group.language_of(path) not in skipped})
            )
    if unit.embeddings:
        layers.append(Layer(include_roots=(Text(generated_folder(outline)),)))
    needs_cuda = first_cuda_source(groups)
    if not unit.has_stubs or scope.toolchain.toolkit:
        needs_cuda = needs_cuda or last(layer.uses_cuda for layer in layers)
    if needs_cuda:
        roots = scope.toolchain.require_toolkit(needs_cuda.position).include_roots
        layers.insert(0, Layer(frozenset({"cxx", "c"}), system_include_roots=tuple(map(Text, roots))))
    sources = [source for group in groups for source in compile_group(group, layers, object_folder(outline))]
    # With none of the target's settings, so that no define can rename a symbol.
    assembled = merge([], "asm", DeviceCode())
    for embedding in unit.embeddings:
        built = f"{object_folder(outline)}/__embed/{embedding.name}.S.o"
        sources.append(Source(embedding.assembly, built, assembled, outline.declaration.position, embedding.files))
    if not sources and (on_device or not any(dep.type == "objects" for dep in absorbed(deps))):
        hint = "give it `sources`; a library of headers alone is `type: headers`"
        raise ManifestError(
            f"target '{outline.declaration.name}' has nothing to compile", outline.declaration.position, hint
        )
    return sources


def _name_artifacts(outline: Outline, sources: list[Source]) -> tuple[list[Source], tuple[str, ...], str]:
    scope, blocks = outline.scope, outline.blocks
    output = last(block.output for block in blocks)
    name = _output_name(outline)
    if outline.type == "objects":
        if output and len(sources) != 1:
            raise ManifestError(f"'output' names one file, but this target makes {len(sources)}", output.position)
        sources = [sources[0]._replace(object=f"{object_folder(outline)}/{name}")] if output else sources
        return sources, tuple(source.object for source in sources), ""
    folder, pattern = _FILE_NAMES[outline.type]
    is_darwin = scope.toolchain.spec.os == "darwin"
    pattern = pattern.replace(".so", ".dylib") if is_darwin else pattern
    path = f"{output_folder(outline, folder)}/{name or pattern.format(outline.declaration.name)}"
    if soversion := last(block.soversion for block in blocks):
        version = check_name(scope.text(soversion), "a soversion")
        return sources, (f"{path.removesuffix('.dylib')}.{version}.dylib" if is_darwin else f"{path}.{version}",), path
    return sources, (path,), ""


def _generated_outputs(outline: Outline) -> tuple[str, ...]:
    outputs = [output for block in outline.blocks for output in outline.scope.texts(block.outputs)]
    if not outputs:
        raise ManifestError("a generated target needs 'outputs'", outline.declaration.position)
    for output in outputs:
        if os.path.normpath(output.value).split("/")[0] in ("", ".", ".."):
            hint = "outputs are names below $(out_dir), such as table.h"
            raise ManifestError(f"output '{output.value}' is not below the target's folder", output.position, hint)
    return tuple(unique(os.path.normpath(f"{generated_folder(outline)}/{output.value}") for output in outputs))


def _check_headers_only(outline: Outline) -> None:
    for group in find_groups(outline.scope, outline.blocks, outline.arches, ()):
        for path, entry in group.files.items():
            if group.language_of(path):
                message = f"a target of type headers does not compile {os.path.basename(path)}"
                raise ManifestError(message, entry.position, "make it a static_library")
    if not outline.declaration.block.find({"subprojects"}):
        for block in outline.blocks:
            for key in ("include_roots", "system_include_roots", "defines", "flags", "libs", "packages"):
                if key in block.keys:
                    message = f"'{key}' has no effect here: a target of type headers compiles nothing"
                    outline.scope.context.report(Notice("warning", message, block.keys[key], "move it under `public`"))
