"""The edges that compile sources: one per translation unit."""

from __future__ import annotations

from collections.abc import Iterator

from gencuda.graph.paths import Paths
from gencuda.graph.records import DEPFILE, FLAGS, INPUTS, OUTPUT, Argv, Command, Edge, Rule, Slot
from gencuda.manifest.records import Texts
from gencuda.resolve.records import Compile, Source, Target
from gencuda.steps import step
from gencuda.steps.depfile import NEEDS_MENDING
from gencuda.toolchain import spelling
from gencuda.toolchain.compilers import Tool
from gencuda.toolchain.launchers import Launcher
from gencuda.toolchain.toolchain import Toolchain

_TAIL = ("-c", INPUTS, "-o", OUTPUT)
_DEPFILE_FLAGS = ("-MD", "-MF", DEPFILE)  # Not -MMD, which drops headers found through -isystem.
_MEND: Command = (*step("mend"), "gcc", OUTPUT)


def nvcc_command(toolchain: Toolchain, nvcc: str, *arguments: str | Slot) -> Command:
    """The seed and the intermediates' fixed names make the output reproducible."""
    seed = [Slot("out", prefix="--frandom-seed=")] * toolchain.require_toolkit().has_random_seed
    extra = toolchain.nvcc_environment
    host = toolchain.compilers.cxx.path
    return (nvcc, *extra.prepend, "-ccbin", host, FLAGS, *seed, "--objdir-as-tempdir", *arguments, *extra.append)


def _rule(toolchain: Toolchain, language: str, form: str) -> Rule:
    compilers = toolchain.compilers
    name, tail = ("nvcc", _TAIL) if form == "object" else (f"nvcc_{form}", (f"-{form}", *_TAIL[1:]))
    if language == "ptx":
        tool = toolchain.require_toolkit().nvcc
        return Rule(f"ptx_{form}", "PTXAS", (nvcc_command(toolchain, tool.path, *tail),), tool.fingerprint)
    if language == "cuda":
        tool = toolchain.require_toolkit().nvcc
        mend: Command = (*step("mend"), "nvcc", OUTPUT)
        commands = (nvcc_command(toolchain, tool.path, *_DEPFILE_FLAGS, *tail), mend)
        return Rule(name, "NVCC", commands, tool.fingerprint, has_depfile=True)
    if language == "nasm":
        tool = compilers.nasm
        # A second run for the depfile, because some versions list no includes while they assemble.
        nasm = (tool.path, "-f", "macho64" if toolchain.spec.os == "darwin" else "elf64")
        commands = (
            (*nasm, FLAGS, INPUTS, "-o", OUTPUT),
            (*nasm, FLAGS, "-w-all", "-M", "-MF", DEPFILE, "-MQ", OUTPUT, INPUTS),
        )
        return _host_rule("nasm", tool, *commands)
    tool = compilers.cxx if language == "cxx" else compilers.c
    command: Command = (tool.path, FLAGS, *_DEPFILE_FLAGS, *_TAIL)
    if language == "asm" and compilers.assembles_with_gas:
        # Only the assembler knows what .include and .incbin read.
        listed = Slot("out", suffix=".as.d")
        commands = ((*command, "-Xassembler", "--MD", "-Xassembler", listed), (*_MEND, listed))
        return Rule("asm", "ASM", commands, tool.fingerprint, has_depfile=True)
    return _host_rule("cc" if language == "c" else language, tool, command)


def _host_rule(name: str, tool: Tool, *commands: Command) -> Rule:
    """Few depfiles need mending, and grep starts ten times as fast as Python."""
    test: Command = ("grep", "-Eqs", NEEDS_MENDING, DEPFILE)
    return Rule(name, name.upper(), (*commands, _MEND), tool.fingerprint, has_depfile=True, last_only_if=test)


def _values(texts: Texts) -> list[str]:
    return [text.value for text in texts]


