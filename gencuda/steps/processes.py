"""Runs a compiler, a linker or one of nvcc's tools, within the memory that there is."""

import os

from gencuda.cache.results import Result
from gencuda.cache.settings import TOKEN_VARIABLE, shown_size
from gencuda.steps.memory import EVERYTHING, Peaks, Reservation
from gencuda.steps.this_build import ThisBuild

_IGNORED_BY_PYTHON = (13, 25)  # SIGPIPE and SIGXFSZ, which a tool must not inherit that way.
_KILL = 9
_SAID_BY_DRIVERS = (
    *(b"Killed signal terminated program", b"died due to signal 9", b"terminated with signal 9"),
    *(b"unable to execute command: Killed", b"died with status 0x00000009"),
)
"""How gcc, nvcc and clang report that a program of theirs was killed."""


class Ended(Result):
    def __init__(self, status: int, printed: bytes, seconds: float, peak: int) -> None:
        super().__init__(printed, seconds)
        self.status = status
        self.peak = peak

    @property
    def was_killed(self) -> bool:
        """Linux ends a process that way when memory runs out, and little else does."""
        is_said = bool(self.status) and any(words in self.printed for words in _SAID_BY_DRIVERS)
        return is_said or self.status in (-_KILL, 128 + _KILL)


def spawn(argv: list[str], environment: dict[str, str], folder: str = ".") -> Ended:
    reader, writer = os.pipe()
    redirects = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_DUP2, writer, 2)]
    work = os.getcwd()
    os.chdir(folder)  # posix_spawn cannot, and subprocess is slow to import.
    try:
        child = os.posix_spawnp(argv[0], argv, environment, file_actions=redirects, setsigdef=_IGNORED_BY_PYTHON)
    finally:
        os.chdir(work)
    os.close(writer)
    with open(reader, "rb") as pipe:
        printed = pipe.read()
    _, status, usage = os.wait4(child, 0)
    return Ended(os.waitstatus_to_exitcode(status), printed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def run_tool(build: ThisBuild, step: str, argv: list[str], environment: dict[str, str], folder: str = ".") -> Ended:
    """`step` names this run of the tool, from one build to the next."""
    tool = os.path.basename(argv[0])
    environment = {name: value for name, value in environment.items() if name != TOKEN_VARIABLE}
    peaks = Peaks(build.state, step, tool)
    with Reservation(build, peaks.expected()):
        ended = spawn(argv, environment, folder)
    if ended.was_killed:
        with Reservation(build, EVERYTHING):
            ended = spawn(argv, environment, folder)
        if ended.was_killed:
            message = (
                f"\n\ngencuda: error: {tool} was killed twice, most likely for lack of memory. The second time it ran "
                f"alone, and held {shown_size(ended.peak)}\nhint: free some memory, add swap, or split the source\n"
            )
            ended.printed += message.encode()
        else:
            build.note_once(step, f"{tool} was killed, most likely for lack of memory, so it ran again alone")
    elif ended.status < 0:
        ended.printed += os.fsencode(f"\n\n'{tool}' died from signal {-ended.status}\n")
    peaks.remember(ended.peak)
    return ended
