"""nvcc as the GPU compiler."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gencuda.engine.settings import Kind
from gencuda.manifest.blocks import Texts
from gencuda.toolchain.commands import FLAGS, INPUTS, OUTPUT, WRITE_DEPFILE, Argv, Command, Rule, Slot
from gencuda.toolchain.host import COLOURS, parsing_flags
from gencuda.toolchain.interface import Compile, DeviceLink
from gencuda.toolchain.nvcc import host_flags, link_options
from gencuda.toolchain.nvcc.environment import NvccEnvironment
from gencuda.toolchain.nvcc.lto import profile_for_lto
from gencuda.toolchain.nvcc.spelling import are_plain, gencode, nvcc_forward, nvcc_includes, nvcc_value
from gencuda.toolchain.options import GCC, NVCC, Option
from gencuda.toolchain.toolkit import Toolkit

_EXTENDED_LAMBDA = {"--extended-lambda", "--expt-extended-lambda", "-extended-lambda"}
_IN_CLANGS_WORDS = {name: name for name in ("-D", "-U", "-I", "-isystem", "-include")} | {"-std": "-std="}

_MODES = {"optixir": "--optix-ir"}
_SPLIT_THREADS = 8
"""A fixed number, since the code depends on it."""
_PTXAS_LEVEL = re.compile(r"-O[0-9]|--opt-level=[0-9]")

_CLASHING_WITH_QUICK = re.compile(
    r"(^| )(-G|--device-debug|-Ofc|--Ofast-compile|(-Xptxas|--ptxas-options)[ =]\S*-(O|opt-level))"
)
"""Among a user's own flags for nvcc, which then win."""


def _standard(settings: Compile, host: Sequence[Option]) -> str | None:
    """Returns the standard, where a flag overrides the key as for C++, or None if nvcc's own flags name one."""
    if any(option.name == "-std" for option in NVCC.read(settings.flags["cuda"])):
        return None
    named = [settings.std.value if settings.std else None, *map(host_flags.cxx_standard, host)]
    return next(filter(None, reversed(named)), None)


