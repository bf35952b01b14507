"""Asks Ninja whether a build is up to date, in a few milliseconds. An editable install holds a copy of this file."""

import os


def is_up_to_date(ninja: str, folder: str, goals: list[str]) -> bool:
    """It needs no lock: a build that is under way has work left."""
    reader, writer = os.pipe()
    redirects = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_DUP2, writer, 2)]
    with open(reader, "rb") as pipe:
        try:  # subprocess would take longer to import than Ninja takes to answer.
            child = os.posix_spawn(ninja, [ninja, "-C", folder, "-n", *goals], {}, file_actions=redirects)
        except OSError:
            return False
        finally:
            os.close(writer)
        said = pipe.read()
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.waitpid(child, 0)
    except ChildProcessError:  # The program ignores SIGCHLD.
        pass
    return said.endswith(b"ninja: no work to do.\n")
