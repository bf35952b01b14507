"""Works out what installing a target takes, and how a program outside the build uses the result."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from gencuda.errors import Notice
from gencuda.layout import is_within
from gencuda.plans import Installation, Interface
from gencuda.resolve.exports import Usage, usage_of
from gencuda.resolve.merge import last, merged_defines, merged_flags, unique
from gencuda.resolve.records import Target
from gencuda.resolve.units import Closure, Unit, dependencies_first
from gencuda.toolchain.libraries import Library

_LIBRARY_TYPES = ("static_library", "shared_library", "headers")


def resolve_installation(unit: Unit, units: Mapping[str, Unit], targets: Mapping[str, Target]) -> Installation | None:
    """`targets` holds this target and its dependencies."""
    if not unit.outline.scope.boolean(last(block.install for block in unit.outline.blocks)):
        return None
    is_library = unit.type in _LIBRARY_TYPES
    for_linking = Closure.of([unit]).libraries if is_library else []
    copied = [units[need.declaration.label] for need in unit.outline.needs if need.kind == "file"]
    for_running = [
        dep
        for dep in dependencies_first([unit, *(dep for other in copied for dep in other.deps)], {"": "deps"})
        if dep.type == "shared_library"
    ]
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

    usage = usage_of(unit) if is_library else None
    roots = (
        unique(
            root.value
            for layer in reversed(usage.layers)
            for root in (*layer.include_roots, *layer.system_include_roots)
        )
        if usage
        else []
    )
    return Installation(
        files=tuple(files.items()),
        symlinks=tuple(symlinks.items()),
        run_paths=run_paths,
        header_roots=tuple(root for root in roots if _is_ours(unit, root)),
        interface=usage and _interface(unit, usage, roots, targets[unit.label]),
    )


def _is_ours(unit: Unit, path: str) -> bool:
    context = unit.outline.scope.context
    return (is_within(path, context.root) or context.layout.is_built(path)) and "/site-packages/" not in path


def _interface(unit: Unit, usage: Usage, roots: Sequence[str], target: Target) -> Interface:
    scope, layers = unit.outline.scope, usage.layers
    outside = [root for root in roots if not _is_ours(unit, root)]
    if any(layer.uses_cuda for layer in layers) and scope.toolchain.toolkit:
        outside += scope.toolchain.toolkit.include_roots
    if usage.has_rdc and not (target.link and target.link.device_link):
        message = f"the installed '{unit.label}' holds relocatable device code, so its users must device-link it"
        hint = "set device_link: true to spare them that"
        scope.context.report(Notice("note", message, unit.outline.declaration.position, hint))
    return Interface(
        include_roots=tuple(unique(outside)),
        defines=tuple(define.value for define in merged_defines(layers)[0]),
        flags={kind: tuple(flag.value for flag in merged_flags(layers, kind)) for kind in ("host", "cxx", "c", "cuda")},
        installed_libraries=tuple(os.path.basename(part.artifacts[0]) for part in usage.built),
        link_arguments=tuple(argument for library in usage.external for argument in _link_arguments(unit, library)),
    )


def _link_arguments(unit: Unit, library: Library) -> list[str]:
    if library.file == unit.outline.scope.driver_stub_path:
        stub = unit.outline.scope.toolchain.cuda_libraries.driver_stub()
        return [stub.file if stub else "-lcuda"]
    return [*filter(None, [library.file]), *library.arguments, *(f"-Wl,-rpath,{path}" for path in library.run_paths)]
