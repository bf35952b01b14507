"""Spells commands for the host's compilers and linker, which all take gcc's arguments, and for NASM."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gencuda.engine.settings import Kind
from gencuda.toolchain.commands import FLAGS, INPUTS, OUTPUT, WRITE_DEPFILE, Argv, Command, Rule, Slot
from gencuda.toolchain.interface import Compile
from gencuda.toolchain.options import GCC, Option, arguments_of

COLOURS = "-fdiagnostics-color=always"
"""Ninja removes them where its output is no terminal."""

# clang calls many of gcc's other flags errors.
_PARSING_FLAGS = (
    *("-D", "-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "--sysroot", "-isysroot"),
    *("-std", "-O", "-m", "-pthread", "-fopenmp", "-fno-exceptions", "-fno-rtti", "-ffast-math"),
    *("-fsigned-char", "-funsigned-char", "-fshort-", "-fpack-struct", "-fchar8_t", "-fno-char8_t"),
)


def include_arguments(roots: Sequence[str], system_roots: Sequence[str]) -> list[str]:
    return [*(f"-I{root}" for root in roots), *(word for root in system_roots for word in ("-isystem", root))]


def macro_arguments(settings: Compile) -> list[str]:
    return [*(f"-D{text.value}" for text in settings.defines), *(f"-U{text.value}" for text in settings.undefines)]


def linker_options(*options: str) -> list[str]:
    """Options for the linker behind the compiler, which splits `-Wl` at commas."""
    if any("," in option for option in options):
        return [word for option in options for word in ("-Xlinker", option)]
    return [",".join(("-Wl", *options))]


def parsing_flags(options: Iterable[Option]) -> list[str]:
    return arguments_of(option for option in options if option.name.startswith(_PARSING_FLAGS))


@dataclass(frozen=True)
class HostCompiler:
    program: str
    has_colours: bool = False
    """A vendor's compiler may not know the flag."""
    uses_gas: bool = False

    def rule(self, settings: Compile, extension: str) -> Rule:
        name = "cc" if settings.language == "c" else settings.language
        command: Command = (self.program, FLAGS, *WRITE_DEPFILE, "-c", INPUTS, "-o", OUTPUT)
        if self.uses_gas:  # Only the assembler knows what .include and .incbin read.
            command += ("-Xassembler", "--MD", "-Xassembler", Slot("out", suffix=".as.d"))
        as_run = (*command, COLOURS) if self.has_colours else command
        if settings.form == "header":
            return Rule(f"{name}_header", "PCH", command, Kind.PRECOMPILE, as_run)
        return Rule(name, name.upper(), command, Kind.GCC, as_run)

    def flags(self, settings: Compile, extension: str, roots: Sequence[str], system_roots: Sequence[str]) -> Argv:
        words = []
        if settings.form == "header":
            words += ["-x", "c-header" if settings.language == "c" else "c++-header"]
        elif settings.language == "asm":
            words += ["-x", "assembler" if extension == ".s" else "assembler-with-cpp"]
        elif settings.language == "c" or extension not in (".cpp", ".cc", ".cxx"):
            words += ["-x", "c" if settings.language == "c" else "c++"]
        if settings.std:
            words.append(f"-std={settings.std.value}")
        words += include_arguments(roots, system_roots)
        own, toolkit = settings.flags_for(settings.language), include_arguments((), settings.toolkit_roots)
        if any(flag.startswith("-isystem") for flag in own):
            return (*words, *macro_arguments(settings), *own, *toolkit)
        return (*words, *toolkit, *macro_arguments(settings), *own)

    def arch_flags(self, settings: Compile) -> Argv:
        return ()

    def header_compiles(self, settings: Compile) -> Mapping[str, Compile]:
        """gcc and clang both look for this suffix."""
        return {".gch": replace(settings, form="header", first_header=None)}

    def header_flags(self, settings: Compile, header: str) -> Argv:
        return ("-include", header, *(["-Winvalid-pch"] if settings.header_wrapper else []))

    def editor_command(self, settings: Compile, shim_folder: str) -> tuple[Argv, Argv]:
        start = ("clang", "-xc") if settings.language == "c" else ("clang++", "-xc++")
        own = parsing_flags(GCC.read(settings.flags[settings.language]))
        return start, (*own, *include_arguments((), settings.toolkit_roots))


@dataclass(frozen=True)
class Nasm(HostCompiler):
    object_format: str = "elf64"

    def rule(self, settings: Compile, extension: str) -> Rule:
        command = (self.program, "-f", self.object_format, FLAGS, INPUTS, "-o", OUTPUT)
        return Rule("nasm", "NASM", command, Kind.NASM)

    def flags(self, settings: Compile, extension: str, roots: Sequence[str], system_roots: Sequence[str]) -> Argv:
        includes = (f"-I{root}/" for root in (*roots, *system_roots))
        return (*includes, *macro_arguments(settings), *settings.flags_for("nasm"))
