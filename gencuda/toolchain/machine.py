"""The environment, tools and GPUs that a configure sees: observed once, then replayed from the record."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from gencuda.actions.action import Result
from gencuda.actions.traces import FOCUS_VARIABLE
from gencuda.disk.answers import Answers
from gencuda.disk.watch import Watcher
from gencuda.engine.settings import NVCC_VARIABLES, SEARCH_VARIABLES
from gencuda.errors import NoAnswerError, ToolError
from gencuda.execute.processes import Processes, ToolFailedError, gave_no_answer
from gencuda.inputs.compilers import Compilers
from gencuda.toolchain.hidden import holds_stand_in, recorded_like

FLAG_VARIABLES = ("CPPFLAGS", "CFLAGS", "CXXFLAGS", "CUDAFLAGS", "LDFLAGS")

PKG_CONFIG_VARIABLES = ("PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR")
_ALWAYS_RECORDED = (
    *("PATH", "CUDA_ARCHS", "CUDA_PTX_ARCHS", "GENCUDA_CUDA", "CUDACXX", "CUDA_PATH", "CUDA_HOME"),
    *("CUDAHOSTCXX", "CXX", "CC", "AR", "MPI_HOME", "PKG_CONFIG", *PKG_CONFIG_VARIABLES),
    *("CMAKE_PREFIX_PATH", "CONDA_PREFIX", FOCUS_VARIABLE),
    *FLAG_VARIABLES,
)
"""A later edit may make a project need these, when Ninja runs in some other shell."""

_PROBE_SECONDS = 60


class Observations(NamedTuple):
    """An unset variable is recorded as None, and `gpus` is None until something asks."""

    environment: dict[str, str | None]
    tools: dict[str, str]
    gpus: list[int] | None


class Machine:
    def __init__(self, watcher: Watcher, recorded: Observations | None = None) -> None:
        self.watcher = watcher
        self.answers = Answers(watcher)
        self._scratch = ""
        # A record from before these were read was built without them, whatever this shell has set.
        self._environment = dict.fromkeys(FLAG_VARIABLES) | recorded.environment if recorded else {}
        self._used_openly: set[str] = set()
        self._in_addresses: dict[str, str] = {}
        self._credentials: dict[str, str] = {}
        self._answers: dict[tuple[str, ...], Answer] = {}
        self._recorded_tools = recorded.tools if recorded else {}
        self._tools: dict[str, str] = {}
        self.recorded_gpus = recorded.gpus if recorded else None
        for name in _ALWAYS_RECORDED:
            self.getenv(name)

    def observations(self) -> Observations:
        hidden = {name: mask for name, mask in self._in_addresses.items() if name not in self._used_openly}
        hidden |= self._credentials
        environment = {name: value and hidden.get(name, value) for name, value in sorted(self._environment.items())}
        return Observations(environment, self._tools, self.recorded_gpus)

    def hide(self, name: str, stand_in: str, *, always: bool) -> None:
        """Records a stand-in for a variable: always, or unless the project also uses it outside an address."""
        (self._credentials if always else self._in_addresses)[name] = stand_in

    def getenv(self, name: str, *, in_address: bool = False) -> str | None:
        """Returns the variable's recorded value; an empty one counts as unset.

        Where a stand-in was recorded, it returns this shell's value if that matches, and otherwise the stand-in.
        """
        if not in_address:
            self._used_openly.add(name)
        if name not in self._environment:
            self._environment[name] = os.environ.get(name) or None
        recorded, now = self._environment[name], os.environ.get(name)
        if now and holds_stand_in(recorded) and recorded_like(now, recorded) == recorded:
            self._environment[name] = now
        return self._environment[name]

    def words(self, name: str) -> list[str]:
        """The variable's recorded value, split as a shell would."""
        try:
            words = shlex.split(self.getenv(name) or "")
        except ValueError as error:
            raise ToolError(f"cannot split {name}: {str(error).lower()}") from None
        if any(character < " " for word in words for character in word):
            raise ToolError(f"an argument in {name} holds a line break or another control character")
        return words

    def which(self, name: str, fallbacks: Sequence[str] = ()) -> str | None:
        """A program by path, or by name: where it was last found, else on PATH, else among the fallbacks."""
        if os.path.isabs(name):
            return name if _is_program(name) else None
        found = self._recorded_tools.get(name)
        if found and not _is_program(found):
            raise ToolError(f"{found}, which this build was configured with, is gone", hint="run `gencuda configure`")
        found = found or shutil.which(name, path=self.getenv("PATH")) or next(filter(_is_program, fallbacks), None)
        if found:
            found = self._tools[name] = os.path.abspath(found)
        return found

    def compiler_variables(self) -> dict[str, str | None]:
        """Returns what every compile and link sees, whatever shell Ninja runs in. None is unset."""
        return dict.fromkeys(NVCC_VARIABLES) | {name: self.getenv(name) for name in SEARCH_VARIABLES}

    @cached_property
    def compilers(self) -> Compilers:
        return Compilers(Processes(os.environ), self.compiler_variables())

    def identify(self, compiler: str) -> str:
        """Returns a digest of what a host compiler really runs. A change to that configures again."""
        try:
            identity = self.compilers.of_gcc([compiler])
        except ToolFailedError:
            raise _no_answer(compiler) from None
        self.watcher.trace.answers[identity.question] = identity.digest
        return identity.digest

    def scratch_folder(self) -> str:
        """Returns a folder for tools that must write files to answer. It lasts until `clean_up`."""
        import tempfile

        self._scratch = self._scratch or os.path.realpath(tempfile.mkdtemp(prefix="gencuda-"))
        return self._scratch

    def clean_up(self) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch = ""

    def start(self, argv: Sequence[str], variables: Sequence[str] = (), folder: str | None = None) -> Probe:
        """Starts a tool in the recorded environment, so that several can answer at once."""
        recorded = {name: value for name in ("PATH", *SEARCH_VARIABLES, *variables) if (value := self.getenv(name))}
        return Probe(argv, _environment_without(*variables) | recorded, folder)

    def ask_once(self, argv: tuple[str, ...]) -> Answer:
        """What a tool says of itself, with none of the variables that add to its search paths."""
        if argv not in self._answers:
            path = {"PATH": value} if (value := self.getenv("PATH")) else {}
            self._answers[argv] = Probe(argv, _environment_without() | path).answer()
        return self._answers[argv]

    def run(self, argv: Sequence[str], variables: Sequence[str] = (), folder: str | None = None) -> Answer:
        return self.start(argv, variables, folder).answer()


class Answer(NamedTuple):
    ok: bool
    stdout: str
    stderr: str


class Probe:
    def __init__(self, argv: Sequence[str], environment: dict[str, str], folder: str | None = None) -> None:
        self._program = argv[0]
        try:
            self._process = subprocess.Popen(
                argv,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise ToolError(f"cannot run {argv[0]}: {error.strerror}") from None

    def answer(self) -> Answer:
        try:
            stdout, stderr = self._process.communicate(timeout=_PROBE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            raise NoAnswerError(f"{self._program} gave no answer in {_PROBE_SECONDS} seconds") from None
        if gave_no_answer(Result(stderr, status=self._process.returncode)):
            raise _no_answer(self._program)
        return Answer(self._process.returncode == 0, os.fsdecode(stdout), os.fsdecode(stderr))


def _no_answer(program: str) -> NoAnswerError:
    hint = "free some memory if it ran out, and try again"
    return NoAnswerError(f"{program} crashed or was killed before it could answer", hint=hint)


def _environment_without(*variables: str) -> dict[str, str]:
    unset = {"PATH", *NVCC_VARIABLES, *SEARCH_VARIABLES, *variables}
    return {name: value for name, value in os.environ.items() if name not in unset} | {"LC_ALL": "C"}


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)
