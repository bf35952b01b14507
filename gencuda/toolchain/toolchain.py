"""The tools that build a target, each looked for only when something needs it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from gencuda.device.arch import parse_entry, words
from gencuda.errors import Notice, Position, Report, Text, ToolError, UsageError
from gencuda.manifest import values
from gencuda.manifest.request import CUDA_MODES, Request
from gencuda.toolchain.arches import KEYWORDS, ArchModel, Selection
from gencuda.toolchain.clang.find import Installation, find_clang, probe_clang
from gencuda.toolchain.clang.shim import ORIGINALS, shim_in
from gencuda.toolchain.compilers import Compilers
from gencuda.toolchain.cross import is_for_another_cpu, is_for_this_machine, triple_of
from gencuda.toolchain.cuda_choice import CUDA_COMPILERS, CudaChoice, choose_cuda_compiler
from gencuda.toolchain.gpus import gpus
from gencuda.toolchain.host import HostCompiler, Nasm
from gencuda.toolchain.interface import Compile, Compiler, CudaCommand, GpuCompiler
from gencuda.toolchain.launchers import Launcher
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.nvcc import dialect, probe
from gencuda.toolchain.nvcc.compiler import Nvcc
from gencuda.toolchain.nvcc.environment import read_nvcc_environment
from gencuda.toolchain.nvcc.find import HOW_TO_GET_NVCC, find_nvcc
from gencuda.toolchain.nvcc.hosts import supported_compiler
from gencuda.toolchain.nvcc.lto import links_for_lto
from gencuda.toolchain.options import Option
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolkit import Toolkit

if TYPE_CHECKING:
    from gencuda.toolchain.clang.refusals import Refusals


class Toolchain:
    dialect = dialect
    how_to_get_cuda = HOW_TO_GET_NVCC

    def __init__(
        self, machine: Machine, request: Request, report: Report, spec: Spec, folder: str = "", work: str = "/"
    ) -> None:
        """`folder` is for the files that make up for an incomplete toolkit, and commands run in `work`."""
        self._work = work
        self.spec = spec
        self.machine = machine
        self.folder = folder
        self._request = request
        self.report = report
        self._others = {spec: self}
        self.select_arches = cache(self._select_arches)
        self.nvcc_environment = read_nvcc_environment(machine)
        self.compilers = Compilers(machine, spec, request.host_compiler, self.nvcc_environment.host_compiler)

    def other(self, spec: Spec) -> Toolchain:
        """The toolchain that a manifest describes, on the same machine."""
        if spec not in self._others:
            folder = f"{self.folder}/toolchain-{len(self._others)}"
            self._others[spec] = Toolchain(self.machine, self._request, self.report, spec, folder, self._work)
            self._others[spec]._others = self._others
        return self._others[spec]

    @cached_property
    def triple(self) -> str:
        return triple_of(self.machine, self.compilers.cxx)

    @cached_property
    def is_cross(self) -> bool:
        """Whether its compilers build for another platform, as the manifest or the compiler itself says."""
        spec, here = self.spec, Spec()
        if (spec.c or spec.cxx) and (spec.os, spec.cpu) != (here.os, here.cpu):
            return True
        return self.compilers.is_named and is_for_another_cpu(self.triple)

    @property
    def platform(self) -> str:
        """Names what a cross build is for, in a message."""
        return self.triple if is_for_another_cpu(self.triple) else f"{self.spec.os} on {self.spec.cpu}"

    def may_link(self, path: str) -> bool:
        return not (self.is_cross and is_for_this_machine(path))

    def compiler(self, language: str, *, for_trial: bool = False) -> Compiler:
        """A trial runs during configure, before the build folder has its files."""
        tools = self.compilers
        if language == "cuda":
            return self.gpu_compiler(for_trial=for_trial)
        if language == "nasm":
            return Nasm(tools.nasm, object_format="macho64" if self.spec.os == "darwin" else "elf64")
        if language == "asm":
            return HostCompiler(tools.c, uses_gas=tools.assembles_with_gas)
        return HostCompiler(tools.cxx if language == "cxx" else tools.c, has_colours=not self.spec.name)

    def gpu_compiler(self, *, for_lto_link: bool = False, for_trial: bool = False) -> GpuCompiler:
        toolkit = self.require_toolkit()
        placed = tuple(links_for_lto(toolkit, self.folder).items()) if for_lto_link else ()
        of_nvcc = (toolkit, self.nvcc_environment, not self.spec.name, placed)
        if not self._clang:
            return Nvcc(*of_nvcc)
        from gencuda.toolchain.clang.compiler import Clang

        shim = (ORIGINALS, ()) if for_trial else shim_in(f"{self.folder}/clang-shim", self._work)
        return Clang(*of_nvcc, self._clang, *shim)

    @cached_property
    def _choice(self) -> CudaChoice:
        return choose_cuda_compiler(self.machine, self._request, self.spec)

    @cached_property
    def _clang(self) -> Installation | None:
        named = self._choice.clang
        return named and probe_clang(self.machine, named, self.require_toolkit(), self.compilers)

    @cached_property
    def _refusals(self) -> Refusals | None:
        if not self._clang:
            return None
        from gencuda.toolchain.clang.refusals import Refusals

        return Refusals(self.machine, self._clang, self.require_toolkit(), self.compilers)

    @property
    def cuda_files(self) -> tuple[str, ...]:
        return (self._clang or self.require_toolkit()).files

    @property
    def other_cuda_compiler(self) -> str:
        """A description of the one that compiles CUDA, where that is not the toolkit's own."""
        return f"clang {self._clang.version} ({self._clang.path})" if self._clang else ""

    def has_cuda_compiler(self, name: Text) -> bool:
        wanted = values.choice(name, CUDA_COMPILERS, "CUDA compiler")
        return bool(self.toolkit) and wanted == self.gpu_compiler().title

    def check_cuda_settings(self, settings: Compile, where: Callable[[str], Position | None]) -> None:
        """Refuses those that the compiler cannot follow. `where` gives the position of a key or an arch."""
        if self._refusals:
            self._refusals.check(settings, where)
            for key in (key for key in ("split_compile", "share_ptx") if getattr(settings, key)):
                self.report(Notice("note", f"{key} has no effect under clang"))

    def check_cuda_form(self, form: str, position: Position | None) -> None:
        if self._refusals:
            self._refusals.check_form(form, position)

    def objection_to(self, launcher: Launcher) -> str:
        """Why CUDA sources must be compiled without it, if they must."""
        if self._clang:
            return "a launcher would miss the headers that only clang's device passes read"
        return launcher.objection(self.require_toolkit())

    @cached_property
    def cuda_mode(self) -> str:
        source, mode = "--cuda", self._request.cuda
        if not mode:
            source, mode = "GENCUDA_CUDA", self.machine.getenv("GENCUDA_CUDA") or "auto"
        if mode.lower() not in CUDA_MODES:
            raise UsageError(f"{source} is '{mode}'", hint=f"expected one of: {', '.join(CUDA_MODES)}")
        return mode.lower()

    @cached_property
    def nvcc(self) -> str | None:
        if self.cuda_mode == "off":
            return None
        return find_nvcc(self.machine, self._choice.nvcc, self.report)

    @cached_property
    def toolkit(self) -> Toolkit | None:
        return (
            probe.probe_toolkit(self.machine, self.nvcc, self.compilers, is_cross=self.is_cross) if self.nvcc else None
        )

    def check_request(self) -> None:
        """Flags are checked even if no target turns out to need them."""
        if self.cuda_mode == "require":
            self.require_toolkit()
        if (self._request.nvcc or self._request.cuda_compiler) and self.cuda_mode != "off":
            find_nvcc(self.machine, self._choice.nvcc, lambda _: None)
            if self._request.cuda_compiler and self._choice.clang:
                find_clang(self.machine, self._choice.clang)
        for word in words([Text(self._request.arches or "")]):
            if word.value not in KEYWORDS:
                parse_entry(word)

    @property
    def why_no_cuda(self) -> str:
        return "CUDA is turned off" if self.cuda_mode == "off" else "no nvcc was found"

    def require_toolkit(self, needed_at: Position | None = None) -> Toolkit:
        if self.toolkit:
            return self.toolkit
        if self.cuda_mode == "require":
            raise ToolError("CUDA is required, and no nvcc was found", hint=HOW_TO_GET_NVCC)
        hint = "give the target `stubs`, or disable it when: {if: {cuda: false}}"
        hint = hint if self.cuda_mode == "off" else f"{HOW_TO_GET_NVCC}; or {hint}"
        raise ToolError(f"this needs CUDA, and {self.why_no_cuda}", needed_at, hint)

    def check_host_compiler(self, nvcc_flags: Sequence[str]) -> None:
        toolkit = self.require_toolkit()
        if self._clang:
            return
        flags = (*nvcc_flags, *self.nvcc_environment.prepend, *self.nvcc_environment.append)
        if toolkit.host.objection and not any(flag.endswith("-allow-unsupported-compiler") for flag in flags):
            raise ToolError(
                f"{self._unsupported(toolkit.host.compiler)}: {toolkit.host.objection}",
                hint=f"{self._how_to_get_a_supported_compiler()}; "
                "or take the risk with flags: {cuda: [-allow-unsupported-compiler]}",
            )
        if self.change_of_host:
            self.report(self.change_of_host)

    @cached_property
    def change_of_host(self) -> Notice | None:
        """Tells the user that nvcc does not get the default compiler, if it does not."""
        default, chosen = self.compilers.for_nvcc, self.require_toolkit().host.compiler
        if chosen == default:
            return None
        message = f"{self._unsupported(default)}, so nvcc uses {self.compilers.describe(chosen)} ({chosen})"
        return Notice("note", message, hint="CUDAHOSTCXX chooses nvcc's compiler, and --host-compiler one for C++ too")

    def _unsupported(self, compiler: str) -> str:
        return (
            f"CUDA {self.require_toolkit().version} does not support {self.compilers.describe(compiler)} ({compiler})"
        )

    def _how_to_get_a_supported_compiler(self) -> str:
        toolkit = self.require_toolkit()
        other = supported_compiler(self.machine, toolkit.host.header, toolkit.nvcc_folder)
        if self.spec.cxx or self.spec.c:
            return f"give toolchain '{self.spec.name}' a compiler that it supports"
        if not other:
            return "install a compiler that it supports, and pass --host-compiler unless it is on PATH as g++-N"
        if self.compilers.one_serves_all:
            return f"pass --host-compiler {other}"
        return f"set CUDAHOSTCXX={other}, or pass it as --host-compiler to compile C++ with it too"

    def _select_arches(self, arches: tuple[Text, ...], ptx: tuple[Text, ...]) -> Selection:
        toolkit = self.require_toolkit()
        return ArchModel(
            toolkit.version,
            toolkit.arches,
            lambda: gpus(self.machine),
            self.arches_meant_by,
            self._request.strict_arches,
            self.report,
            self._request.is_shipped,
        ).select(arches, ptx)

    def arches_meant_by(self, keyword: str) -> list[int]:
        """Returns the arches that nvcc means by a keyword, or its default for an empty one."""
        return probe.arches_meant_by(self.machine, self.require_toolkit(), keyword)

    def takes_host_flag(self, option: Option, warn: Callable[[str], None]) -> bool:
        """`warn` is told why a host flag cannot have its effect on a CUDA source."""
        if self._refusals:
            return self._refusals.takes_host_flag(option, warn)
        return probe.takes_host_flag(self.machine, self.require_toolkit(), option, warn)

    @cached_property
    def read_nvcc_command(self) -> Callable[[Sequence[str]], CudaCommand]:
        from gencuda.toolchain.nvcc.reading import CommandReader

        return CommandReader(self.machine, self.require_toolkit()).read

    def other_toolkits(self, chosen: Toolkit | None) -> Iterator[tuple[str, str]]:
        """Yields the version and the compiler of each toolkit on this machine but the chosen one."""
        return probe.other_toolkits(self.machine, chosen)
