"""Works out what installing a target takes, and how a program outside the build uses the result."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from gencuda.errors import Notice
from gencuda.plans import Installation, Interface
from gencuda.resolve.links import Closure, external_libraries, runtime_kind, runtime_libraries
from gencuda.resolve.merge import last, merged_defines, merged_flags
from gencuda.resolve.records import Target
from gencuda.resolve.units import Unit, dependencies_first, unique
from gencuda.toolchain.libraries import Library

_LIBRARY_TYPES = ("static_library", "shared_library", "headers")


def resolve_installation(unit: Unit, targets: Mapping[str, Target]) -> Installation | None:
    """`targets` holds this target and its dependencies."""
    if not unit.outline.scope.boolean(last(block.install for block in unit.outline.blocks)):
        return None
    is_library = unit.type in _LIBRARY_TYPES
    for_linking = Closure.of([unit]).libraries if is_library else []
    for_running = [dep for dep in dependencies_first([unit], {"": "deps"}) if dep.type == "shared_library"]
    files, symlinks, run_paths = {}, {}, {}
    for part in unique([*([unit] if unit.artifacts else []), *for_linking, *for_running]):
        target, artifact = targets[part.label], part.artifacts[0]
        here = os.path.dirname(artifact)
        folder = os.path.basename(here)
        files[artifact] = f"{folder}/{os.path.basename(artifact)}"
        files |= {copy.source: f"{folder}/{os.path.relpath(copy.destination, here)}" for copy in target.data}
        if part.symlink:
            symlinks[f"{folder}/{os.path.basename(part.symlink)}"] = os.path.basename(artifact)
        if target.link and target.link.build_run_paths:
            run_paths[files[artifact]] = ":".join(target.link.installed_run_paths)

    exposed = dependencies_first([unit], {"": "public_deps"}) if is_library else []
    roots = [root.value for part in reversed(exposed) for layer in part.public_layers for root in layer.include_roots]
    return Installation(
        files=tuple(files.items()),
        symlinks=tuple(symlinks.items()),
        run_paths=run_paths,
        header_roots=tuple(root for root in unique(roots) if _is_ours(unit, root)),
        interface=_interface(unit, exposed, roots, targets[unit.label]) if is_library else None,
    )


def _is_ours(unit: Unit, path: str) -> bool:
    context = unit.outline.scope.context
    return f"{path}/".startswith((f"{context.root}/", f"{context.layout.build}/"))


def _interface(unit: Unit, exposed: Sequence[Unit], roots: Sequence[str], target: Target) -> Interface:
    scope = unit.outline.scope
    layers = [layer for part in exposed for layer in part.public_layers]
    outside = [root for root in roots if not _is_ours(unit, root)]
    outside += [root.value for layer in layers for root in layer.system_include_roots]
    if any(layer.uses_cuda for layer in layers):
        outside += scope.toolchain.require_toolkit().include_roots

    closure = Closure.of([unit])
    # Stands for the user's program: it has no code, and sees only what is public.
    user = Unit(unit.outline, [], [], [], layers, [], [])
    parts = [user, *closure.static_parts]
    libraries, folders = external_libraries(parts)
    rdc = any(source.settings.rdc for part in closure.static_parts for source in part.sources)
    libraries += runtime_libraries(unit, runtime_kind(unit, parts, None), rdc)
    if rdc and not (target.link and target.link.device_link):
        message = f"the installed '{unit.label}' holds relocatable device code, so its users must device-link it"
        hint = "set device_link: true to spare them that"
        scope.context.report(Notice("note", message, unit.outline.declaration.position, hint))
    arguments = [flag.value for flag in merged_flags(layers, "link")] + [f"-L{folder}" for folder in folders]
    arguments += [argument for library in libraries for argument in _link_arguments(unit, library)]
    if any(source.settings.language in ("cuda", "cxx") for part in closure.static_parts for source in part.sources):
        arguments += ["-lstdc++", "-lm"]
    return Interface(
        include_roots=tuple(unique(outside)),
        defines=tuple(define.value for define in merged_defines(layers)[0]),
        flags={kind: tuple(flag.value for flag in merged_flags(layers, kind)) for kind in ("host", "cxx", "c", "cuda")},
        installed_libraries=tuple(os.path.basename(part.artifacts[0]) for part in closure.libraries),
        link_arguments=tuple(arguments),
    )


def _link_arguments(unit: Unit, library: Library) -> list[str]:
    if library.file == unit.outline.scope.context.driver_stub_path:
        stub = unit.outline.scope.toolchain.cuda_libraries.driver_stub()
        return [stub.file if stub else "-lcuda"]
    return [*filter(None, [library.file]), *library.arguments, *(f"-Wl,-rpath,{path}" for path in library.run_paths)]
