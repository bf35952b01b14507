"""The jobserver of the make, Ninja or Cargo above this process: a pipe that holds one byte for each free slot."""

import os
import stat


def make_flags() -> list[str]:
    return (os.environ.get("CARGO_MAKEFLAGS") or os.environ.get("MAKEFLAGS", "")).split()


def jobserver_paths() -> list[str]:
    """Returns the pipe's path, or two for a pipe without a name. Call it before this process opens a pipe itself."""
    named = [
        word.partition("=")[2] for word in make_flags() if word.startswith(("--jobserver-auth", "--jobserver-fds"))
    ]
    value = named[-1] if named else ""
    paths = [value[5:]] if value.startswith("fifo:") else [f"/proc/self/fd/{number}" for number in value.split(",")]
    # make names its descriptors even to a recipe for which it has closed them.
    are_pipes = all(os.access(path, os.R_OK | os.W_OK) and stat.S_ISFIFO(os.stat(path).st_mode) for path in paths)
    return paths if are_pipes else []


def inherited_descriptors(paths: list[str]) -> list[int]:
    return [int(os.path.basename(path)) for path in paths if paths[1:]]


class Jobserver:
    def __init__(self, path: str, *, each_job_has_a_slot: bool = False) -> None:
        """This process was started with one slot. If Ninja takes slots too, each of its steps brings one instead."""
        self.each_job_has_a_slot = each_job_has_a_slot
        # It is opened anew, so that it does not block here and still does for its other users.
        self._pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._taken = b""

    def hold(self, wanted: int) -> int:
        """Takes or gives back slots until it holds that many, without waiting. Returns how many it holds."""
        if wanted < len(self._taken):
            os.write(self._pipe, self._taken[wanted:])
            self._taken = self._taken[:wanted]
        elif wanted > len(self._taken):
            try:
                self._taken += os.read(self._pipe, wanted - len(self._taken))
            except BlockingIOError:
                return len(self._taken)
        return len(self._taken)
