"""Asks a compiler what it would really run. It may be a wrapper, which its own variables and files can steer."""

import contextlib
import itertools
import os
import re
import shlex
import shutil
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gencuda.actions.action import Action
from gencuda.actions.traces import digest
from gencuda.execute.processes import Processes, ToolFailedError, gave_no_answer

_NVCC_VARIABLE = re.compile(r"^#\$ (\w+)=(.*)", re.MULTILINE)
_COMMAND = re.compile(r'^(?: |#\$ )(?!\w+=|rm |\()((?:"[^"]*"|\S)+).*', re.MULTILINE)
"""A line of gcc's or clang's `-###`, or of nvcc's `--dryrun`. The group is its program."""
_TEMPORARY_FILE = re.compile(r'/[^"=\n]*?/(?:cc\w{6}\.\w+|null-\w{6}\.\w+|tmpxft_[\w.-]+)(?=["\s\\]|$)')


class Identity(NamedTuple):
    question: str
    digest: str
    """Of the commands that the compiler would run, and where their programs are."""
    programs: tuple[str, ...]
    started: tuple[str, ...]
    """The programs that it starts, in order. It is empty if the compiler did not say."""


def is_compiler_cache(program: str) -> bool:
    return os.path.basename(program) in ("ccache", "sccache")


def driver_of(command: Sequence[str]) -> list[str]:
    """Returns the compiler and any launcher before it, except a cache, which changes nothing that is run."""
    driver = itertools.takewhile(lambda word: not word.startswith("-"), command)
    return [word for word in driver if not is_compiler_cache(word)]


def tool_folders(command: Sequence[str]) -> list[str]:
    """Returns the arguments that tell gcc where to find its assembler and its linker."""
    return [word for at, word in enumerate(command) if word.startswith("-B") or command[at - 1] == "-B"]


def question_for_nvcc(command: Sequence[str]) -> str:
    host: Sequence[str] = ()
    for at, word in enumerate(command):
        if word.partition("=")[0] in ("-ccbin", "--compiler-bindir"):
            host = command[at : at + (1 if "=" in word else 2)]
    phase = ("-dlink", "probe.o") if "-dlink" in command else ("-c", "probe.cu")
    return shlex.join((*driver_of(command), *host, "--dryrun", "--objdir-as-tempdir", *phase))


class Compilers:
    """Keeps each answer for the rest of the build."""

    def __init__(self, processes: Processes, variables: Mapping[str, str | None]) -> None:
        self._processes = processes
        self._variables = {**variables, "LC_ALL": "C", "CCACHE_DISABLE": "1"}
        self._answers: dict[tuple[str, ...], str] = {}
        self._identities: dict[str, Identity] = {}
        self._asking: defaultdict[tuple[str, ...], threading.Lock] = defaultdict(threading.Lock)

    def ask(self, *command: str) -> str:
        """Returns what the command prints."""
        with self._asking[command]:
            if command not in self._answers:
                result = self._processes.run(Action(command, self._variables))
                if gave_no_answer(result):
                    raise ToolFailedError(f"gencuda: error: {command[0]} was killed before it could answer")
                self._answers[command] = os.fsdecode(result.printed)
        return self._answers[command]

    def identify(self, question: str) -> Identity:
        """The question is a command in the shell's quoting. One without arguments is not run."""
        if question not in self._identities:
            command = shlex.split(question)
            if not (program := self._find(command[0])):  # This is not kept, since the build may yet make the program.
                return Identity(question, digest(""), (), ())
            answer = self.ask(*command) if command[1:] else ""
            nvccs = dict(_NVCC_VARIABLE.findall(answer))
            lines = list(_COMMAND.finditer(answer))
            names = (line[1].replace('"', "").replace("$CICC_PATH", nvccs.get("CICC_PATH", "")) for line in lines)
            started = tuple(filter(None, (self._find(name, nvccs.get("PATH")) for name in names)))
            unasked = [f"{nvccs['_HERE_']}/{name}" for name in ("nvcc", "nvcc.profile") if "_HERE_" in nvccs]
            unasked.append(f"{nvccs.get('NVVMIR_LIBRARY_DIR')}/libdevice.10.bc")
            driver = (program, *driver_of(command)[1:])
            programs = tuple(filter(os.path.isfile, dict.fromkeys((*driver, *started, *unasked))))
            text = _TEMPORARY_FILE.sub("", "\n".join(line[0] for line in lines))
            text = re.sub(rf'(-dir=){re.escape(os.getcwd())}(?=")', r"\1", text)  # clang names the folder it runs in.
            self._identities[question] = Identity(question, digest(text, *programs), programs, started)
        return self._identities[question]

    @contextlib.contextmanager
    def asking(self, questions: Iterable[str]) -> Iterator[None]:
        """Has the compilers answer side by side, while the caller does something else."""

        def identify(question: str) -> None:
            with contextlib.suppress(ToolFailedError, OSError):  # Whoever needs the answer asks again, and says why.
                self.identify(question)

        threads = [threading.Thread(target=identify, args=(new,)) for new in questions if new not in self._identities]
        for thread in threads:
            thread.start()
        yield
        for thread in threads:
            thread.join()

    def digest_of(self, question: str) -> str:
        return self.identify(question).digest

    def still_answer_so(self, identities: Iterable[Identity]) -> bool:
        """Asks again, since what steers a wrapper may have changed while the build ran."""
        afresh = Compilers(self._processes, self._variables)
        return all(afresh.digest_of(identity.question) == identity.digest for identity in identities)

    def locate(self, program: str) -> Identity:
        """Identifies a program that cannot be asked anything, by where it is found."""
        return self.identify(shlex.quote(program))

    def of_gcc(self, command: Sequence[str], *, links: bool = False) -> Identity:
        """Identifies any compiler that takes gcc's arguments."""
        language = command[command.index("-x") + 1] if "-x" in command else ""
        compiling = ("-c", "-x", "c" if language in ("c", "c-header") or "assembler" in language else "c++")
        arguments = ("-###", *(() if links else compiling), os.devnull, "-o", os.devnull)
        return self.identify(shlex.join((*driver_of(command), *tool_folders(command), *arguments)))

    def of_nvcc(self, command: Sequence[str]) -> list[Identity]:
        """Identifies nvcc, and then its host compiler."""
        nvcc = self.identify(question_for_nvcc(command))
        return [nvcc, *(self.of_gcc([compiler]) for compiler in nvcc.started[-1:])]

    def _find(self, program: str, path: str | None = None) -> str:
        return shutil.which(program, path=path or self._processes.environment.get("PATH")) or ""
