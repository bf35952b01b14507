"""Asks the tools what a command does, so that a misreading of CMake's commands cannot agree with itself.

nvcc says with `--dryrun` which tools it would run, and a host compiler says so with `-###`. What they print has every
list split, every file of options read, and every default and abbreviation spelled out.
"""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gencuda.errors import Text
from gencuda.importing.cmake.ninja_file import shell_words
from gencuda.importing.compiles import CompileReader, Setting
from gencuda.inputs.search_path import without_threading
from gencuda.toolchain.options import GCC, arguments_of
from gencuda.toolchain.toolchain import Toolchain

_SOURCE, _OBJECT = "gencuda-probe.cu", "gencuda-probe.o"
_ABOUT_A_FILE = re.compile(r"gencuda-probe|tmpxft_|/dev/null|/cc\w{6}\.|^-(dump|main-file-name|f\w+-compilation-dir)")
_ONLY_MESSAGES = re.compile(
    r"-W(?![lap],).*|-w|-pedantic.*|--?(diag_|display_error|no_warnings|promote_warn|disable-warn|suppress-).*|-quiet"
)
_AS_GCC_CALLS_THEM = {"c": "c", "cxx": "c++", "cuda": "c++", "asm": "assembler-with-cpp"}
_OF_EVERY_LINK = re.compile(r"-(plugin|[Llo]|s$|-(push|pop)-state|-(no-)?as-needed|-build-id).*")


class Effects(NamedTuple):
    settings: tuple[Setting, ...] = ()
    """What the host compiler's own passes are told."""
    facts: tuple[str, ...] = ()
    """What the other tools are told, an option at a time, and which programs they are."""
    host_command: tuple[str, ...] = ()
    complaint: str = ""
    """What a tool has against the command, if it refuses it."""


def _options(words: Sequence[str]) -> Iterator[str]:
    """Joins each option with the values that follow it, and leaves out those about this very run's files."""
    kept = (word for at, word in enumerate(words) if words[at - 1 : at] != ["-o"] and word != "-o")
    for option in re.split("\0(?=-)", "\0".join(kept)):
        name, *values = option.split("\0")
        if not _ABOUT_A_FILE.search(name) and not _ONLY_MESSAGES.fullmatch(name):
            own = [value for value in values if not _ABOUT_A_FILE.search(value)]
            yield from [" ".join((name, *own))] if own or not re.search(r"_name$|^-olto", name) else ()


