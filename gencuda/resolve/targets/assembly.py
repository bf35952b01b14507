"""Resolves one target's own build, given its dependencies: what it compiles, and what it passes on."""

import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gencuda.device.arch import DeviceCode
from gencuda.device.embedding import Embedding
from gencuda.disk.layout import Layout
from gencuda.errors import ManifestError, Text
from gencuda.manifest.blocks import ALL_LANGUAGES, Block
from gencuda.manifest.kinds import Makes
from gencuda.resolve.exporting.shipping import named_paths
from gencuda.resolve.resolved import Source, Target
from gencuda.resolve.settings.environment import environment_layers
from gencuda.resolve.settings.merge import Layer, last, merge, unique
from gencuda.resolve.settings.profiles import lowest_layers, sanitizer_layers
from gencuda.resolve.targets.artifacts import generated_outputs, with_artifacts
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.resolve.targets.dependencies import absorbed_objects, visible_through, whole_archives
from gencuda.resolve.targets.device_files import DeviceFiles
from gencuda.resolve.targets.embedded import resolve_embeddings
from gencuda.resolve.targets.extensions import entry_point, extension_layers, resolve_extension
from gencuda.resolve.targets.from_packages import check_c_standard, check_cuda_terms, interface_sources, package_sources
from gencuda.resolve.targets.groups import Group, find_files, find_groups, first_cuda_source, written_order
from gencuda.resolve.targets.install_places import resolve_install
from gencuda.resolve.targets.outlines import Outline
from gencuda.resolve.targets.precompiled import with_precompiled_headers
from gencuda.resolve.targets.sources import compile_group
from gencuda.resolve.targets.templates import template_path, written_texts

_STUBS_LAYER = Layer(defines={"GENCUDA_STUBS": Text("GENCUDA_STUBS=1")})


def assemble_target(outline: Outline, target: Target, targets: Mapping[str, Target], layout: Layout) -> Target:
    """`target` has its settings, and `targets` holds its dependencies."""
    if outline.kind.makes is Makes.COMMAND_OUTPUT:
        template, texts = template_path(outline), written_texts(outline)
        outputs = generated_outputs(outline, template, len(texts))
        return replace(target, artifacts=outputs, written=tuple(zip(outputs, texts, strict=False)))
    if outline.kind.makes is Makes.NOTHING:
        _check_headers_only(outline)
        return target
    embeddings = resolve_embeddings(outline, targets)
    sources, target = _in_written_order(outline, target, targets, _sources(outline, target, embeddings, layout))
    check_cuda_terms(outline, target, sources)
    check_c_standard(target, sources)
    if outline.kind.is_device_code:
        return with_precompiled_headers(outline, DeviceFiles(outline, target, layout).made_from(sources))
    sources += package_sources(outline, target)
    if target.extension:
        entry, text = entry_point(outline, target, target.extension)
        sources.append(entry)
        target = replace(target, written=((entry.path, text),))
    return with_precompiled_headers(outline, with_artifacts(outline, target, sources, embeddings))


def _in_written_order(
    outline: Outline, target: Target, targets: Mapping[str, Target], sources: list[Source]
) -> tuple[list[Source], Target]:
    """The order of objects decides that of static initialisers, and which of two weak definitions wins."""
    ranks = written_order(outline.blocks)
    placed = {
        targets[need.declaration.label]: ranks[need.label.position]
        for need in outline.needs
        if need.label.position in ranks
    }
    ranks |= {dep.position: rank for dep, rank in placed.items()}  # A generated source has its target's position.
    sources.sort(key=lambda source: ranks.get(source.position, sys.maxsize))
    others = [(rank, path) for dep, rank in placed.items() if dep.kind.makes is Makes.OBJECTS for path in dep.artifacts]
    if not others:
        return sources, target
    ranked = sorted(
        [*((ranks.get(item.position, sys.maxsize), item.object) for item in sources), *others], key=lambda pair: pair[0]
    )
    return sources, replace(target, first_objects=tuple(path for _, path in ranked))


