"""Refuses at configure what clang cannot do, so that no build fails late or gives something else."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property

from gencuda.device.arch import Arch
from gencuda.errors import Position, ToolError
from gencuda.toolchain.clang.compiler import RDC
from gencuda.toolchain.clang.find import Installation
from gencuda.toolchain.clang.flags import all_cuda_options, forwards_unknown, host_options_in, translated
from gencuda.toolchain.clang.host_flags import host_arguments, is_for_every_pass
from gencuda.toolchain.compilers import Compilers
from gencuda.toolchain.interface import Compile
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.nvcc import dialect
from gencuda.toolchain.nvcc.environment import read_nvcc_environment
from gencuda.toolchain.options import GCC, Option, arguments_of
from gencuda.toolchain.toolkit import Toolkit

_ONLY_NVCC = "keep it for nvcc, under when: [{if: {cuda_compiler: nvcc}, ...}]; or build with --cuda-compiler nvcc"
_NEEDS_CLANGS_RUNTIME = re.compile(r"-fsanitize=.*|-fopenmp(=.*)?|--?coverage|-fprofile-(arcs|generate|instr-gen).*")
_ALWAYS_TAKEN = ("-D", "-U", "-I", "-isystem", "-include", "-O", "-W", "-fPIC", "-fvisibility=")
_IGNORED_BY_CLANG = ("-funsigned-bitfields", "-fno-signed-bitfields", "-fsingle-precision-constant")
"""clang takes these and does nothing, though they change what a program computes."""
_SAID_BY_A_KEY = {
    "rdc": re.compile(r"-f(no-)?(gpu|cuda)-rdc|--(no-)?offload-new-driver"),
    "arches": re.compile(r"--(no-)?(offload-arch|cuda-gpu-arch|cuda-include-ptx)=.*"),
    "lto": re.compile(r"-f(offload-)?lto(=.*)?"),
}
"""clang's own flags that the link would have to know of."""
_JOBS_FOR_ONE_ARCH = 4
"""The device pass, ptxas, fatbinary and the host pass."""


