"""Asks a compiler in which folders, and in which order, a command searches for headers."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from gencuda.inputs.compilers import Compilers, is_compiler_cache

_DROPPED_WITH_VALUE = ("-D", "-U", "-MF", "-o", "-gencode", "-Xassembler", "-c", "-ptx", "-cubin", "-fatbin")
_DROPPED_PREFIXES = ("-D", "-U", "--frandom-seed", "-frandom-seed", "-MD", "--objdir-as-tempdir")
_FORWARDING = ("-Xcompiler", "-Xptxas", "-Xclang", "-Xpreprocessor", "-Xcudafe", "-Xcicc")
_MARKS = ('#include "..." search starts here:', "#include <...> search starts here:", "End of search list.")
_STAND_IN = "gencuda-source.cu"


class SearchPath(NamedTuple):
    quoted: list[str]
    """The folders for a name in quotes, after that of the file itself."""
    bracketed: list[str]
    unplaced: list[str]
    """Folders that were missing or the same as another. That may change, and gcc does not say where they stand."""
    forced: list[str]
    """The headers that are included before the source."""


def _forced(command: Sequence[str]) -> list[str]:
    return [command[at + 1] for at, word in enumerate(command[:-1]) if word in ("-include", "-imacros")]


def _without_files(command: Sequence[str], *also: str) -> list[str]:
    """Leaves out all that cannot move a folder, so that many commands share one answer."""
    kept, words = list[str](), iter(command)
    for word in words:
        if word in _DROPPED_WITH_VALUE or word in also:
            next(words, "")
        elif word in _FORWARDING:
            kept += (word, next(words, ""))
        elif not word.startswith(_DROPPED_PREFIXES) and (kept or not is_compiler_cache(word)):
            kept.append(word)
    return kept


def listed_folders(command: Sequence[str]) -> SearchPath:
    """Reads the folders off the command, for a tool that cannot be asked."""
    folders = [word[2:].rstrip("/") for word in command if word.startswith("-I") and word[2:]]
    return SearchPath(folders, folders, [], _forced(command))


def gcc_search_path(compilers: Compilers, command: Sequence[str]) -> SearchPath:
    language = [] if "-x" in command else ["-x", "c++"]
    lines = compilers.ask(*_without_files(command, "-include", "-imacros"), *language, "-E", "-v", os.devnull).split(
        "\n"
    )
    if not all(mark in lines for mark in _MARKS):
        return listed_folders(command)
    first, second, end = map(lines.index, _MARKS)
    quoted, bracketed = ([line[1:] for line in part] for part in (lines[first + 1 : second], lines[second + 1 : end]))
    ignored = dict.fromkeys(line.partition('"')[2][:-1] for line in lines if line.startswith("ignoring "))
    unplaced = [folder for folder in ignored if folder not in bracketed]
    return SearchPath(quoted + bracketed, bracketed, unplaced, _forced(command))


def without_threading(dry_run: str) -> str:
    """Returns nvcc's plan as it is without `--threads`, which sends each tool's messages through temporary files."""
    collected = re.sub(r" > [^>\n]*tmpxft_[^>\n]*_stdout 2>[^>\n]*_stderr$", "", dry_run, flags=re.MULTILINE)
    return re.sub(r"^#\$ rm .*_std(out|err)\n", "", collected, flags=re.MULTILINE)


def nvcc_search_path(compilers: Compilers, command: Sequence[str]) -> SearchPath:
    """Returns the search path of the host compiler, as nvcc runs it."""
    lines = without_threading(compilers.ask(*_without_files(command), "--dryrun", "-E", _STAND_IN)).split("\n")
    if not (line := next((line[3:] for line in lines if line[:3] == "#$ " and _STAND_IN in line), "")):
        return listed_folders(command)
    return gcc_search_path(compilers, [word for word in shlex.split(line) if word != _STAND_IN])
