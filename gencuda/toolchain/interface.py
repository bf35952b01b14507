"""What gencuda asks of a compiler. An implementation is an immutable record, and does no I/O."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from gencuda.device.arch import DeviceCode
from gencuda.errors import Text
from gencuda.manifest.blocks import Texts
from gencuda.toolchain.commands import Argv, Rule


@dataclass(frozen=True, eq=False)
class Compile:
    """How a set of sources is compiled. They share one instance, so that it is spelled once."""

    compiler: Compiler
    language: str
    include_roots: Texts
    system_include_roots: Texts
    defines: Texts
    undefines: Texts
    std: Text | None
    flags: Mapping[str, Texts]
    pool: str
    code: DeviceCode
    rdc: bool
    lto: bool
    split_compile: bool = False
    share_ptx: bool = False
    is_quick: bool = False
    """Whether device code is compiled for the edit loop, with little optimisation."""
    toolkit_roots: tuple[str, ...] = ()
    """For a host compiler: the toolkit's include folders, which are searched after all that a user names."""
    left_out: frozenset[int] = frozenset()
    """The numbers of the requested arches that `supported_arches` kept out of `code`."""
    form: str = "object"
    """What the compiler writes: an `object`, a precompiled `header`, or the name of a kind of device code."""
    first_header: Text | None = None
    """The path or name of a header to include before the source."""
    header_wrapper: str = ""
    """A file that includes `first_header`, and has its precompiled forms beside it."""

    def flags_for(self, tool: str) -> list[str]:
        return [flag.value for flag in self.flags[tool]]


class DeviceLink(NamedTuple):
    compiler: GpuCompiler
    inputs: tuple[str, ...]
    output: str
    code: DeviceCode
    flags: Texts
    lto: bool = False
    ptxas_flags: Texts = ()
    """Under LTO, ptxas runs here rather than in the compiles."""
    form: str = "object"
    """Or `cubin`."""


@dataclass
class CudaCommand:
    """What another build tool's CUDA command asks for."""

    host: list[str] = field(default_factory=list)
    """In gcc's spelling, with the macros and folders."""
    own: list[Argv] = field(default_factory=list)
    """The CUDA compiler's other options, each with its value."""
    ptxas: list[str] = field(default_factory=list)
    code: set[tuple[str, str, str]] = field(default_factory=set)
    """`SASS` or `PTX`, its arch, and the arch that the source is compiled as."""
    arch_keyword: str = ""
    rdc: bool = False
    lto: bool = False
    form: str = "object"


class Compiler(Protocol):
    def rule(self, settings: Compile, extension: str) -> Rule: ...

    def flags(self, settings: Compile, extension: str, roots: Sequence[str], system_roots: Sequence[str]) -> Argv: ...

    def arch_flags(self, settings: Compile) -> Argv:
        """The part of `flags` that names the arches."""

    def header_compiles(self, settings: Compile) -> Mapping[str, Compile]:
        """Returns each compile of a header, by the suffix that its file adds to the wrapper's."""

    def header_flags(self, settings: Compile, header: str) -> Argv:
        """Returns the flags that include a header first. That is the wrapper, if there is one."""

    def editor_command(self, settings: Compile, shim_folder: str) -> tuple[Argv, Argv]:
        """How clang parses such a source: its command's start, and what stands for the settings' own flags."""


class GpuCompiler(Compiler, Protocol):
    @property
    def title(self) -> str:
        """Names the compiler in messages. Objects of compilers with different titles do not share a device link."""

    def link_flags(self, own: Mapping[str, Texts], inputs: Sequence[Texts], lto: bool, keeps_kernels: bool) -> Texts:
        """Returns a device link's flags, from the target's `own` by tool and the `cuda` flags of its `inputs`.

        With `keeps_kernels`, even a kernel that no input launches stays.
        """

    def flags_to_share_kernels(self) -> Argv:
        """What it takes to launch the kernels of one shared library from another."""

    def device_link(self, link: DeviceLink, spell: Callable[[str], str]) -> tuple[Rule, Argv]:
        """The rule and its flags. `spell` gives a path as commands see it."""

    def pack(self, cubins: Mapping[str, str], link_flags: Texts) -> tuple[Rule, Argv]:
        """Makes a fatbin of the cubins, which are given by arch, as a device link with these flags would."""

    def support_links(self) -> Mapping[str, str]:
        """Returns the symlinks that its commands need in the build folder, by path."""

    def support_files(self) -> Mapping[str, str]:
        """Returns the text of the files that its commands need in the build folder, by path."""
