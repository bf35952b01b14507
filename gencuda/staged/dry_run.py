"""Splits what `nvcc --dryrun` prints into variables and commands."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gencuda.inputs.search_path import without_threading
from gencuda.staged.command import NotStagedError, Reason
from gencuda.staged.verified import VERIFIED, Verified

_SHELL_PIECE = re.compile(r"""(\s+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([\w./=,:+@%^-]+)""")
_IN_DOUBLE_QUOTES = re.compile(r'\\([$`"\\])|\$(\w+)|([$`])')
_RELEASE = re.compile(r"-D__CUDACC_VER_MAJOR__=(\d+) -D__CUDACC_VER_MINOR__=(\d+)")


class DryRun(NamedTuple):
    variables: dict[str, str]
    commands: list[list[str]]
    warnings: str
    """What nvcc itself says of the command."""
    verified: Verified


def read_dry_run(text: str) -> DryRun:
    if not (release := _RELEASE.search(text)):
        raise NotStagedError(Reason.REFUSED)
    if (version := ".".join(release.groups())) not in VERIFIED:
        raise NotStagedError(Reason.TOOLKIT, f"CUDA {version}")
    variables, commands, warnings = dict[str, str](), [], ""
    for line in filter(str.strip, without_threading(text).split("\n")):
        if variable := re.fullmatch(r"#\$ (\w+)=(.*)", line):
            variables[variable[1]] = variable[2]
        elif re.match(r"nvcc warning *:", line):
            warnings += f"{line}\n"
        elif not line.startswith("#$ "):
            raise not_understood(line)
        elif not line.startswith("#$ rm "):
            commands.append(_shell_words(line[3:], variables))
    return DryRun(variables, commands, warnings, VERIFIED[version])


def not_understood(what: str) -> NotStagedError:
    return NotStagedError(Reason.PLAN, what.strip()[:100])


def _shell_words(line: str, variables: Mapping[str, str]) -> list[str]:
    """Splits a line as `sh` would, and refuses all that is more than words."""

    def unquote(found: re.Match[str]) -> str:
        if found[3] or (found[2] and found[2] not in variables):
            raise not_understood(line)
        return found[1] or variables[found[2]]

    words: list[str] = []
    position, in_word = 0, False
    while position < len(line):
        if not (found := _SHELL_PIECE.match(line, position)):
            raise not_understood(line)
        position = found.end()
        if not found[1]:
            piece = found[found.lastindex or 0]
            if not in_word:
                words.append("")
            words[-1] += _IN_DOUBLE_QUOTES.sub(unquote, piece) if found.lastindex == 3 else piece
        in_word = not found[1]
    return words
