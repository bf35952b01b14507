"""Resolves the one device link of a binary, so that no arch of it is left without a kernel."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from gencuda.device.arch import Arch, DeviceCode, listed
from gencuda.device.contents import read_file
from gencuda.device.fatbin import device_code
from gencuda.device.offloading import holds_clangs_own_rdc
from gencuda.errors import ManifestError, Position, Text, UsageError, note, shown_path
from gencuda.packages import cuda
from gencuda.packages.libraries import Library
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.resolved import Source, Target
from gencuda.resolve.settings.merge import merged_flags, unique
from gencuda.resolve.targets.device_files import link_flags
from gencuda.resolve.targets.outlines import Outline
from gencuda.toolchain.arches import MAJOR
from gencuda.toolchain.interface import DeviceLink, GpuCompiler

_FUTURE_GPU = 999


class _Input(NamedTuple):
    """The device code that one source or prebuilt file brings to a link."""

    path: str
    position: Position | None
    code: DeviceCode
    lto: tuple[Arch, ...]
    """Only a link with LTO reads this form. The driver never does."""
    left_out: frozenset[int] = frozenset()
    """The arches for which it is meant to have no code."""

    def serves(self, arch: Arch, lto: bool) -> bool:
        portable = (*self.code.ptx, *self.lto) if lto else self.code.ptx
        return any(own.sass_links_into(arch, lto) for own in self.code.sass) or any(
            own.compiles_to(arch) for own in portable
        )

    def __str__(self) -> str:
        return f"{self.code}; LTO {listed(self.lto)}" if self.lto else str(self.code)


def resolve_device_link(outline: Outline, parts: Sequence[Target], libraries: Sequence[Library]) -> DeviceLink | None:
    """Links objects rather than their archives: nvlink takes every member anyway, and rejects one seen twice.

    The first of `parts` is the target itself.
    """
    target, toolchain = parts[0], outline.scope.toolchain
    sources = [source for part in parts for source in part.sources if source.settings.rdc]
    files = [library.file for library in libraries if library.file.endswith((".a", ".o"))]
    uses_cuda = any(part.wants_cuda for part in parts) and toolchain.toolkit
    _check_one_compiler(target, parts)
    if uses_cuda and not any(flag.value == "--offload-link" for flag in merged_flags(target.layers, "link")):
        _check_none_needs_clangs_linker(target, unique(files))
    prebuilt = [unit for path in unique(files) if uses_cuda for unit in _prebuilt(path)]
    if not sources and not prebuilt:
        return None

    code = outline.arches.select(outline.scope).code
    compiled = list(_compiled(sources))
    lto = any(item.lto for item in compiled) or any(
        item.lto and not item.serves(arch, lto=False) for item in prebuilt for arch in code.sass
    )
    for item in (*compiled, *prebuilt):
        _check_linked_arches(target, code, item, lto)
        _check_ptx_arches(outline.scope, target, code, item)
    for item in compiled:
        _warn_of_unused_variant(outline.scope, code, item, lto)

    # Any other code may launch a kernel without nvlink seeing it: a plain source, or the user of a library.
    sees_every_launch = target.kind.is_program and len(sources) == sum(len(part.sources) for part in parts)
    compiler = toolchain.gpu_compiler(for_lto_link=lto)
    flags = link_flags(
        compiler, target, sources, lto=lto, more_arches=not prebuilt, keeps_kernels=not sees_every_launch
    )
    from_packages = [Text(flag) for library in libraries for flag in library.device_link_flags]
    if toolchain.is_cross:  # Its cudadevrt may lie outside the toolkit.
        from_packages += (Text(f"-L{os.path.dirname(item.file)}") for item in cuda.runtime(toolchain, "none", True))
    return DeviceLink(
        inputs=(*(source.object for source in sources), *unique(item.path for item in prebuilt)),
        compiler=compiler,
        output=f"{outline.object_folder}/device-link.o",
        code=code,
        lto=lto,
        flags=(*from_packages, *flags),
        ptxas_flags=merged_flags(target.layers, "ptxas") if lto else (),
    )


def _check_one_compiler(target: Target, parts: Sequence[Target]) -> None:
    """Nothing promises that two compilers pass arguments and name device functions alike."""
    firsts = (next((source for source in part.sources if source.settings.rdc), None) for part in parts)
    by_title = {cast(GpuCompiler, source.settings.compiler).title: source for source in firsts if source}
    if len(by_title) > 1:
        raise ManifestError(
            f"'{target.label}' would link rdc objects of both {' and '.join(sorted(by_title))}",
            target.position,
            "give these targets the same CUDA compiler, or put one's code in a shared library",
            [note(f"{title} compiles this", source.position) for title, source in by_title.items()],
        )


def _check_none_needs_clangs_linker(target: Target, files: Sequence[str]) -> None:
    for path in filter(holds_clangs_own_rdc, files):
        raise ManifestError(
            f"{shown_path(path)} holds rdc code in clang's own format, which the link of '{target.label}' would drop",
            target.position,
            "build it with gencuda, or with clang's --no-offload-new-driver",
        )


def _compiled(sources: Sequence[Source]) -> Iterator[_Input]:
    """The first source of each group stands for the rest."""
    firsts = {source.settings: source for source in reversed(sources)}
    for settings in unique(source.settings for source in sources):
        code, lto = (DeviceCode((), settings.code.ptx), settings.code.sass) if settings.lto else (settings.code, ())
        yield _Input(firsts[settings].path, firsts[settings].position, code, lto, settings.left_out)


def _prebuilt(path: str) -> list[_Input]:
    try:
        units = read_file(path).units
    except UsageError:
        return []  # A linker script or a thin archive, say: the host linker will judge it.
    return unique(
        _Input(path, None, device_code(unit.images), device_code(unit.images, ("lto",)).ptx)
        for unit in units
        if unit.state == "relocatable"
    )


def _check_linked_arches(target: Target, wanted: DeviceCode, item: _Input, lto: bool) -> None:
    """nvcc exits 0 in this case, and the program then lacks the input's kernels on that arch."""
    if lacking := [arch for arch in wanted.sass if not item.serves(arch, lto) and arch.number not in item.left_out]:
        change = f"leave {listed(lacking)} out of the `arches` of '{target.label}'"
        variants = [Arch(arch.number, "a") for arch in lacking]
        if all(item.serves(variant, lto) for variant in variants):
            change = f"write {listed(variants)} for {listed(lacking)} in the `arches` of '{target.label}'"
        names = ", ".join(f"sm_{arch}" for arch in lacking)
        raise _cannot_serve(target, wanted, item, names, f"build it for {listed(lacking)} too, or {change}")


