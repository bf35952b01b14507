"""Resolves the targets whose products are files of device code."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gencuda.device.arch import Arch, DeviceCode
from gencuda.device.contents import Unit, read_file
from gencuda.disk.layout import Layout
from gencuda.errors import ManifestError, Notice, UsageError, shown_path
from gencuda.manifest.blocks import Texts
from gencuda.manifest.kinds import Makes
from gencuda.resolve.resolved import Copy, Fatbin, Source, Target
from gencuda.resolve.settings.merge import last, merged_flags, unique
from gencuda.resolve.targets.artifacts import output_name
from gencuda.resolve.targets.outlines import Outline
from gencuda.toolchain.interface import DeviceLink, GpuCompiler

_HOW_OPTIX_LINKS = "OptiX links modules itself; use a matrix for one file each"
_HOW_PTX_LINKS = "PTX cannot be linked ahead of time; use a matrix for one file each, or type: cubin"


def link_flags(
    compiler: GpuCompiler,
    target: Target,
    sources: Sequence[Source],
    *,
    lto: bool = False,
    more_arches: bool = False,
    keeps_kernels: bool = False,
) -> Texts:
    """Returns the flags for a device link. `more_arches` lets through an arch that every source's flags name."""
    layers = [layer for layer in target.layers if "cuda" in layer.languages]
    own = {"cuda": merged_flags(layers, "cuda"), "device_link": merged_flags(target.layers, "device_link")}
    own["host"] = () if target.kind.is_device_code else merged_flags(target.layers, "host")
    inputs = [settings.flags["cuda"] for settings in unique(source.settings for source in sources)]
    return compiler.link_flags(own, inputs if more_arches else [*inputs, ()], lto, keeps_kernels)


