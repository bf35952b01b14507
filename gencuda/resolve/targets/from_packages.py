"""What a target's packages ask of it beyond settings: sources to compile, and terms for its CUDA sources."""

import os
import re
from collections.abc import Iterator, Sequence

from gencuda.device.arch import DeviceCode
from gencuda.disk.files import read
from gencuda.errors import Document, Notice, Position, Text, ToolError
from gencuda.packages.provider import CudaTerms
from gencuda.resolve.resolved import Source, Target
from gencuda.resolve.settings.merge import Layer, merge, unique
from gencuda.resolve.targets.dependencies import Closure
from gencuda.resolve.targets.outlines import Outline


def package_sources(outline: Outline, target: Target) -> Iterator[Source]:
    """Once for each binary, whichever of its parts uses the package."""
    if not target.kind.is_linked:
        return
    parts = (target, *Closure.of(target.deps).static_parts)
    for package in unique(layer.package for part in parts for layer in part.layers if layer.package):
        for path, roots, flags in package.sources:
            own = Layer(
                system_include_roots=tuple(map(Text, (*roots, *package.include_roots))),
                precompiled_header=Text(""),
                flags={"cxx": (*map(Text, flags), Text("-w"))},
            )
            settings = merge([*target.layers, own], outline.scope.toolchain.compiler("cxx"), "cxx", DeviceCode())
            built = f"{outline.object_folder}/__packages/{os.path.basename(path)}.o"
            yield Source(path, built, settings, target.position)


def check_cuda_terms(outline: Outline, target: Target, sources: Sequence[Source]) -> None:
    all_terms = unique(layer.package.cuda_terms for layer in target.layers if layer.package)
    for terms in (terms for terms in all_terms if terms != CudaTerms()):
        cuda_sources = [source for source in sources if source.settings.language == "cuda"]
        if (objection := terms.objection) and (cuda_sources or (target.wants_cuda and objection.level != "note")):
            if objection.level == "error":
                raise ToolError(objection.message, target.position, objection.hint)
            outline.scope.report(objection)
        for source in cuda_sources:
            if found := _slow_header(source, terms):
                message = f"nvcc takes a minute or more to read {found.value}, where a kernel alone takes a second"
                outline.scope.report(Notice("note", message, found.position, terms.instead))


def _slow_header(source: Source, terms: CudaTerms) -> Text | None:
    if (first := source.settings.first_header) and first.value in terms.slow_headers:
        return first
    if not terms.slow_headers or not os.path.isfile(source.path):
        return None
    text = read(source.path).decode("utf-8-sig", "replace")
    names = "|".join(map(re.escape, terms.slow_headers))
    if not (found := re.search(rf'^[ \t]*#[ \t]*include[ \t]*[<"]({names})[>"]', text, re.MULTILINE)):
        return None
    return Text(found[1], Position(Document(source.path, text), text.count("\n", 0, found.start()) + 1, 1))