def with_settings(outline: Outline, targets: Mapping[str, Target], cycle: tuple[str, ...] = ()) -> Target:
    """`targets` holds its dependencies, though it may still lack those of its `cycle`."""
    scope, declaration, is_generated = outline.scope, outline.declaration, outline.kind.makes is Makes.COMMAND_OUTPUT
    needs = [(targets[need.declaration.label], need.how) for need in outline.needs if need.declaration.label in targets]
    usable = [(dep, how) for dep, how in needs if how in ("public", "private") and dep.kind.is_usable]
    public_deps = unique(dep for dep, how in usable if how == "public")
    # A generated target's private dependencies serve its command only.
    deps = public_deps if is_generated else unique(dep for dep, _ in usable)
    visible = tuple(dep for dep in visible_through(deps) if dep.label != declaration.label)
    from_deps = [layer for dep in visible for layer in dep.public_layers]
    own, public = outline.own_layers()
    # A manifest that is one target is at once the target, above its dependencies, and the top level, below profiles.
    whole = declaration.is_whole_manifest
    specific = [*from_deps, *own, *outline.profile] if whole else [*outline.profile, *from_deps, *own]
    if is_generated:
        public.append(Layer(include_roots=(Text(outline.generated_folder, declaration.position),)))
    install = resolve_install(outline)
    has_public_settings = any(layer != Layer(layer.languages) for layer in public) or bool(
        install.defines or install.include_roots
    )
    if has_stubs := outline.is_stubbed or any(dep.has_stubs for dep, _ in needs):
        public.append(_STUBS_LAYER)
        specific.append(_STUBS_LAYER)
    spec = scope.toolchain.spec
    extension = resolve_extension(outline) if outline.kind.is_python_extension else None
    device_debug = last(layer.device_debug for layer in (*outline.inherited, *specific)) is not False
    layers = (
        *lowest_layers(
            scope.profile, scope.toolchain, environment_layers(scope, outline.kind), device_debug=device_debug
        ),
        *(extension_layers(outline, extension, [*outline.inherited, *specific]) if extension else []),
        *outline.inherited,
        *specific,
        *sanitizer_layers(scope.sanitize, spec),
    )
    return Target(
        label=declaration.label,
        name=declaration.name,
        folder=scope.folder,
        kind=outline.kind,
        position=declaration.position,
        spec=spec,
        needs=tuple(unique(dep.label for dep, _ in needs)),
        deps=tuple(deps),
        public_deps=tuple(public_deps),
        visible=visible,
        passed_on=tuple(dep for dep in visible_through(public_deps) if dep.label != declaration.label),
        layers=layers,
        own_layers=tuple(own),
        public_layers=tuple(public),
        has_public_settings=has_public_settings,
        has_stubs=has_stubs,
        pool=last(layer.pool for layer in layers if layer.languages == ALL_LANGUAGES) or "",
        cycle=cycle,
        extension=extension,
        is_whole_archive=scope.boolean(last(block.whole_archive for block in outline.blocks)),
        installed_headers=_installed_headers(outline),
        install=install,
    )


def _installed_headers(outline: Outline) -> dict[str, str] | None:
    scope, blocks = outline.scope, [block for block in outline.blocks if "install_headers" in block.keys]
    entries = (entry for block in blocks for entry in scope.texts(block.install_headers))
    found = ((entry, path) for entry in entries for path in scope.globs.files(scope.folder, entry, "header"))
    return named_paths(scope, found) if blocks else None


def _groups(outline: Outline, target: Target) -> Iterator[Group]:
    """Yields the groups in the manifest, and then the sources that the target's dependencies generate."""
    scope = outline.scope
    stubs = dict(find_files(scope, tuple(entry for block in outline.blocks for entry in block.stubs)))
    if outline.is_stubbed:
        message = f"{scope.toolchain.why_no_cuda}, so '{target.label}' is built from stubs and has no GPU code"
        scope.warn(message, None, "--cuda require makes this an error")
        yield Group(scope, stubs, outline.arches)
    else:
        for group in find_groups(scope, outline.blocks, outline.arches, stubs):
            yield group._replace(takes_device_code=target.kind.is_device_code)
    for dep in dependencies_first(target.deps, lambda dep: dep.deps if dep.kind.makes is Makes.NOTHING else ()):
        if dep.kind.makes is Makes.COMMAND_OUTPUT:
            group = Group(scope, {}, outline.arches, takes_device_code=target.kind.is_device_code)
            skipped = (None, "cuda") if outline.is_stubbed else (None,)
            paths = (path for path in dep.artifacts if group.language_of(path) not in skipped)
            yield group._replace(files=dict.fromkeys(paths, Text("", dep.position)))


def _sources(outline: Outline, target: Target, embeddings: tuple[Embedding, ...], layout: Layout) -> list[Source]:
    toolchain, layers, groups = outline.scope.toolchain, list(target.layers), list(_groups(outline, target))
    if from_packages := interface_sources(target, groups):
        # Stubs stand in for a package's CUDA code too.
        kept = {path: text for path, text in from_packages.items() if not (outline.is_stubbed and path.endswith(".cu"))}
        groups.append(Group(outline.scope, kept, outline.arches))
    if embeddings:
        layers.append(Layer(include_roots=(Text(outline.generated_folder),)))
    needs_cuda = first_cuda_source(groups)
    if not target.has_stubs or toolchain.toolkit:
        needs_cuda = needs_cuda or last(layer.uses_cuda for layer in layers)
    if needs_cuda:
        roots = toolchain.require_toolkit(needs_cuda.position).include_roots
        layers.insert(0, Layer(frozenset({"cxx", "c"}), toolkit_roots=roots))
    sources = [source for group in groups for source in compile_group(group, layers, outline.object_folder, layout)]
    for embedding in embeddings:
        # With none of the target's settings, so that no define can rename a symbol.
        settings = merge([], toolchain.compiler("asm"), "asm", DeviceCode())
        built = f"{outline.object_folder}/__embed/{embedding.name}.S.o"
        sources.append(Source(embedding.assembly, built, settings, target.position, embedding.files))
    takes_whole_archives = target.kind.is_linked and whole_archives(target.deps)
    if not sources and (target.kind.is_device_code or not (absorbed_objects(target.deps) or takes_whole_archives)):
        hint = "give it `sources`; a library of headers alone is `type: headers`"
        if any(
            isinstance(entry, Block) and entry.supported_arches for block in outline.blocks for entry in block.sources
        ):
            hint = "with `supported_arches` on the target rather than on its groups, the target is left out too"
        raise ManifestError(f"target '{target.name}' has nothing to compile", target.position, hint)
    return sources


def _check_headers_only(outline: Outline) -> None:
    for group in find_groups(outline.scope, outline.blocks, outline.arches, ()):
        for path, entry in group.files.items():
            if group.language_of(path):
                message = f"a target of type headers does not compile {os.path.basename(path)}"
                raise ManifestError(message, entry.position, "make it a static_library")
