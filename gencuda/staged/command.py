"""Picks out of an nvcc command its source, its outputs and its threads. nvcc itself is asked what the rest means."""

import enum
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from gencuda.disk.files import read

_SHORT_NAMES = {
    "--output-file": "-o",
    "--dependency-output": "-MF",
    "--dependency-target-name": "-MT",
    "--threads": "-t",
    "--options-file": "-optf",
    "--generate-dependencies-with-compile": "-MD",
    "--generate-nonsystem-dependencies-with-compile": "-MMD",
    "--generate-dependency-targets": "-MP",
    "--jobserver": "-jobserver",
}
_OURS_WITH_A_VALUE = ("-o", "-MF", "-MT", "-t", "-optf")
_OURS_ALONE = ("-MD", "-MMD", "-MP", "-jobserver")
_COMPILING = ("-c", "--compile", "-dc", "--device-c", "-dw", "--device-w")
_WITH_A_MISLEADING_VALUE = (
    *("-include", "--pre-include", "-D", "--define-macro", "-I", "--include-path", "-isystem", "--system-include"),
    *("-Xcompiler", "--compiler-options", "-Xptxas", "--ptxas-options", "-Xnvlink", "--nvlink-options"),
    *("-Xlinker", "--linker-options", "-Xcudafe", "-Xcicc", "-Xfatbin", "--fatbin-options", "-Xarchive"),
)
"""The next word may look like a source, or like one of the options above."""
_SOURCE_ENDINGS = (".cu", ".cpp", ".cc", ".cxx", ".c++", ".C", ".c", ".cuh", ".hip")
_MOST_OPTIONS_FILES = 100
_OPTIONS_FILE_WORD = re.compile(r'(?:\\ |"[^"\\\n\0]*"|[^\s"\\\0])+', re.ASCII)
"""Only double quotes and escaped spaces are understood: nvcc gives other escapes a meaning that no argument has."""
_PLAIN_PATH = re.compile(r"(?![-@])[\w./+=@~ -]+")
"""nvcc's tools split some arguments at commas, and its generated files quote one another's names."""


class Reason(enum.Enum):
    """Why a command is left to plain nvcc. `gencuda cache stats` shows how often each was the reason."""

    NOT_NVCC = "the compiler is not nvcc"
    NO_OBJECT = "it compiles no object"
    NOT_ONE_SOURCE = "it does not have exactly one CUDA source"
    OPTIONS_FILE = "an options file is missing, or holds escapes"
    AWKWARD_PATH = "the source or object has an unusual path"
    UNKNOWN_FLAG = "gencuda does not know all that a flag does"
    REFUSED = "nvcc refuses the command"
    TOOLKIT = "the staged pipeline is not verified on this toolkit"
    PLAN = "nvcc's plan is not understood"
    SYSTEM = "the stages could not write or run"


class NotStagedError(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{reason.value}: {detail}" if detail else reason.value)
        self.reason = reason


class CompileCommand(NamedTuple):
    source: str
    output: str
    others: list[str]
    """nvcc, and the arguments that its plan depends on."""
    options: dict[str, str]
    """Those that gencuda carries out itself, by short name."""
    options_files: list[str]


def read_compile(command: Sequence[str]) -> CompileCommand:
    wanted = CompileCommand("", "", [command[0]], {}, [])
    sources = _sort_arguments(command[1:], wanted)
    if set(_COMPILING).isdisjoint(wanted.others):
        raise NotStagedError(Reason.NO_OBJECT)
    says_cuda = not {"cu", "-x=cu", "--x=cu"}.isdisjoint(wanted.others)
    if len(sources) != 1 or not (says_cuda or sources[0].endswith(".cu")) or not os.path.isfile(sources[0]):
        raise NotStagedError(Reason.NOT_ONE_SOURCE)
    output = wanted.options.get("-o", os.path.splitext(os.path.basename(sources[0]))[0] + ".o")
    if not _PLAIN_PATH.fullmatch(sources[0]) or not _PLAIN_PATH.fullmatch(output) or not _can_be_replaced(output):
        raise NotStagedError(Reason.AWKWARD_PATH)
    has_depfile = ("-MD" in wanted.options) + ("-MMD" in wanted.options)
    is_depfile_odd = has_depfile != 1 and not {"-MD", "-MF", "-MT", "-MP"}.isdisjoint(wanted.options)
    if is_depfile_odd or not wanted.options.get("-t", "1").isdecimal():
        raise NotStagedError(Reason.REFUSED)
    return wanted._replace(source=sources[0], output=output)


def _sort_arguments(arguments: Sequence[str], wanted: CompileCommand) -> list[str]:
    """Fills in the lists of `wanted`, and returns the sources."""
    sources, pending = [], list(reversed(arguments))
    while pending:
        word = pending.pop()
        name, equals, value = word.partition("=")
        name = _SHORT_NAMES.get(name, name)
        if word.startswith("-t") and word[2:].isdecimal():
            name, equals, value = "-t", "=", word[2:]
        if name in _OURS_WITH_A_VALUE and not equals:
            value = pending.pop() if pending else ""
        if name == "-optf":
            wanted.options_files.extend(value.split(","))
            if len(wanted.options_files) > _MOST_OPTIONS_FILES:
                raise NotStagedError(Reason.OPTIONS_FILE)
            pending += reversed([word for path in value.split(",") for word in _words_in(path)])
        elif name in _OURS_WITH_A_VALUE or (name in _OURS_ALONE and not equals):
            if wanted.options.setdefault(name, value) != value or (name in _OURS_WITH_A_VALUE and not value):
                raise NotStagedError(Reason.REFUSED)
        elif word in _WITH_A_MISLEADING_VALUE and pending:
            wanted.others.extend((word, pending.pop()))
        elif word.endswith(_SOURCE_ENDINGS) and not word.startswith("-"):
            sources.append(word)
        else:
            wanted.others.append(word)
    return sources


def _words_in(options_file: str) -> list[str]:
    try:
        text = os.fsdecode(read(options_file))
    except OSError:
        raise NotStagedError(Reason.OPTIONS_FILE) from None
    if _OPTIONS_FILE_WORD.sub("", text).strip():
        raise NotStagedError(Reason.OPTIONS_FILE)
    return [re.sub(r'[\\"]', "", found) for found in _OPTIONS_FILE_WORD.findall(text)]


def _can_be_replaced(path: str) -> bool:
    is_special = os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path))
    return not is_special and os.access(os.path.dirname(path) or ".", os.W_OK)