class Refusals:
    def __init__(self, machine: Machine, clang: Installation, toolkit: Toolkit, compilers: Compilers) -> None:
        self._machine, self._clang, self._toolkit, self._compilers = machine, clang, toolkit, compilers
        self._title = f"clang {clang.version}"
        self._environment = read_nvcc_environment(machine)

    def _complaint(self, arguments: Sequence[str], arch: Arch | None = None, *, is_strict: bool = False) -> str:
        """Empty if clang's driver takes them, and would run the usual tools."""
        arch = arch or min(self._toolkit.arches)
        command = (self._clang.path, *self._clang.arguments, "-###", "-x", "cuda", f"--offload-arch=sm_{arch}")
        strict = ["-Werror=unused-command-line-argument"] if is_strict else []
        said = self._machine.ask_once((*command, *arguments, *strict, "-c", os.devnull)).stderr
        if found := re.search(r"^\S+: error: (.*)", said, re.MULTILINE):
            return found[1]
        return "" if said.count('\n "') == _JOBS_FOR_ONE_ARCH else "it changes which tools clang runs"

    def takes_host_flag(self, option: Option, warn: Callable[[str], None]) -> bool:
        """CXXFLAGS is meant for every project, so a flag there that only tunes gcc's code is left out, not refused."""
        has_meaning = is_for_every_pass(option) or option.name in _IGNORED_BY_CLANG or option.name.startswith("@")
        if option.variable in ("CPPFLAGS", "CXXFLAGS") and not has_meaning and self._host_complaint(option):
            warn(f"is left out for CUDA sources: {self._title} does not take it")
            return False
        return True

    def _host_complaint(self, option: Option) -> str:
        arguments = host_arguments([option])
        if not arguments or option.name.startswith(_ALWAYS_TAKEN):
            return ""
        # Behind -Xarch_host, clang passes over a flag that it does not know. So it is also asked about the bare flag.
        return self._complaint([*arguments, *arguments_of([option])])

    def check_form(self, form: str, position: Position | None) -> None:
        if form == "optixir":
            raise ToolError(f"{self._title} cannot write OptiX IR", position, f"use type: ptx; or {_ONLY_NVCC}")

    def check(self, settings: Compile, where: Callable[[str], Position | None]) -> None:
        """`where` gives the position of a key, or of an arch."""
        if complaint := self._complaint(()):
            raise ToolError(f"{self._title} cannot use CUDA {self._toolkit.version}: {complaint}", where(""))
        for arch in settings.code.arches:
            if self._complaint((), arch):
                hint = f"leave it out of `arches`, or use a newer clang; or {_ONLY_NVCC}"
                raise ToolError(f"{self._title} cannot compile for {arch}", where(str(arch)), hint)
        if settings.lto:
            raise ToolError(f"{self._title} has no `lto` for device code", where("lto"), f"use rdc; or {_ONLY_NVCC}")
        if settings.rdc:
            self._check_rdc(where("rdc"))
        cuda = all_cuda_options(settings.flags["cuda"], self._environment)
        for option in (*GCC.read(settings.flags["host"]), *(item for own in cuda for item in host_options_in(own))):
            self._check_host_option(option, where(""))
        for option in (option for option in cuda if translated(option) is None):
            written = [word.value for word in option.words]
            keys = (key for key, flags in _SAID_BY_A_KEY.items() if flags.fullmatch(option.name))
            if key := next(keys, dialect.bypassed_key(written[0])):
                raise self._refused(option, "cannot be given", where(""), f"use {key} instead")
            # clang would take many of nvcc's names for something else, such as -odir for -o.
            is_nvccs = option.name.partition("=")[0] in self._nvccs_names
            if forwards_unknown(cuda) and not is_nvccs:
                self._check_host_option(option, where(""))
            elif is_nvccs or option.variable.startswith("NVCC_") or self._complaint(written, is_strict=True):
                raise self._refused(option, "has nothing like", where(""), _ONLY_NVCC)
            self._check_runtime(option, where(""))

    @cached_property
    def _nvccs_names(self) -> set[str]:
        manual = self._machine.ask_once((self._toolkit.nvcc, "--help")).stdout
        pairs = re.findall(r"^(--[\w-]+)[^(]*\((-[\w-]+)\)", manual, re.MULTILINE)
        return {name for pair in pairs for name in pair if not name.startswith("-ftemplate-")}

    def _check_rdc(self, position: Position | None) -> None:
        if complaint := self._complaint(RDC, is_strict=True):
            raise ToolError(f"{self._title} cannot write rdc objects for nvlink: {complaint}", position, _ONLY_NVCC)
        if not os.path.exists(f"{self._toolkit.programs}/nvlink"):
            raise ToolError(f"rdc needs nvlink, and {self._toolkit.programs} lacks it", position, "install all of nvcc")

    def _check_runtime(self, option: Option, position: Position | None) -> None:
        if _NEEDS_CLANGS_RUNTIME.fullmatch(option.name) and not self._compilers.description.startswith("clang"):
            hint = f"link with clang too: --host-compiler {self._clang.path}; or build with --cuda-compiler nvcc"
            raise self._refused(option, "needs its own runtime library for", position, hint)

    def _check_host_option(self, option: Option, position: Position | None) -> None:
        self._check_runtime(option, position)
        if option.name.startswith("@"):
            raise self._refused(option, "would give device code the host flags in", position, "write the flags out")
        if option.name in _IGNORED_BY_CLANG or self._host_complaint(option):
            raise self._refused(option, "does not take", position, f"move it to flags.cxx; or {_ONLY_NVCC}")

    def _refused(self, option: Option, reason: str, position: Position | None, hint: str) -> ToolError:
        message = f"{self._title} {reason} '{option}'"
        if variable := option.variable:
            # A manifest's `when` cannot hold back a flag that comes from the environment.
            hint = f"take it out of {variable}; or build with --cuda-compiler nvcc" if _ONLY_NVCC in hint else hint
            return ToolError(f"{message} in {variable}", hint=hint)
        return ToolError(message, option.words[0].position or position, hint)
