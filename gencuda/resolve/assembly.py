"""Resolves one target's own build, given its dependencies: what it compiles, and what it passes on."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from gencuda.arch import DeviceCode
from gencuda.errors import ManifestError, Notice, Text, note
from gencuda.manifest.records import DEVICE_TYPES
from gencuda.resolve.artifacts import (
    generated_folder,
    generated_outputs,
    name_artifacts,
    object_folder,
    output_folder,
    output_name,
)
from gencuda.resolve.device_files import DevicePlanner
from gencuda.resolve.groups import Group, find_files, find_groups, first_cuda_source
from gencuda.resolve.layers import Layer
from gencuda.resolve.merge import last, merge, unique
from gencuda.resolve.outlines import Need, Outline
from gencuda.resolve.profiles import default_layer, sanitizer_layers
from gencuda.resolve.records import Embedding, Source
from gencuda.resolve.sources import compile_group
from gencuda.resolve.units import Unit, absorbed, dependencies_first

_STUBS_LAYER = Layer(defines={"GENCUDA_STUBS": Text("GENCUDA_STUBS=1")})
_BUILT_ONLY_TYPES = ("executable", "module", *DEVICE_TYPES)
"""Depending on one of these builds it, and nothing more."""


def resolve_unit(outline: Outline, units: Mapping[str, Unit]) -> Unit:
    needs = [(units[need.declaration.label], need.kind) for need in outline.needs if need.kind in ("public", "private")]
    needs = [(unit, kind) for unit, kind in needs if unit.type not in _BUILT_ONLY_TYPES]
    public_deps = unique(unit for unit, kind in needs if kind == "public")
    # A generated target's private dependencies serve its command only.
    deps = public_deps if outline.type == "generated" else unique(unit for unit, _ in needs)
    visible = _exposed_by(deps)
    from_deps = [layer for unit in visible for layer in unit.public_layers]
    own, public = outline.own_layers()
    # A manifest that is one target is at once the target, above its dependencies, and the top level, below profiles.
    whole = outline.declaration.is_whole_manifest
    specific = [*from_deps, *own, *outline.profile] if whole else [*outline.profile, *from_deps, *own]
    context, spec = outline.scope.context, outline.scope.toolchain.spec
    has_stubs = outline.is_stubbed or any(units[need.declaration.label].has_stubs for need in outline.needs)
    # Leaving out those with nothing to pass on keeps a long chain of public dependencies linear.
    passes_on = outline.type == "generated" or any(layer != Layer(layer.languages) for layer in public)
    if has_stubs:
        public.append(_STUBS_LAYER)
        specific.append(_STUBS_LAYER)
    sanitizers = sanitizer_layers(context.request.sanitize, spec)
    layers = [default_layer(context.profile, spec), *outline.inherited, *specific, *sanitizers]

    unit = Unit(outline, deps, public_deps, visible, layers, own, public, has_stubs=has_stubs)
    unit.exposed = _exposed_by(public_deps) + [unit] * passes_on
    if outline.type == "generated":
        public.append(Layer(include_roots=(Text(generated_folder(outline), outline.declaration.position),)))
        unit.artifacts = generated_outputs(outline)
    elif outline.type == "headers":
        _check_headers_only(outline)
    elif outline.type in DEVICE_TYPES:
        _plan_device_files(unit)
    else:
        unit.embeddings = tuple(_embeddings(outline, units))
        unit.sources, unit.artifacts, unit.symlink = name_artifacts(outline, _sources(unit))
    return unit


def _exposed_by(deps: list[Unit]) -> list[Unit]:
    return unique(unit for dep in reversed(deps) for unit in dep.exposed)


def _plan_device_files(unit: Unit) -> None:
    outline, sources = unit.outline, _sources(unit)
    if other := next((source for source in sources if source.settings.language != "cuda"), None):
        message = f"a {outline.type} target holds only device code, and {os.path.basename(other.path)} is not CUDA"
        raise ManifestError(message, other.position)
    stem = f"{output_folder(outline, 'device')}/{output_name(outline) or outline.declaration.name}"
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