class Compiles:
    def __init__(self, paths: Paths, launcher: Launcher | None) -> None:
        self._launcher = launcher
        self._paths = paths
        self._rules: dict[tuple[Toolchain, str, str], Rule] = {}

    def _rule(self, toolchain: Toolchain, source: Source) -> Rule:
        key = (toolchain, "ptx" if source.path.endswith(".ptx") else source.settings.language, source.settings.form)
        if key not in self._rules:
            self._rules[key] = self._dressed(_rule(*key), *key)
        return self._rules[key]

    def _dressed(self, rule: Rule, toolchain: Toolchain, language: str, form: str) -> Rule:
        if language not in ("cuda", "cxx", "c"):
            return rule
        command, launcher = rule.commands[0], self._launcher
        # Ninja removes the colours where its output is no terminal. A vendor's compiler may not know the flag.
        if not toolchain.spec.name:
            command += (*["-Xcompiler"] * (language == "cuda"), "-fdiagnostics-color=always")
        if (
            launcher
            and form == "object"
            and not (language == "cuda" and launcher.objection(toolchain.require_toolkit()))
        ):
            command = (*launcher.before(rule.fingerprint), *(word for word in command if word not in launcher.unwanted))
        return rule._replace(dressed=command)

    def edges(self, target: Target) -> Iterator[Edge]:
        paths = self._paths
        # Order only: the depfile says which generated headers a source really reads.
        generated = paths.files(target.generated_inputs)
        shared: dict[tuple[int, str], tuple[Rule, Argv]] = {}
        flags: dict[tuple[int, str], Argv] = {}
        for source in target.sources:
            path, built, settings, position, reads = source
            if (kind := (id(settings), path[path.rfind(".") :])) not in shared:
                if (key := (id(settings), _dialect(source))) not in flags:
                    flags[key] = self._flags(settings, key[1])
                shared[kind] = self._rule(target.toolchain, source), flags[key]
            rule, arguments = shared[kind]
            outputs, inputs = (paths.source(built, position),), (paths.source(path, position),)
            implicit = paths.files(reads) if reads else ()
            yield Edge(
                rule,
                outputs,
                inputs,
                arguments,
                implicit=implicit,
                order_only=generated,
                pool=settings.pool,
                position=position,
            )

    def _flags(self, settings: Compile, dialect: str) -> Argv:
        roots, system_roots = (
            [self._paths.include_root(root.value, root.position) for root in written]
            for written in (settings.include_roots, settings.system_include_roots)
        )
        defines = _values(settings.defines)
        undefines = [f"-U{name}" for name in _values(settings.undefines)]
        own = _values(settings.flags[settings.language])
        std = [f"-std={settings.std.value}"] if settings.std else []
        if settings.language == "cuda":
            return (
                *("-x", dialect) * bool(dialect),
                *(std if not any(flag.startswith(("-std", "--std")) for flag in own) else ()),
                *spelling.gencode(settings.code, lto=settings.lto),
                *["-rdc=true"] * settings.rdc,
                *spelling.nvcc_includes(roots, system_roots),
                *map(spelling.nvcc_define, defines),
                *undefines,
                *spelling.nvcc_forward("-Xcompiler", _values(settings.flags["host"])),
                *spelling.nvcc_forward("-Xptxas", _values(settings.flags["ptxas"])),
                *own,
            )
        macros = [*(f"-D{define}" for define in defines), *undefines]
        if settings.language == "nasm":
            return (*(f"-I{root}/" for root in (*roots, *system_roots)), *macros, *own)
        return (*("-x", dialect) * bool(dialect), *std, *spelling.include_arguments(roots, system_roots), *macros, *own)


def _dialect(source: Source) -> str:
    """What to pass as `-x`; nothing where the compiler would go by the extension anyway."""
    language, path = source.settings.language, source.path
    if language == "cuda":
        return "" if path.endswith((".cu", ".ptx")) else "cu"
    if language == "cxx":
        return "" if path.endswith((".cpp", ".cc", ".cxx")) else "c++"
    if language == "asm":
        return "assembler" if path.endswith(".s") else "assembler-with-cpp"
    return "c" if language == "c" else ""
