"""Asks a compiler in which folders, and in which order, a command searches for headers."""

import os

from gencuda.steps.questions import ask

_DROPPED_WITH_VALUE = {
    "-D",
    "-U",
    "-MF",
    "-o",
    "-include",
    "-gencode",
    "-Xassembler",
    "-c",
    "-ptx",
    "-cubin",
    "-fatbin",
}
_DROPPED_PREFIXES = ("-D", "-U", "--frandom-seed", "-frandom-seed")
_MARKS = ('#include "..." search starts here:', "#include <...> search starts here:", "End of search list.")
_STAND_IN = "gencuda-source.cu"


class SearchPath:
    def __init__(
        self, quoted: list[str], bracketed: list[str], unplaced: list[str], programs: list[str], description: str = ""
    ) -> None:
        self.description = description
        """The compiler's version, and the arguments that its driver and any wrapper add. Empty if it did not say."""
        self.quoted = quoted + bracketed
        self.bracketed = bracketed
        self.unplaced = unplaced
        """Folders that were missing or the same as another. That may change, and gcc does not say where they stand."""
        self.programs = programs
        """The compiler proper, which the command starts."""


def _without_files(command: list[str]) -> list[str]:
    """Less all that cannot move a folder, so that many commands share one answer."""
    kept: list[str] = []
    words = iter(command)
    for word in words:
        if word in _DROPPED_WITH_VALUE:
            next(words, "")
        elif word in ("-Xcompiler", "-Xptxas", "-Xclang", "-Xpreprocessor", "-Xcudafe", "-Xcicc"):
            kept += (word, next(words, ""))
        elif word not in ("-MD", "--objdir-as-tempdir") and not word.startswith(_DROPPED_PREFIXES):
            kept.append(word)
    return kept


def listed_folders(command: list[str]) -> SearchPath:
    """For a tool that cannot be asked."""
    return SearchPath([], [word[2:].rstrip("/") for word in command if word.startswith("-I") and word[2:]], [], [])


def gcc_search_path(state: str, fingerprint: str, command: list[str]) -> SearchPath:
    language = [] if "-x" in command else ["-x", "c++"]
    lines = ask(state, fingerprint, [*_without_files(command), *language, "-E", "-v", os.devnull]).split("\n")
    if not all(mark in lines for mark in _MARKS):
        return listed_folders(command)
    first, second, end = map(lines.index, _MARKS)
    quoted, bracketed = ([line[1:] for line in part] for part in (lines[first + 1 : second], lines[second + 1 : end]))
    ignored = dict.fromkeys(line.partition('"')[2][:-1] for line in lines if line.startswith("ignoring "))
    started = [line for line in lines[:first] if line.startswith(" ") and " -E " in line]
    programs = [line.split()[0].strip('"') for line in started]
    description = "\n".join([*(line for line in lines[:first] if " version " in line), *started])
    unplaced = [folder for folder in ignored if folder not in bracketed]
    return SearchPath(quoted, bracketed, unplaced, programs, description)


def assembler_of(state: str, fingerprint: str, compiler: str) -> str:
    """Its path, or nothing."""
    name = ask(state, fingerprint, [compiler, "-print-prog-name=as"]).strip()
    paths = (os.path.join(folder, name) for folder in os.environ.get("PATH", "").split(os.pathsep))
    return next(filter(os.path.isfile, paths), "")


def without_threading(dry_run: str) -> str:
    """Returns nvcc's plan as it is without `--threads`, which sends each tool's messages through temporary files."""
    import re

    collected = re.sub(r" > [^>\n]*tmpxft_[^>\n]*_stdout 2>[^>\n]*_stderr$", "", dry_run, flags=re.MULTILINE)
    return re.sub(r"^#\$ rm .*_std(out|err)\n", "", collected, flags=re.MULTILINE)


def nvcc_search_path(state: str, fingerprint: str, command: list[str]) -> SearchPath:
    """That of the host compiler, as nvcc runs it."""
    answer = ask(state, fingerprint, [*_without_files(command), "--dryrun", "-E", _STAND_IN])
    lines = without_threading(answer).split("\n")
    if not (line := next((line[3:] for line in lines if line[:3] == "#$ " and _STAND_IN in line), "")):
        return listed_folders(command)
    # The shell splits the line, as it does for nvcc.
    words = ask(state, fingerprint, ["/bin/sh", "-c", f"printf '%s\\n' {line}"]).splitlines()
    return gcc_search_path(state, fingerprint, [word for word in words if word != _STAND_IN])
