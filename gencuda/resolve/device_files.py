"""Plans `ptx`, `cubin` and `fatbin` targets, whose products are files of device code."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from gencuda.arch import Arch, DeviceCode
from gencuda.device.contents import Unit, read_file
from gencuda.errors import ManifestError, Notice, UsageError, shown_path
from gencuda.resolve.layers import Layer
from gencuda.resolve.merge import last, merged_flags
from gencuda.resolve.outlines import Outline
from gencuda.resolve.records import DeviceFile, Source

PREBUILT_EXTENSIONS = (".ptx", ".cubin")


class DevicePlanner:
    """Collects the compiles and the other steps that make a target's files."""

    def __init__(self, outline: Outline, layers: Sequence[Layer], stem: str, work_folder: str) -> None:
        self._outline = outline
        self._flags = tuple(flag.value for flag in merged_flags(layers, "device_link"))
        self._stem = stem
        self._work_folder = work_folder
        self.compiles: list[Source] = []
        self.steps: list[DeviceFile] = []

    def plan(self, sources: list[Source], stays_relocatable: bool) -> tuple[str, ...]:
        """Returns the files. `sources` come as if for objects."""
        outline, first = self._outline, sources[0]
        alone = len(sources) == 1 and not first.path.endswith(".cubin")
        if outline.type == "ptx" and (len(sources) > 1 or first.path.endswith(PREBUILT_EXTENSIONS)):
            hint = "PTX cannot be linked ahead of time; use a matrix for one file each, or type: cubin"
            raise ManifestError("a ptx target takes one CUDA source", sources[-1].position, hint)
        code = first.settings.code if alone else outline.arches.select(outline.scope).code
        if outline.type == "ptx":
            names = self._named([f"compute_{arch}.ptx" for arch in code.arches])
            for arch, name in zip(code.arches, names, strict=True):
                self._compile(first, "ptx", DeviceCode((), (arch,)), name, first.settings.rdc)
            return names
        if outline.type == "fatbin" and alone:
            (name,) = names = self._named(["fatbin"])
            self._compile(first, "fatbin", code, name, stays_relocatable)
            return names
        if not code.sass:
            raise ManifestError("this target needs a real arch, and all are virtual", outline.declaration.position)
        if outline.type == "cubin":
            names = cubins = self._named([f"sm_{arch}.cubin" for arch in code.sass])
        else:
            names, cubins = self._named(["fatbin"]), tuple(f"{self._work_folder}/sm_{arch}.cubin" for arch in code.sass)
            self.steps.append(DeviceFile("pack", names[0], cubins, code.sass))
            if code.ptx:
                message = f"'{outline.declaration.name}' is linked ahead of time, so it holds no PTX for newer GPUs"
                outline.scope.context.report(Notice("note", message, None, "set ptx: none on it to say that you know"))
        for arch, cubin in zip(code.sass, cubins, strict=True):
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
        return (self._stem,) if output else tuple(f"{self._stem}.{suffix}" for suffix in suffixes)

    def _read(self, source: Source) -> Unit | None:
        """None for a file that the build generates."""
        context = self._outline.scope.context
        if context.layout.is_built(source.path):
            return None
        context.machine.watcher.file(source.path)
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
                if not written_for.ptx_runs_on(arch.number):
                    raise self._cannot_serve(source, arch, f"it is PTX for {written_for}")
        settings = source.settings._replace(form=form, code=code, rdc=rdc, lto=False)
        self.compiles.append(source._replace(object=output, settings=settings))

    def _link(self, sources: list[Source], arch: Arch, output: str) -> None:
        prebuilt = [(source, self._read(source)) for source in sources if source.path.endswith(".cubin")]
        chosen = [(source, unit) for source, unit in prebuilt if not unit or unit.images[0].arch.number == arch.number]
        if prebuilt and not chosen:
            made_for = ", ".join(sorted({unit.images[0].name for _, unit in prebuilt if unit}))
            raise self._cannot_serve(prebuilt[0][0], arch, f"the cubins are for {made_for}")
        inputs = [*self._relocatable_compiles(sources, arch), *(source.path for source, _ in chosen)]
        finished = next((source for source, unit in chosen if unit and unit.state != "relocatable"), None)
        if finished and len(inputs) > 1:
            message = f"{shown_path(finished.path)} is not relocatable, so it cannot be linked with others"
            raise ManifestError(message, finished.position, "build it with rdc: true, or nvcc -rdc=true")
        self.steps.append(DeviceFile("copy" if finished else "link", output, tuple(inputs), (arch,), self._flags))

    def _relocatable_compiles(self, sources: list[Source], arch: Arch) -> Iterator[str]:
        for source in sources:
            if not source.path.endswith(".cubin"):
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