class DeviceFiles:
    """Collects the compiles and the other steps that make a target's files."""

    def __init__(self, outline: Outline, target: Target, layout: Layout) -> None:
        self._outline = outline
        self._target = target
        self._layout = layout
        self._toolchain = outline.scope.toolchain
        self._compiles: list[Source] = []
        self._steps: list[DeviceLink | Fatbin | Copy] = []

    def made_from(self, sources: list[Source]) -> Target:
        """`sources` come as if for objects."""
        if other := next((source for source in sources if source.settings.language != "cuda"), None):
            message = f"a {self._target.kind.name} target holds only device code"
            raise ManifestError(f"{message}, and {os.path.basename(other.path)} is not CUDA", other.position)
        self._toolchain.check_cuda_form(self._target.kind.name, self._target.position)
        files = self._files(sources)
        return replace(self._target, artifacts=files, sources=tuple(self._compiles), device_files=tuple(self._steps))

    def _files(self, sources: list[Source]) -> tuple[str, ...]:
        outline, first, kind = self._outline, sources[0], self._target.kind
        alone = len(sources) == 1 and not first.path.endswith(".cubin")
        # Only on the target's own word: an inherited rdc would make a file that cannot be loaded.
        stays_relocatable = bool(last(layer.rdc for layer in self._target.own_layers))
        code = first.settings.code if alone else outline.arches.select(outline.scope).code
        if kind.makes in (Makes.OPTIX_IR, Makes.VIRTUAL_CODE):
            is_optix = kind.makes is Makes.OPTIX_IR
            if not alone or first.path.endswith(".ptx"):
                message = f"{'an' if is_optix else 'a'} {kind.name} target takes one CUDA source"
                raise ManifestError(message, sources[-1].position, _HOW_OPTIX_LINKS if is_optix else _HOW_PTX_LINKS)
            # OptiX compiles it for the GPU at hand, so the oldest arch serves them all.
            arches = code.arches[:1] if is_optix else code.arches
            names = self._named(list(map(kind.file_name.format, arches)))
            for arch, name in zip(arches, names, strict=True):
                self._compile(first, kind.name, DeviceCode((), (arch,)), name, first.settings.rdc)
            return names
        if kind.makes is Makes.FATBIN and alone:
            (name,) = names = self._named([kind.file_name])
            self._compile(first, kind.name, code, name, stays_relocatable)
            return names
        if not code.sass:
            raise ManifestError("this target needs a real arch, and all are virtual", outline.declaration.position)
        if kind.makes is Makes.MACHINE_CODE:
            names = self._named(list(map(kind.file_name.format, code.sass)))
            cubins = dict(zip(code.sass, names, strict=True))
        else:
            names = self._named([kind.file_name])
            cubins = {arch: f"{outline.object_folder}/sm_{arch}.cubin" for arch in code.sass}
            compiler = self._toolchain.gpu_compiler()
            self._steps.append(Fatbin(compiler, cubins, names[0], link_flags(compiler, self._target, sources)))
            if code.ptx:
                message = f"'{outline.declaration.name}' is linked ahead of time, so it holds no PTX for newer GPUs"
                outline.scope.report(Notice("note", message, None, "set ptx: none on it to say that you know"))
        for arch, cubin in cubins.items():
            if alone:
                self._compile(first, "cubin", DeviceCode((arch,)), cubin, stays_relocatable)
            else:
                self._link(sources, arch, cubin)
        return names

    def _named(self, suffixes: list[str]) -> tuple[str, ...]:
        output = last(block.output for block in self._outline.blocks)
        if output and len(suffixes) > 1:
            message = f"'output' names one file, but this target makes {len(suffixes)}"
            raise ManifestError(message, output.position, "give it a single arch")
        name = output_name(self._outline) or self._target.name
        stem = f"{self._outline.build_folder}/{self._target.kind.folder}/{name}"
        return (stem,) if output else tuple(f"{stem}.{suffix}" for suffix in suffixes)

    def _read(self, source: Source) -> Unit | None:
        """Reads a source's device code, or returns None for a file that the build generates."""
        if self._layout.is_built(source.path):
            return None
        self._toolchain.machine.watcher.file(source.path)
        try:
            contents = read_file(source.path)
        except UsageError as error:
            raise ManifestError(error.args[0], source.position) from None
        if not source.path.endswith(f".{contents.kind}"):
            raise ManifestError(f"{shown_path(source.path)} is really of kind {contents.kind}", source.position)
        return contents.units[0]

    def _compile(self, source: Source, form: str, code: DeviceCode, output: str, rdc: bool) -> None:
        if source.path.endswith(".ptx") and (unit := self._read(source)):
            written_for = unit.images[0].arch
            for arch in code.arches:
                if not written_for.compiles_to(arch):
                    raise self._cannot_serve(source, arch, f"it is PTX for {written_for}")
        settings = replace(source.settings, form=form, code=code, rdc=rdc, lto=False)
        self._compiles.append(source._replace(object=output, settings=settings))

    def _link(self, sources: list[Source], arch: Arch, output: str) -> None:
        prebuilt = [(source, self._read(source)) for source in sources if source.path.endswith(".cubin")]
        chosen = [(source, unit) for source, unit in prebuilt if not unit or unit.images[0].arch.number == arch.number]
        if prebuilt and not chosen:
            made_for = ", ".join(sorted({unit.images[0].name for _, unit in prebuilt if unit}))
            raise self._cannot_serve(prebuilt[0][0], arch, f"the cubins are for {made_for}")
        self._warn_of_missing_cubins(prebuilt, arch)
        inputs = [*self._relocatable_compiles(sources, arch), *(source.path for source, _ in chosen)]
        if not inputs:
            raise self._cannot_serve(sources[0], arch, "no source here supports it")
        finished = next((source for source, unit in chosen if unit and unit.state != "relocatable"), None)
        if finished and len(inputs) > 1:
            message = f"{shown_path(finished.path)} is not relocatable, so it cannot be linked with others"
            raise ManifestError(message, finished.position, "build it with rdc: true, or nvcc -rdc=true")
        compiler = self._toolchain.gpu_compiler()
        flags = link_flags(compiler, self._target, sources)
        link = DeviceLink(compiler, tuple(inputs), output, DeviceCode((arch,)), flags, form="cubin")
        self._steps.append(Copy(finished.path, output) if finished else link)

    def _warn_of_missing_cubins(self, prebuilt: list[tuple[Source, Unit | None]], arch: Arch) -> None:
        """Each arch takes only its own cubins, so one that has fewer than another probably lacks kernels."""
        counts = Counter(unit.images[0].arch.number for _, unit in prebuilt if unit)
        for other, most in counts.most_common(1):
            if counts[arch.number] < most:
                message = f"sm_{other} has {most} cubins here and sm_{arch} only {counts[arch.number]}"
                hint = f"list a cubin for sm_{arch} beside each for sm_{other}"
                self._outline.scope.warn(f"{message}, so it may lack kernels", prebuilt[0][0].position, hint)

    def _relocatable_compiles(self, sources: list[Source], arch: Arch) -> Iterator[str]:
        for source in sources:
            if not source.path.endswith(".cubin") and arch.number not in source.settings.left_out:
                own = source.settings.code.sass
                matching = [arch] if arch in own else [other for other in own if other.number == arch.number]
                if not matching:
                    raise self._cannot_serve(source, arch, f"its group has {source.settings.code}")
                output = f"{os.path.splitext(source.object)[0]}.sm_{arch}.cubin"
                self._compile(source, "cubin", DeviceCode((matching[0],)), output, rdc=True)
                yield output

    def _cannot_serve(self, source: Source, arch: Arch, reason: str) -> ManifestError:
        message = f"{shown_path(source.path)} cannot serve sm_{arch}: {reason}"
        return ManifestError(message, source.position, f"narrow the `arches` of '{self._outline.declaration.name}'")
