"""clang as the GPU compiler.

For rdc it is asked for objects in nvcc's format, so the toolkit's own device link serves both compilers. With clang's
own format, any other linker would silently leave out the device code, and no PTX would reach the driver.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gencuda.engine.settings import Kind
from gencuda.errors import Text
from gencuda.manifest.blocks import Texts
from gencuda.steps.clang_passes import HOST, PRECOMPILED, header_suffix
from gencuda.toolchain.clang.find import Installation
from gencuda.toolchain.clang.flags import (
    EXACT_ROOT,
    all_cuda_options,
    cuda_arguments,
    cuda_options,
    stream_arguments,
    translated,
)
from gencuda.toolchain.clang.host_flags import host_arguments
from gencuda.toolchain.clang.macros import arch_macros, nvccs_macros
from gencuda.toolchain.commands import FLAGS, INPUTS, OUTPUT, WRITE_DEPFILE, Argv, Command, Rule, Slot
from gencuda.toolchain.host import COLOURS, include_arguments, macro_arguments
from gencuda.toolchain.interface import Compile
from gencuda.toolchain.nvcc.compiler import Nvcc
from gencuda.toolchain.options import GCC, words_of

RDC = ("-fgpu-rdc", "--no-offload-new-driver")
_NEED_PTX_9 = (88, 110)
"""clang 22 knows these arches, but takes CUDA 13 for 12.9."""
_ONE_PASS = {"ptx": ("--cuda-device-only", "-S"), "cubin": ("--cuda-device-only",)}
_QUIET = ("-Wno-unknown-warning-option", "-Wno-unused-command-line-argument", "-Wno-ignored-optimization-argument")
"""The host's flags are written for gcc too."""


@dataclass(frozen=True)
class Clang(Nvcc):
    """The toolkit's nvcc still assembles PTX sources, and links device code."""

    title = "clang"

    installation: Installation
    shim_folder: str
    shim_files: tuple[tuple[str, str], ...]
    """The path and text of each one that configure must write."""
    header_pass: str = ""
    """The one that it precompiles a header for."""

    def rule(self, settings: Compile, extension: str) -> Rule:
        if extension == ".ptx":
            return super().rule(settings, extension)
        clang, code, form = self.installation, settings.code, settings.form
        # The id tells static symbols apart. By default it would come from the source's full path.
        start: Command = (clang.path, *clang.arguments, FLAGS, Slot("out", "-cuid="), *WRITE_DEPFILE)
        end: Command = ("-c", INPUTS, "-o", OUTPUT)
        wanted = [*(f"sm_{arch}" for arch in code.sass), *(f"compute_{arch}" for arch in code.ptx)]
        wanted = [self.header_pass] if form == "header" else wanted + [PRECOMPILED] * bool(settings.header_wrapper)
        return Rule(
            f"clang_{form}",
            "PCH" if form == "header" else "CLANG",
            (*start, *_ONE_PASS.get(form, ()), *end),
            Kind.CLANG,
            as_run=(*start, *end, COLOURS, "--", form, *wanted),
        )

    def flags(self, settings: Compile, extension: str, roots: Sequence[str], system_roots: Sequence[str]) -> Argv:
        if extension == ".ptx":
            own = words_of(option for option in cuda_options(settings.flags["cuda"]) if translated(option) is not None)
            return super().flags(replace(settings, flags={**settings.flags, "cuda": own}), extension, (), ())
        early, late = cuda_arguments(all_cuda_options(settings.flags["cuda"], self.environment))
        arguments = (
            *("-x", "cuda", *nvccs_macros(self.toolkit, settings), *early),
            *([f"-std={settings.std.value}"] if settings.std else []),
            *self.arch_flags(settings),
            *(RDC if settings.rdc else ()),
            # As nvcc does, whatever the host's level is.
            *("-Xarch_device", "-O1" if settings.is_quick else "-O3", *EXACT_ROOT.split()),
            # nvcc's device compiler never concludes from two types that pointers differ, and kernels rely on that.
            *("-Xarch_device", "-fno-strict-aliasing"),
            *include_arguments(roots, system_roots),
            *macro_arguments(settings),
            *host_arguments(GCC.read(settings.flags["host"])),
            *(word for flag in settings.flags_for("ptxas") for word in ("-Xcuda-ptxas", flag)),
            *late,
            *include_arguments((), self.toolkit.include_roots),
            *("-isystem", self.shim_folder, *_QUIET),
        )
        return (*arguments, *stream_arguments(arguments))

    def arch_flags(self, settings: Compile) -> Argv:
        arches = [f"--offload-arch=sm_{arch}" for arch in settings.code.arches]
        needs_ptx_9 = any(arch.number in _NEED_PTX_9 for arch in settings.code.arches)
        if needs_ptx_9 and self.installation.version.startswith("22."):
            arches.append("--cuda-feature=+ptx90")
        arches += (f"--cuda-include-ptx=sm_{arch}" for arch in settings.code.ptx)
        return (*arches, *arch_macros(self.toolkit, settings))

    def header_compiles(self, settings: Compile) -> Mapping[str, Compile]:
        header = replace(settings, form="header", first_header=None)
        passes = [f"sm_{arch}" for arch in settings.code.arches] + [HOST] * (settings.form == "object")
        return {header_suffix(name): replace(header, compiler=replace(self, header_pass=name)) for name in passes}

    def header_flags(self, settings: Compile, header: str) -> Argv:
        return ("-include", header)

    def link_flags(self, own: Mapping[str, Texts], inputs: Sequence[Texts], lto: bool, keeps_kernels: bool) -> Texts:
        """clang does not tell nvlink which kernels are launched. The host compiler only sees a stub there."""
        flags = super().link_flags(own, inputs, lto, keeps_kernels=True)
        return (*flags, Text("-allow-unsupported-compiler")) if self.toolkit.host.objection else flags

    def flags_to_share_kernels(self) -> Argv:
        return ()

    def support_files(self) -> Mapping[str, str]:
        return {**super().support_files(), **dict(self.shim_files)}