@dataclass(frozen=True)
class Nvcc:
    title = "nvcc"

    toolkit: Toolkit
    environment: NvccEnvironment
    has_colours: bool
    lto_links: tuple[tuple[str, str], ...]
    """A tree of links whose nvcc can do LTO links, where the toolkit's own cannot."""

    def _command(self, *arguments: str | Slot, program: str = "") -> Command:
        """The seed and the intermediates' fixed names make the output reproducible."""
        # With a seed that ends in .optixir, cicc fails to read the C++ library's headers.
        ending = ".seed" if _MODES["optixir"] in arguments else ""
        seed = [Slot("out", "--frandom-seed=", ending)] if self.toolkit.has_random_seed else []
        start = (program or self.toolkit.nvcc, *self.environment.prepend, "-ccbin", self.toolkit.host.compiler)
        return (*start, FLAGS, *seed, "--objdir-as-tempdir", *arguments, INPUTS, "-o", OUTPUT, *self.environment.append)

    def rule(self, settings: Compile, extension: str) -> Rule:
        form = settings.form
        if extension == ".ptx":
            return Rule(f"ptx_{form}", "PTXAS", self._command(f"-{form}"), Kind.NVCC_TOOL)
        name, mode = ("nvcc", "-c") if form == "object" else (f"nvcc_{form}", _MODES.get(form, f"-{form}"))
        # nvcc names its folder with -I, ahead of every system root. Named again, it is searched here instead.
        last_roots = nvcc_includes((), self.toolkit.include_roots, plain=are_plain(self.toolkit.include_roots))
        command = self._command(*last_roots, *WRITE_DEPFILE, mode)
        as_run = (*command, "-Xcompiler", COLOURS) if self.has_colours else command
        return Rule(name, "NVCC", command, Kind.NVCC, as_run)

    def flags(self, settings: Compile, extension: str, roots: Sequence[str], system_roots: Sequence[str]) -> Argv:
        host = list(GCC.read(settings.flags["host"]))
        words = [] if extension in (".cu", ".ptx") else ["-x", "cu"]
        if standard := _standard(settings, host):
            words += host_flags.standard_arguments(standard)
        words += Nvcc.arch_flags(self, settings)  # Not clang's, which hands its PTX sources to nvcc.
        if settings.rdc:
            words.append("-rdc=true")
        first_includes, last_includes = self._includes(roots, system_roots, host)
        macros = host_flags.macro_arguments(settings.defines, settings.undefines, host)
        words += (*first_includes, *macros, *host_flags.other_arguments(host))
        ptxas = settings.flags_for("ptxas")
        is_debug = not {"-G", "--device-debug"}.isdisjoint(settings.flags_for("cuda"))
        if settings.split_compile and self.toolkit.has_split_compile and not is_debug:
            words.append(f"--split-compile={_SPLIT_THREADS}")
        is_quick = settings.is_quick and not _CLASHING_WITH_QUICK.search(" ".join(settings.flags_for("cuda")))
        if is_quick and self.toolkit.has_fast_compile:
            words.append("--Ofast-compile=max")
            ptxas = [flag for flag in ptxas if not _PTXAS_LEVEL.fullmatch(flag)]  # ptxas refuses the two together.
        words += nvcc_forward("-Xptxas", ptxas)
        return (*words, *settings.flags_for("cuda"), *last_includes)

    def _includes(
        self, roots: Sequence[str], system_roots: Sequence[str], host: Sequence[Option]
    ) -> tuple[list[str], list[str]]:
        """Returns the arguments for the manifest's folders, and those for the environment's."""
        first = {"-I": list(roots), "-isystem": list(system_roots)}
        last: dict[str, list[str]] = {"-I": [], "-isystem": []}
        for option in host:
            if option.name in first and option.value:
                (last if option.is_from_environment else first)[option.name].append(option.value)
        # All or none, since nvcc puts forwarded arguments first and would reorder a mixture.
        plain = all(map(are_plain, (*first.values(), *last.values(), self.toolkit.include_roots)))
        return nvcc_includes(*first.values(), plain=plain), nvcc_includes(*last.values(), plain=plain)

    def arch_flags(self, settings: Compile) -> Argv:
        return gencode(settings.code, settings.lto, settings.share_ptx and not settings.lto)

    def header_compiles(self, settings: Compile) -> Mapping[str, Compile]:
        return {}

    def header_flags(self, settings: Compile, header: str) -> Argv:
        return ("-include", nvcc_value(header))

    def editor_command(self, settings: Compile, shim_folder: str) -> tuple[Argv, Argv]:
        words = parsing_flags(GCC.read(settings.flags["host"]))
        for option in NVCC.read(settings.flags["cuda"]):
            if option.name in _EXTENDED_LAMBDA:
                words.append("-D__CUDACC_EXTENDED_LAMBDA__")
            elif option.value and option.name in _IN_CLANGS_WORDS:
                words.append(_IN_CLANGS_WORDS[option.name] + option.value)
        if settings.rdc:
            words.append("-fgpu-rdc")
        return ("clang++",), (*words, *self.toolkit.clang_flags(shim_folder))

    def link_flags(self, own: Mapping[str, Texts], inputs: Sequence[Texts], lto: bool, keeps_kernels: bool) -> Texts:
        flags = link_options.device_link_flags(own, inputs, lto)
        if keeps_kernels:
            flags = link_options.keeping_every_kernel(flags)
        return (*link_options.host_abi_flags(own["host"]), *flags)

    def flags_to_share_kernels(self) -> Argv:
        """CUDA 13 keeps kernels, and instances of kernel templates, inside their library."""
        if self.toolkit.major < 13:
            return ()
        return ("--device-entity-has-hidden-visibility=false", "--static-global-template-stub=false")

    def device_link(self, link: DeviceLink, spell: Callable[[str], str]) -> tuple[Rule, Argv]:
        words = list(gencode(link.code, False))
        if link.lto:
            words.append("-dlto")
        if link.form == "cubin":
            name, command = "cubin_link", self._command("-dlink", "-cubin")
        else:
            program = next((spell(path) for path, _ in self.lto_links if path.endswith("/bin/nvcc")), "")
            name, command = "device_link", self._command("-dlink", program=program)
            # Hidden, or a program's registration of an object would displace a shared library's.
            words += nvcc_forward("-Xcompiler", ["-fPIC", "-fvisibility=hidden"])
        if self.toolkit.is_cross:  # The link compiles a stub, and nvcc may have no headers for that processor.
            words += nvcc_includes((), self.toolkit.include_roots, plain=are_plain(self.toolkit.include_roots))
        # nvcc from NVIDIA's wheels would not find cudadevrt by itself.
        words += (f"-L{spell(folder)}" for folder in self.toolkit.library_folders)
        words += nvcc_forward("-Xptxas", (flag.value for flag in link.ptxas_flags))
        words += (flag.value for flag in link.flags)
        return Rule(name, "DLINK", command, Kind.NVCC_TOOL), tuple(words)

    def pack(self, cubins: Mapping[str, str], link_flags: Texts) -> tuple[Rule, Argv]:
        command = (f"{self.toolkit.programs}/fatbinary", "-64", Slot("out", prefix="--create="), FLAGS)
        images = tuple(f"--image3=kind=elf,sm={arch},file={path}" for arch, path in cubins.items())
        return Rule("fatbin", "FATBIN", command), (*link_options.fatbinary_flags(link_flags), *images)

    def support_links(self) -> Mapping[str, str]:
        return dict(self.lto_links)

    def support_files(self) -> Mapping[str, str]:
        programs = (path for path, _ in self.lto_links if path.endswith("/bin/nvcc"))
        return {f"{path}.profile": profile_for_lto(self.toolkit) for path in programs}
