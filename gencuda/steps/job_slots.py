"""Takes a slot from the make or Cargo that started this build, for as long as one step runs."""

import _signal  # type: ignore[import-not-found]
import os

VARIABLE = "GENCUDA_JOB_SLOTS"
"""The paths of pipes, one a line, that hold a byte for each free slot."""


def jobserver() -> list[str]:
    """The paths of the pipe of the make, Ninja or Cargo above this process: two for a pipe without a name."""
    import stat

    flags = make_flags().split()
    named = [word.partition("=")[2] for word in flags if word.startswith(("--jobserver-auth=", "--jobserver-fds="))]
    value = named[-1] if named else ""
    paths = [value[5:]] if value.startswith("fifo:") else [f"/proc/self/fd/{number}" for number in value.split(",")]
    # make names its descriptors even to a recipe for which it has closed them.
    are_pipes = all(os.access(path, os.R_OK | os.W_OK) and stat.S_ISFIFO(os.stat(path).st_mode) for path in paths)
    return paths if are_pipes else []


def make_flags() -> str:
    return os.environ.get("CARGO_MAKEFLAGS") or os.environ.get("MAKEFLAGS", "")


class Slot:
    def __init__(self, paths: list[str]) -> None:
        self._taken = [_take(paths)]
        for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
            if _signal.getsignal(number) == _signal.SIG_DFL:
                _signal.signal(number, self._give_back_and_stop)

    def give_back(self) -> None:
        if self._taken:
            os.write(*self._taken.pop())

    def _give_back_and_stop(self, number: int, _: object) -> None:
        self.give_back()
        _signal.signal(number, _signal.SIG_DFL)
        os.kill(os.getpid(), number)


def _take(paths: list[str]) -> tuple[int, bytes]:
    """Waits for a slot. Returns the pipe to give it back to, and its byte."""
    import select

    # Opened anew, so that they do not block here and still do for their other users.
    pipes = [os.open(path, os.O_RDWR | os.O_NONBLOCK) for path in paths]
    while True:
        for pipe in select.select(pipes, [], [])[0]:
            try:
                return pipe, os.read(pipe, 1)
            except BlockingIOError:  # Another step was quicker.
                continue
