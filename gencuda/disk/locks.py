"""File locks, which threads and processes alike respect, and which end with the process that holds them."""

import contextlib
import fcntl
import os
import threading
from collections.abc import Callable, Iterator

CLAIM_VARIABLE = "GENCUDA_CLAIMED"
"""Names the build that a process above this one has locked, so that this one does not wait for it."""
_PATIENCE_SECONDS = 0.3


def claiming(work: str, on_wait: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    """Locks the folder that holds a build.ninja."""
    is_held = os.environ.get(CLAIM_VARIABLE) == work
    return contextlib.nullcontext() if is_held else holding(os.open(work, os.O_RDONLY), on_wait)


@contextlib.contextmanager
def holding(descriptor: int, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Closes the descriptor at the end."""
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # A build's helper holds its lock for a moment after Ninja has ended, which is not worth a word.
            (notice := threading.Timer(_PATIENCE_SECONDS, on_wait)).start()
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            finally:
                notice.cancel()
                notice.join()
        except OSError:  # Some network file systems have no locks.
            pass
        yield
    finally:
        os.close(descriptor)
