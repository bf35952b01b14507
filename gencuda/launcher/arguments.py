"""Picks out of an nvcc command its source, its outputs and its threads. nvcc itself is asked what the rest means."""

import os

from gencuda.disk.files import read
from gencuda.launcher import reasons
from gencuda.launcher.reasons import PassOnError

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
_DOING_MORE = ("-v", "--verbose", "-odir", "--output-directory", "-clean", "--clean-targets", "-MQ", "-MG")
_WITH_A_MISLEADING_VALUE = (
    *("-include", "--pre-include", "-D", "--define-macro", "-I", "--include-path", "-isystem", "--system-include"),
    *("-Xcompiler", "--compiler-options", "-Xptxas", "--ptxas-options", "-Xnvlink", "--nvlink-options"),
    *("-Xlinker", "--linker-options", "-Xcudafe", "-Xcicc", "-Xfatbin", "--fatbin-options", "-Xarchive"),
)
"""The next word may look like a source, or like one of the options above."""
_SOURCE_ENDINGS = (".cu", ".cpp", ".cc", ".cxx", ".c++", ".C", ".c", ".cuh", ".hip")
_MOST_OPTIONS_FILES = 100


class CompileCommand:
    nvcc: str
    source: str
    output: str
    others: list[str]
    """The arguments that nvcc's plan depends on."""
    options: dict[str, str]
    """The launcher's own share, by short name."""


def read_compile(command: list[str]) -> CompileCommand:
    if not os.path.basename(command[0]).startswith("nvcc"):
        raise PassOnError(reasons.NOT_NVCC)
    wanted = CompileCommand()
    wanted.nvcc, wanted.others, wanted.options = command[0], [], {}
    sources = _sort_arguments(command[1:], wanted)
    if set(_COMPILING).isdisjoint(wanted.others):
        raise PassOnError(reasons.NO_OBJECT)
    says_cuda = "cu" in wanted.others or not {"-x=cu", "--x=cu"}.isdisjoint(wanted.others)
    if len(sources) != 1 or not (says_cuda or sources[0].endswith(".cu")) or not os.path.isfile(sources[0]):
        raise PassOnError(reasons.NOT_ONE_SOURCE)
    wanted.source = sources[0]
    wanted.output = wanted.options.get("-o", os.path.splitext(os.path.basename(wanted.source))[0] + ".o")
    if not _is_plain(wanted.source) or not _is_plain(wanted.output) or not _can_be_replaced(wanted.output):
        raise PassOnError(reasons.AWKWARD_PATH)
    has_depfile = ("-MD" in wanted.options) + ("-MMD" in wanted.options)
    is_depfile_odd = has_depfile != 1 and not {"-MD", "-MF", "-MT", "-MP"}.isdisjoint(wanted.options)
    if is_depfile_odd or not wanted.options.get("-t", "1").isdecimal():
        raise PassOnError(reasons.REFUSED)
    return wanted


def _sort_arguments(arguments: list[str], wanted: CompileCommand) -> list[str]:
    """Returns the sources."""
    sources, pending, files_read = [], arguments[::-1], 0
    while pending:
        word = pending.pop()
        name, equals, value = word.partition("=")
        name = _SHORT_NAMES.get(name, name)
        if word.startswith("-t") and word[2:].isdecimal():
            name, equals, value = "-t", "=", word[2:]
        if name in _OURS_WITH_A_VALUE and not equals:
            value = pending.pop() if pending else ""
        if name in _DOING_MORE:
            raise PassOnError(reasons.OTHER_FILES)
        if name == "-optf":
            if (files_read := files_read + 1) > _MOST_OPTIONS_FILES:
                raise PassOnError(reasons.OPTIONS_FILE)
            pending += reversed([word for path in value.split(",") for word in _words_in(path)])
        elif name in _OURS_WITH_A_VALUE or (name in _OURS_ALONE and not equals):
            if wanted.options.setdefault(name, value) != value or (name in _OURS_WITH_A_VALUE and not value):
                raise PassOnError(reasons.REFUSED)
        elif word in _WITH_A_MISLEADING_VALUE and pending:
            wanted.others += (word, pending.pop())
        elif word.endswith(_SOURCE_ENDINGS) and not word.startswith("-"):
            sources.append(word)
        else:
            wanted.others.append(word)
    return sources


def _words_in(options_file: str) -> list[str]:
    """Only double quotes and escaped spaces are understood: nvcc gives other escapes a meaning that no argument has."""
    import re

    try:
        text = os.fsdecode(read(options_file))
    except OSError:
        raise PassOnError(reasons.OPTIONS_FILE) from None
    word = re.compile(r'(?:\\ |"[^"\\\n\0]*"|[^\s"\\\0])+', re.ASCII)
    if word.sub("", text).strip():
        raise PassOnError(reasons.OPTIONS_FILE)
    return [re.sub(r'[\\"]', "", found) for found in word.findall(text)]


def _is_plain(path: str) -> bool:
    """nvcc's tools split some arguments at commas, and its generated files quote one another's names."""
    return path[:1] not in "-@" and all(character.isalnum() or character in "_./+=@~ -" for character in path)


def _can_be_replaced(path: str) -> bool:
    is_special = os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path))
    return not is_special and os.access(os.path.dirname(path) or ".", os.W_OK)
