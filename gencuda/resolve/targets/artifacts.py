"""Where a target's files go, and what they are called."""

import os
from dataclasses import replace

from gencuda.device.embedding import Embedding
from gencuda.errors import ManifestError, Text
from gencuda.manifest.kinds import Makes
from gencuda.resolve.resolved import Source, Target
from gencuda.resolve.settings.merge import last, unique
from gencuda.resolve.targets.declarations import check_name
from gencuda.resolve.targets.outlines import Outline
from gencuda.resolve.targets.templates import default_output


def output_name(outline: Outline) -> str:
    output = last(block.output for block in outline.blocks)
    return check_name(outline.scope.text(output), "an output's file name") if output else ""


def with_artifacts(
    outline: Outline, target: Target, sources: list[Source], embeddings: tuple[Embedding, ...]
) -> Target:
    name = target.extension.file if target.extension else output_name(outline)
    if target.kind.makes is Makes.OBJECTS:
        if output := last(block.output for block in outline.blocks):
            if len(sources) != 1:
                raise ManifestError(f"'output' names one file, but this target makes {len(sources)}", output.position)
            sources = [sources[0]._replace(object=f"{outline.object_folder}/{name}")]
        artifacts = tuple(source.object for source in sources)
    else:
        is_darwin = target.spec.os == "darwin"
        pattern = target.kind.file_name.replace(".so", ".dylib") if is_darwin else target.kind.file_name
        path = f"{outline.build_folder}/{target.kind.folder}/{name or pattern.format(target.name)}"
        is_private = outline.scope.wheel and target.kind.is_shared_library and not outline.install
        artifacts = (_marked(path, outline.scope.wheel) if is_private else path,)
    target = replace(target, sources=tuple(sources), artifacts=artifacts, embeddings=embeddings)
    return _with_versions(outline, target)


def _marked(path: str, wheel: str) -> str:
    """A process loads one library of each name, so a wheel's private ones carry the wheel's name in theirs."""
    folder, name = os.path.split(path)
    stem, dot, ending = name.partition(".")
    return f"{folder}/{stem}{wheel_mark(wheel)}{dot}{ending}"


def wheel_mark(wheel: str) -> str:
    return wheel and f"-in-{wheel.removesuffix('.libs')}"


def _with_versions(outline: Outline, target: Target) -> Target:
    """libk.so links to libk.so.1, which is the soname, and that to libk.so.1.2.0."""
    soversion = last(block.soversion for block in outline.blocks)
    library_version = last(block.library_version for block in outline.blocks)
    if not soversion and not library_version:
        return target
    full = check_name(outline.scope.text(library_version), "a library's version") if library_version else ""
    short = check_name(outline.scope.text(soversion), "a soversion") if soversion else full.partition(".")[0]
    plain = target.artifacts[0]

    def path(version: str) -> str:
        return f"{plain.removesuffix('.dylib')}.{version}.dylib" if target.spec.os == "darwin" else f"{plain}.{version}"

    versioned_file = path(full) if full not in ("", short) else ""
    return replace(target, artifacts=(path(short),), symlink=plain, versioned_file=versioned_file)


def generated_outputs(outline: Outline, template: str, texts: int) -> tuple[str, ...]:
    """`texts` is the number of files that configure writes for it. Several are numbered."""
    outputs = [output for block in outline.blocks for output in outline.scope.texts(block.outputs)]
    if texts and outputs[1:]:
        raise ManifestError("a template makes one file", outputs[1].position, "use a target for each, or a matrix")
    if template and not outputs:
        outputs = [Text(default_output(template))]
    if not outputs:
        raise ManifestError("a generated target needs 'outputs'", outline.declaration.position)
    if texts > 1:
        stem, extension = os.path.splitext(outputs[0].value)
        outputs = [outputs[0]._replace(value=f"{stem}_{number + 1}{extension}") for number in range(texts)]
    for output in outputs:
        if os.path.normpath(output.value).split("/")[0] in ("", ".", ".."):
            hint = "outputs are names below $(out_dir), such as table.h"
            raise ManifestError(f"output '{output.value}' is not below the target's folder", output.position, hint)
    return tuple(unique(os.path.normpath(f"{outline.generated_folder}/{output.value}") for output in outputs))
