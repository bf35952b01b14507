"""A stored plan's commands, filled in for one source."""

import marshal
import os

from gencuda.disk.files import digest, read
from gencuda.staged.stages.tools import ToolFailedError, print_once
from gencuda.steps.processes import Ended, run_tool
from gencuda.steps.this_build import ThisBuild

SOURCE, REAL_SOURCE, OBJECT, NAME, FOLDER, TEXT = (f"\0{number}\0" for number in range(6))
"""Placeholders in a plan's commands. NAME is the object's bare name, and TEXT a file of preprocessed text."""

HOST = "host"
HOST_TEXT, CUDAFE, FATBINARY, HOST_OBJECT = (f"{HOST}.{kind}" for kind in ("text", "cudafe", "fatbinary", "object"))
FOLDER_SUFFIX = ".stages"
"""After an object's path, names the folder of its stages."""
SKIPPED_SUFFIX = ".skipped"
"""After an edge's output, names a file whose presence says that an earlier edge has left this one nothing to do."""
RESTORED_PREFIX = "restored-"
"""Before a plan's name, names a file whose presence says that the first edge took the object from the cache."""

MODULE_ID, FATBIN, FATBIN_CODE, HOST_STUB = "module_id", "fatbin", "fatbin.c", "host.stub.c"


class Commands:
    """A command is named `ARCH.KIND`, where the arch may be `host`. `staged/plan.py` says what a plan's fields mean."""

    def __init__(self, plan_path: str, source: str, output: str, build: ThisBuild) -> None:
        plan = marshal.loads(read(plan_path))
        self.lower_in_family: dict[str, list[str]] = plan["arches"]
        self.assembled_from: dict[str, str] = plan["assembled_from"]
        self.fingerprinted_as: dict[str, str] = plan["fingerprinted_as"]
        self.stub_arch: str = plan["stub_arch"]
        self.splits_ptxas: bool = plan["splits_ptxas"]
        self.keeps_positions: bool = plan["keeps_positions"]
        self.programs: list[str] = plan["programs"]
        self.salt: str = plan["salt"]
        self.is_launched: bool = plan.get("is_launched", False)
        """Another build tool runs this compile. It wants a depfile, and the folder does not outlast the compile."""
        self.source = source
        self.output = output
        self.folder = output + FOLDER_SUFFIX
        self.restored_marker = self.path(RESTORED_PREFIX + os.path.basename(plan_path))
        self.work = os.getcwd()
        self.build = build
        self._environment: dict[str, str] = plan["environment"]
        self._commands: dict[str, list[str]] = plan["commands"]
        self._names = {SOURCE: source, FOLDER: self.folder, OBJECT: output, NAME: os.path.basename(output)}

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def words(self, command: str) -> list[str]:
        """Empty if the plan lacks it. TEXT and REAL_SOURCE stay, so that the words are the same in every checkout."""
        words = self._commands.get(command, [])
        for placeholder, name in self._names.items():
            words = [word.replace(placeholder, name) for word in words]
        return words

    def all_words(self) -> list[str]:
        """With every placeholder."""
        return [word for words in self._commands.values() for word in words]

    def plain(self) -> list[str]:
        """The nvcc command that the stages stand for."""
        return self.words("nvcc")

    def preprocessor(self, command: str) -> list[str]:
        """Without its source and output."""
        return [word for word in self.words(command)[:-2] if word != self.source]

    def values(self, command: str, *options: str) -> list[str]:
        words = self.words(command)
        return [words[index + 1] for option in options for index, word in enumerate(words) if word == option]

    def key(self, command: str, *inputs: str) -> str:
        """For this build folder alone."""
        return digest(self.salt, self.work, *self.words(command), *inputs)

    def attempt(self, name: str, words: list[str], text: str = "", folder: str = ".") -> Ended:
        """Prints nothing."""
        argv = [os.path.realpath(self.source) if word == REAL_SOURCE else word.replace(TEXT, text) for word in words]
        return run_tool(self.build, self.path(name), argv, {**os.environ, **self._environment}, folder)

    def run(self, command: str, *extra: str, text: str = "") -> Ended:
        words = self.words(command)
        return self.reported(self.attempt(command, [*words, *extra], text), words[0])

    def reported(self, ended: Ended, program: str) -> Ended:
        was_new = self.show(ended.printed)
        if ended.status:
            repeated = " as it did for another arch" if ended.printed else ""
            raise ToolFailedError("" if was_new else f"{os.path.basename(program)} failed{repeated}")
        return ended

    def show(self, printed: bytes) -> bool:
        return print_once(printed, self.build, self.folder)
