"""Reads the build.ninja that CMake wrote."""

import itertools
import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gencuda.disk.files import read
from gencuda.errors import ToolError
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.toolchain.ninja_program import find_ninja

_STATEMENT = re.compile(r"^build ((?:\$.|[^:\n])*): (\S+)(.*)\n((?:  .*\n)*)", re.MULTILINE)


class Step(NamedTuple):
    """Paths are absolute."""

    rule: str
    outputs: list[str]
    inputs: list[str]
    """With the implicit ones."""
    waits_for: list[str]
    variables: dict[str, str]
    command: str

    def with_texts(self, change: Callable[[str], str]) -> "Step":
        outputs, inputs, later = (list(map(change, paths)) for paths in (self.outputs, self.inputs, self.waits_for))
        variables = {name: change(value) for name, value in self.variables.items()}
        return Step(self.rule, outputs, inputs, later, variables, change(self.command))


class Steps:
    def __init__(self, build: str, convert: Callable[[Step], Step]) -> None:
        self._build = build
        listed = subprocess.run([find_ninja(), "-t", "compdb", "-x"], cwd=build, capture_output=True, check=False)
        if listed.returncode:
            raise ToolError(f"Ninja cannot read the build that CMake wrote:\n{os.fsdecode(listed.stderr)}".rstrip())
        commands = {self._path(entry["output"]): entry["command"] for entry in json.loads(os.fsdecode(listed.stdout))}
        self.all: list[Step] = []
        for made, rule, needed, lines in _STATEMENT.findall(os.fsdecode(read(f"{build}/build.ninja"))):
            outputs, (inputs, _, later) = self._paths(made), needed.partition("||")
            pairs = (line.strip().partition(" = ") for line in lines.splitlines())
            variables = {name: _unescaped(value) for name, _, value in pairs}
            command = variables.get("COMMAND") or commands.get(outputs[0], "")
            self.all.append(convert(Step(rule, outputs, self._paths(inputs), self._paths(later), variables, command)))
        self.maker = {output: step for step in self.all for output in step.outputs}

    def _path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._build, name))

    def _paths(self, text: str) -> list[str]:
        words = re.findall(r"(?:\$.|[^ ])+", text.replace("${cmake_ninja_workdir}", ""))
        return list(dict.fromkeys(self._path(_unescaped(word)) for word in words if word != "|"))

    def needed_by(self, goals: Iterable[str]) -> set[str]:
        def made_with(path: str) -> list[str]:
            step = self.maker.get(path)
            return [*step.outputs, *step.inputs, *step.waits_for] if step else []

        return set(dependencies_first(goals, made_with))


def _unescaped(text: str) -> str:
    return re.sub(r"\$([$ :])", r"\1", text)


def shell_words(text: str) -> list[str]:
    """CMake escapes a dollar or a backquote inside double quotes, which shlex leaves as it is."""
    try:
        return [re.sub(r"\\([$`])", r"\1", word) for word in shlex.split(text)]
    except ValueError:
        return text.split()


def simple_commands(line: str) -> list[list[str]]:
    """Those that `&&` joins, without the ones that do nothing."""
    runs = itertools.groupby(shell_words(line), lambda word: word == "&&")
    return [words for is_separator, (*words,) in runs if not is_separator and words != [":"]]