class Witness:
    def __init__(self, toolchain: Toolchain, reader: CompileReader) -> None:
        self._machine, self._reader = toolchain.machine, reader
        self.of_compile = functools.cache(self._of_compile)
        self._says = functools.cache(self._ask)

    def _ask(self, folder: str, *command: str) -> tuple[list[list[str]], str]:
        """Returns the commands that a compiler says it would run, and its error message if it refuses."""
        answer = self._machine.run(command, folder=folder)
        lines = re.findall(r"(?m)^(?: |#\$ )(?!\w+=|rm |\(|--)(.*)", without_threading(answer.stderr))
        complaint = (
            ""
            if answer.ok and lines
            else [*re.findall(r".*(?:error:|fatal).*", answer.stderr), "it gives no answer"][0]
        )
        return list(map(shell_words, lines)), complaint

    def _of_compile(self, command: tuple[str, ...], language: str, folder: str) -> Effects:
        """`command` is without the source and the outputs."""
        if language == "cuda":
            return self._of_nvcc(command, folder)
        if language not in _AS_GCC_CALLS_THEM:
            return Effects(self._reader.read(command[1:], language, folder))
        return self._of_gcc(command, language, folder)

    def _of_gcc(self, command: Sequence[str], language: str, folder: str) -> Effects:
        options = (item for item in GCC.read(map(Text, command[1:])) if not item.names_an_output and item.name != "-E")
        host = (command[0], *arguments_of(options), "-fPIC", "-x", _AS_GCC_CALLS_THEM[language])
        commands, complaint = self._says(folder, *host, "-###", "-c", os.devnull, "-o", os.devnull)
        if complaint:
            return Effects(complaint=complaint)
        program, *words = commands[0]
        pairs = zip(["", *words], words, strict=False)
        told = tuple(
            word
            for pair in pairs
            for word in pair[1:]
            if not any(map(_ABOUT_A_FILE.search, pair[:1] * pair[0].startswith("-dump") + pair[1:]))
        )
        told = tuple(word for word in told if word not in ("-o", "-quiet"))
        facts = [f"the compiler {os.path.realpath(program)}"]
        # The assembler is also given the include roots, which are compared apart.
        facts += (f"as {option}" for later in commands[1:] for option in _options(later[1:]) if option[:2] != "-I")
        return Effects(self._reader.read(told, "cxx" if language == "cuda" else language, folder), tuple(facts), host)

    def _of_nvcc(self, command: Sequence[str], folder: str) -> Effects:
        files = (_SOURCE, "-o", _OBJECT) if "-dlink" not in command else (_OBJECT, "-o", f"linked-{_OBJECT}")
        commands, complaint = self._says(folder, *command, "--dryrun", *files)
        if complaint:
            return Effects(complaint=complaint)
        facts: list[str] = []
        passes: dict[str, Effects] = {}
        for program, *words in commands:
            tool, kept = os.path.basename(program), [word for word in words if not _ABOUT_A_FILE.search(word)]
            if "-E" not in words and "-c" not in words[:6] and "-D__CUDA_ARCH_LIST__" not in " ".join(words):
                facts += _of_device_tool(tool, words)
            elif "-dlink" not in command and (stage := "-E" if "-E" in words else "-c"):
                # Each arch's pass differs from the host's only in macros of nvcc's own.
                own = (word for word in kept if word != "-o" and not word.startswith("-D__CUDA_ARCH"))
                if stage not in passes or not any(word.startswith("-D__CUDA_ARCH__") for word in words):
                    passes[stage] = self._of_gcc((program, *own), "cuda", folder)
        first, second = passes.get("-E", Effects()), passes.get("-c", Effects())
        # The second pass gets preprocessed text, so only its flags and forced headers count.
        later = (f"{setting} for the host code" for setting in second.settings if setting.words[:1] == ("-include",))
        settings = (
            *first.settings,
            *(item for item in second.settings if item.kind == "host" and item.words[0] != "-include"),
        )
        kept_settings = (
            item for item in settings if item.kind != "host" or not _ONLY_MESSAGES.fullmatch(item.words[0])
        )
        return Effects(
            tuple(dict.fromkeys(kept_settings)),
            (*first.facts, *second.facts, *later, *facts),
            first.host_command,
            first.complaint or second.complaint,
        )

    def of_device_link(self, command: Sequence[str], folder: str) -> Effects:
        words = (
            word
            for word in command
            if (not word.endswith((".o", ".a", ".so")) and not word.startswith(("-l", "-L"))) or word == "-lineinfo"
        )
        return self._of_nvcc([word for word in words if word != "-o"], folder)

    def of_link(self, command: Sequence[str], folder: str) -> list[str]:
        """Returns what the compiler adds to a link for its own flags, such as start-up code."""
        options = (
            item for item in GCC.read(map(Text, command[1:])) if re.match(r"-(?![lLoDIU]|W|Xlinker|isystem)", item.name)
        )
        commands, complaint = self._says(folder, command[0], *arguments_of(options), "-###", os.devnull)
        words = [complaint] if complaint else commands[-1][1:]
        return [
            os.path.basename(word)
            for word in words
            if complaint
            or (word.endswith(".o") and "crtoffload" not in word)
            or (word[:1] == "-" and not _OF_EVERY_LINK.fullmatch(word))
        ]

    def final_state(self, effects: Effects, folder: str) -> list[str]:
        """Returns how gcc sets each of its switches in the end, which can depend on the order of flags."""
        asked = ("-Q", "--help=optimizers", "--help=target", "-fsyntax-only")
        answer = (
            self._machine.run([*effects.host_command, *asked], folder=folder).stdout if effects.host_command else ""
        )
        return [" ".join(line.split()) for line in answer.splitlines() if line.startswith("  -")]


def _of_device_tool(tool: str, words: list[str]) -> Iterator[str]:
    for kind, arch in re.findall(r"--image3=kind=(\w+),sm=(\w+)", " ".join(words)):
        yield f"arch {arch}" + {"elf": "", "ptx": "-virtual"}.get(kind, f"-{kind}")
    for option in _options(words):
        if tool == "cicc" and option.startswith("-arch "):
            yield f"code for {option[6:]}"
        # Where gencuda names a library's folder or keeps a kernel that nothing launches, no program can tell.
        elif not re.match(
            r"--?(arch|image|L|ignore-host-info|embedded-fatbin|orig_src|frandom-seed|shared|host-ccbin)", option
        ):
            yield f"{tool} {option}"
