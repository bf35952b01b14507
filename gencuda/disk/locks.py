"""File locks, which threads and processes alike respect, and which end with the process that holds them."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator


def locked(path: str, on_wait: Callable[[], None] = lambda: None) -> contextlib.AbstractContextManager[None]:
    """Waits for a lock file, which it makes if need be."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return holding(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), on_wait)


@contextlib.contextmanager
def holding(descriptor: int, on_wait: Callable[[], None]) -> Iterator[None]:
    """Closes the descriptor at the end."""
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError:  # Some network file systems have no locks.
            pass
        yield
    finally:
        os.close(descriptor)
