"""Where a target's files go, and what they are called."""

from __future__ import annotations

import os

from gencuda.errors import ManifestError
from gencuda.resolve.declarations import check_name
from gencuda.resolve.merge import last, unique
from gencuda.resolve.outlines import Outline
from gencuda.resolve.records import Source

_FILE_NAMES = {
    "executable": ("bin", "{}"),
    "static_library": ("lib", "lib{}.a"),
    "shared_library": ("lib", "lib{}.so"),
    "module": ("lib", "{}.so"),
}


def output_folder(outline: Outline, kind: str) -> str:
    """`bin`, `lib`, `obj` and the like, under the manifest's path from the root."""
    context = outline.scope.context
    return os.path.join(context.layout.build, context.from_root(outline.scope.folder), kind)


def object_folder(outline: Outline) -> str:
    return f"{output_folder(outline, 'obj')}/{outline.declaration.name}"


def generated_folder(outline: Outline) -> str:
    return f"{output_folder(outline, 'gen')}/{outline.declaration.name}"


def output_name(outline: Outline) -> str:
    output = last(block.output for block in outline.blocks)
    return check_name(outline.scope.text(output), "an output's file name") if output else ""


def name_artifacts(outline: Outline, sources: list[Source]) -> tuple[list[Source], tuple[str, ...], str]:
    scope, blocks = outline.scope, outline.blocks
    output = last(block.output for block in blocks)
    name = output_name(outline)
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


def generated_outputs(outline: Outline) -> tuple[str, ...]:
    outputs = [output for block in outline.blocks for output in outline.scope.texts(block.outputs)]
    if not outputs:
        raise ManifestError("a generated target needs 'outputs'", outline.declaration.position)
    for output in outputs:
        if os.path.normpath(output.value).split("/")[0] in ("", ".", ".."):
            hint = "outputs are names below $(out_dir), such as table.h"
            raise ManifestError(f"output '{output.value}' is not below the target's folder", output.position, hint)
    return tuple(unique(os.path.normpath(f"{generated_folder(outline)}/{output.value}") for output in outputs))
