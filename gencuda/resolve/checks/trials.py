"""Runs the compiler for one check, and notes the files that could change the outcome."""

import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from gencuda.toolchain.machine import Machine

_MOST_LINES_SHOWN = 12
_NAMED_HEADER = re.compile(r'(?:#\s*include|__has_include)\s*\(?\s*[<"]([^>"\n]+)[>"]')
_ASKED_FOR = re.compile(r'has_include(?:_next)?\s*\(\s*[<"]([^>"\n]+)[>"]', re.IGNORECASE)
_MISSING_HEADER = re.compile(r"fatal error: '?(.+?)(?:: No such file or directory|' file not found)")


class Trial(NamedTuple):
    """Its commands run in a folder of their own, where the source has `file_name`."""

    file_name: str
    source: str
    commands: list[list[str]]
    listing_commands: list[list[str]]
    """The same, with the options that make the tools list what they read and where they look."""
    tools: list[str]
    identities: list[str]
    """What the host compilers say that they run."""
    library_files: list[str]
    """Where the linker would find the libraries."""


def run_trial(machine: Machine, trial: Trial, scratch: str) -> tuple[str, set[str], set[str]]:
    """Returns the complaint, empty if the check holds, and the files and folders that it rests on. Safe in a thread."""
    folder = tempfile.mkdtemp(dir=scratch)
    Path(folder, trial.file_name).write_text(trial.source, "utf-8")
    holds, told = _run(machine, trial.listing_commands, folder)
    complaint = ""
    if not holds:
        holds, said = _run(machine, trial.commands, folder)
        lines = re.sub(r"/\S*/cc\w{6}\.o", "check.o", said).strip().splitlines()[:_MOST_LINES_SHOWN]
        complaint = "" if holds else "\n".join(lines) or "the compiler failed, and said nothing"

    lists = re.findall(r"search starts here:\n((?: .*\n)*)", told)
    searched = {line[1:] for part in lists for line in part.splitlines()}
    searched.update(re.findall(r'^ignoring nonexistent directory "(.*)"', told, re.MULTILINE))
    searched = {os.path.normpath(path) for path in searched if os.path.isabs(path)}
    # A header comes after a dot for each level of inclusion, and what the linker read comes bare.
    read = {
        os.path.normpath(path) for path in re.findall(r"^(?:\.+ )?(/.*)$", told, re.MULTILINE) if os.path.isfile(path)
    }
    names = {*_NAMED_HEADER.findall(trial.source), *_MISSING_HEADER.findall(told)}
    for header in re.findall(r"^\.+ (/.*)$", told, re.MULTILINE):
        asked = _ASKED_FOR.findall(Path(header).read_text(errors="replace"))
        names.update(asked, (os.path.join(os.path.dirname(header), name) for name in asked))
    looked_for = {os.path.normpath(os.path.join(root, name)) for root in searched for name in names}
    return complaint, {*read, *looked_for, *trial.library_files, *trial.tools}, searched


def _run(machine: Machine, commands: list[list[str]], folder: str) -> tuple[bool, str]:
    printed = ""
    for command in commands:
        answer = machine.run(command, folder=folder)
        printed += answer.stdout + answer.stderr
        if not answer.ok or re.search(r"unrecognized command.line option", answer.stderr):
            return False, printed
    return True, printed