def _check_ptx_arches(scope: Scope, target: Target, wanted: DeviceCode, item: _Input) -> None:
    """For a GPU without linked machine code, the driver links the inputs again, and needs code from each."""

    def is_lost(gpu: int) -> bool:
        return wanted.runs_on(gpu) and not wanted.runs_natively_on(gpu) and not item.code.runs_on(gpu)

    if lacking := [arch for arch in wanted.ptx if is_lost(arch.number)]:
        names, entries = ", ".join(f"compute_{arch}" for arch in lacking), ", ".join(f"{a}-virtual" for a in lacking)
        change = f"leave {listed(lacking)} out of the `arches` and `ptx` of '{target.label}'"
        raise _cannot_serve(target, wanted, item, names, f"build it for {entries} too, or {change}")
    if lost := next(filter(is_lost, (*MAJOR, _FUTURE_GPU)), None):
        # It names no target, so that it is said once however many link this input.
        gpus = "future GPUs" if lost == _FUTURE_GPU else f"sm_{lost}"
        message = f"{shown_path(item.path)} has no PTX for {gpus}, where no kernel device-linked with it will run"
        needed = max(arch for arch in wanted.ptx if arch.ptx_runs_on(lost))
        scope.warn(message, item.position, f"build it for {needed}-virtual too, or link it only for machine code")


def _cannot_serve(target: Target, wanted: DeviceCode, item: _Input, names: str, hint: str) -> ManifestError:
    return ManifestError(
        f"{shown_path(item.path)} cannot serve {names} in the device link of '{target.label}': it has {item}",
        item.position,
        hint,
        [note(f"'{target.label}' is linked for {wanted}", target.position)],
    )


def _warn_of_unused_variant(scope: Scope, wanted: DeviceCode, item: _Input, lto: bool) -> None:
    """An LTO link for 90 takes an input's general code, and leave out what it has only for 90a."""
    for own in (*item.code.sass, *item.lto):
        plain = Arch(own.number)
        if own.suffix == "a" and plain in wanted.sass and own not in wanted.sass:
            is_taken = own in item.code.sass and own.sass_links_into(plain, lto)
            if not is_taken:
                message = f"a device link for {plain} leaves out the code that {shown_path(item.path)} has for {own}"
                scope.warn(message, item.position, f"add {own} to the `arches` of the targets that link it")
