"""The tools that build a target, each looked for only when something needs it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from gencuda.device.arch import parse_entry, words
from gencuda.errors import Notice, Position, Report, Text, ToolError, UsageError
from gencuda.manifest.request import CUDA_MODES, Request
from gencuda.toolchain.arches import KEYWORDS, ArchModel, Selection
from gencuda.toolchain.compilers import Compilers
from gencuda.toolchain.gpus import gpus
from gencuda.toolchain.host import HostCompiler, Nasm
from gencuda.toolchain.interface import Compiler, CudaCommand, FlagProblem, GpuCompiler, GpuDialect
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


class Toolchain:
    dialect: GpuDialect = dialect
    how_to_get_cuda = HOW_TO_GET_NVCC

    def __init__(self, machine: Machine, request: Request, report: Report, spec: Spec, folder: str = "") -> None:
        """`folder` is for the files that make up for an incomplete toolkit."""
        self.spec = spec
        self.machine = machine
        self.folder = folder
        self._request = request
        self.report = report
        self._others = {spec: self}
        self._selections: dict[tuple[Sequence[Text], Sequence[Text]], Selection] = {}
        self.nvcc_environment = read_nvcc_environment(machine)
        self.compilers = Compilers(machine, spec, request.host_compiler, self.nvcc_environment.host_compiler)

    def other(self, spec: Spec) -> Toolchain:
        """The toolchain that a manifest describes, on the same machine."""
        if spec not in self._others:
            folder = f"{self.folder}/toolchain-{len(self._others)}"
            self._others[spec] = Toolchain(self.machine, self._request, self.report, spec, folder)
            self._others[spec]._others = self._others
        return self._others[spec]

    def compiler(self, language: str) -> Compiler:
        tools = self.compilers
        if language == "cuda":
            return self.gpu_compiler()
        if language == "nasm":
            return Nasm(tools.nasm, object_format="macho64" if self.spec.os == "darwin" else "elf64")
        if language == "asm":
            return HostCompiler(tools.c, uses_gas=tools.assembles_with_gas)
        return HostCompiler(tools.cxx if language == "cxx" else tools.c, has_colours=not self.spec.name)

    def gpu_compiler(self, *, for_lto_link: bool = False) -> GpuCompiler:
        toolkit = self.require_toolkit()
        placed = tuple(links_for_lto(toolkit, self.folder).items()) if for_lto_link else ()
        return Nvcc(toolkit, toolkit.host.compiler, self.nvcc_environment, not self.spec.name, placed)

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
        named = (
            (f"toolchain '{self.spec.name}'", self.spec.nvcc.value)
            if self.spec.nvcc
            else ("--nvcc", self._request.nvcc)
        )
        return find_nvcc(self.machine, named, self.report)

    @cached_property
    def toolkit(self) -> Toolkit | None:
        return probe.probe_toolkit(self.machine, self.nvcc, self.compilers) if self.nvcc else None

    def check_request(self) -> None:
        """Flags are checked even if no target turns out to need them."""
        if self.cuda_mode == "require":
            self.require_toolkit()
        if self._request.nvcc and self.cuda_mode != "off":
            find_nvcc(self.machine, ("--nvcc", self._request.nvcc), lambda _: None)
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
        default, chosen = self.compilers.for_nvcc.path, self.require_toolkit().host.compiler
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

    def select_arches(self, arches: tuple[Text, ...], ptx: tuple[Text, ...]) -> Selection:
        if (arches, ptx) not in self._selections:
            toolkit = self.require_toolkit()
            model = ArchModel(
                toolkit.version,
                toolkit.arches,
                lambda: gpus(self.machine),
                self.arches_meant_by,
                self._request.strict_arches,
                self.report,
                bool(self._request.wheel),
            )
            self._selections[arches, ptx] = model.select(arches, ptx)
        return self._selections[arches, ptx]

    def arches_meant_by(self, keyword: str) -> list[int]:
        """By nvcc; its default without a keyword."""
        return probe.arches_meant_by(self.machine, self.require_toolkit(), keyword)

    def host_flag_problem(self, option: Option) -> FlagProblem | None:
        return probe.host_flag_problem(self.machine, self.require_toolkit(), option)

    @cached_property
    def read_nvcc_command(self) -> Callable[[Sequence[str]], CudaCommand]:
        from gencuda.toolchain.nvcc.reading import CommandReader

        return CommandReader(self.machine, self.require_toolkit()).read

    def other_toolkits(self, chosen: Toolkit | None) -> Iterator[tuple[str, str]]:
        """The version and the compiler of each."""
        return probe.other_toolkits(self.machine, chosen)
