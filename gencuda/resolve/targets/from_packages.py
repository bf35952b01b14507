"""What a target's packages ask of it beyond settings: sources to compile, and terms for its CUDA sources."""

import os
import re
from collections.abc import Iterator, Sequence

from gencuda.device.arch import DeviceCode
from gencuda.disk.files import read
from gencuda.errors import Document, Notice, Position, Text, ToolError
from gencuda.resolve.resolved import Source, Target
from gencuda.resolve.settings.merge import Layer, merge, unique
from gencuda.resolve.targets.dependencies import Closure, absorbed_objects, whole_archives
from gencuda.resolve.targets.groups import Group
from gencuda.resolve.targets.outlines import Outline

_DEFAULT_C_STANDARD = "17"
_C_STANDARDS = ("89", "90", "99", "11", "17", "18", "23")


def package_sources(outline: Outline, target: Target) -> Iterator[Source]:
    """Once for each binary, whichever of its parts uses the package."""
    if not target.kind.is_linked:
        return
    parts = (target, *Closure.of(target.deps).static_parts)
    for package in unique(layer.package for part in parts for layer in part.layers if layer.package):
        if path := package.source:
            own = Layer(
                system_include_roots=tuple(map(Text, (*package.source_roots, *package.include_roots))),
                precompiled_header=Text(""),
                flags={"cxx": (*map(Text, package.source_flags), Text("-w"))},
            )
            settings = merge([*target.layers, own], outline.scope.toolchain.compiler("cxx"), "cxx", DeviceCode())
            built = f"{outline.object_folder}/__packages/{os.path.basename(path)}.o"
            yield Source(path, built, settings, target.position)


def interface_sources(target: Target, own: Sequence[Group]) -> dict[str, Text]:
    """Returns the sources that its CMake packages add to it, less those whose objects it links anyway."""
    paths = [path for layer in target.layers if layer.package for path in layer.package.interface_sources]
    if not paths or target.kind.is_device_code:
        return {}
    taken = {path for group in own for path in group.files}
    always_linked = (*absorbed_objects(target.deps), *whole_archives(target.deps))
    taken.update(source.path for part in always_linked for source in part.sources)
    taken.update(
        item.path for part in Closure.of(target.deps).static_parts for item in part.sources if item.settings.rdc
    )
    return {path: Text(path, target.position) for path in paths if path not in taken}


def check_c_standard(target: Target, sources: Sequence[Source]) -> None:
    for least in unique(layer.package.least_c_std for layer in target.layers if layer.package):
        for settings in unique(source.settings for source in sources if least and source.settings.language == "c"):
            chosen = settings.std.value[-2:] if settings.std else _DEFAULT_C_STANDARD
            if chosen in _C_STANDARDS and least in _C_STANDARDS[_C_STANDARDS.index(chosen) + 1 :]:
                message = f"a package of '{target.label}' needs C{least}, by its INTERFACE_COMPILE_FEATURES"
                raise ToolError(message, target.position, f"set `c_std: {least}`")


def check_cuda_terms(outline: Outline, target: Target, sources: Sequence[Source]) -> None:
    for package in unique(layer.package for layer in target.layers if layer.package):
        cuda_sources = [source for source in sources if source.settings.language == "cuda"]
        objection = package.cuda_objection
        if objection and (cuda_sources or (target.wants_cuda and objection.level != "note")):
            if objection.level == "error":
                raise ToolError(objection.message, target.position, objection.hint)
            outline.scope.report(objection)
        for source in cuda_sources:
            if found := _slow_header(source, package.slow_headers):
                message = f"nvcc takes a minute or more to read {found.value}, where a kernel alone takes a second"
                outline.scope.report(Notice("note", message, found.position, package.instead_of_slow_headers))


def _slow_header(source: Source, slow_headers: Sequence[str]) -> Text | None:
    if (first := source.settings.first_header) and first.value in slow_headers:
        return first
    if not slow_headers or not os.path.isfile(source.path):
        return None
    text = read(source.path).decode("utf-8-sig", "replace")
    names = "|".join(map(re.escape, slow_headers))
    if not (found := re.search(rf'^[ \t]*#[ \t]*include[ \t]*[<"]({names})[>"]', text, re.MULTILINE)):
        return None
    return Text(found[1], Position(Document(source.path, text), text.count("\n", 0, found.start()) + 1, 1))
