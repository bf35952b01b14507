"""A lock that holds between machines, on any file system. Many shared ones have no `flock`, or one for each machine.

The lock is a symbolic link, since making one either succeeds for one process or fails. It names its holder, who keeps
touching it. A holder that has died is known by its process number on its own machine, and by its silence on others.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

from gencuda.disk.files import read, remove

SILENCE_SECONDS = 120
"""It is longer than the minute for which NFS may remember a file's times."""
_POLL_SECONDS, _PATIENCE_SECONDS = 0.05, 0.3


def _this_machine() -> str:
    """Containers on one machine number their processes apart."""
    return f"{read('/proc/sys/kernel/random/boot_id').decode().strip()}-{os.stat('/proc/self/ns/pid').st_ino}"


def _has_ended(holder: str) -> bool:
    machine, _, rest = holder.partition("_")
    try:
        return machine == _this_machine() and b") Z " in read(f"/proc/{rest.partition('_')[0]}/stat")
    except (FileNotFoundError, ProcessLookupError):
        return True


def is_held(path: str) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return not _has_ended(os.readlink(path)) and time.time() - os.lstat(path).st_mtime < SILENCE_SECONDS
    return False


def _take(path: str, own: str, on_wait: Callable[[], None]) -> None:
    seen, since, remind_at = ("", 0), 0.0, time.monotonic() + _PATIENCE_SECONDS
    while True:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with contextlib.suppress(FileExistsError, FileNotFoundError):
            return os.symlink(own, path)
        with contextlib.suppress(FileExistsError, FileNotFoundError):
            if seen != (now := (os.readlink(path), os.lstat(path).st_mtime_ns)):
                seen, since = now, time.monotonic()
            if _has_ended(seen[0]) or time.monotonic() - since > SILENCE_SECONDS:
                os.symlink(own, f"{path}.after-{seen[0]}")  # Of all who wait, only one may remove this holder's link.
                if os.readlink(path) == seen[0]:
                    os.remove(path)
                os.remove(f"{path}.after-{seen[0]}")
        if time.monotonic() > remind_at:
            remind_at = float("inf")
            on_wait()
        time.sleep(_POLL_SECONDS)


@contextlib.contextmanager
def locked(path: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    _take(path, own := f"{_this_machine()}_{os.getpid()}_{os.urandom(4).hex()}", on_wait)
    ended = threading.Event()

    def keep_touching() -> None:
        while not ended.wait(SILENCE_SECONDS / 20):
            with contextlib.suppress(OSError):
                os.utime(path, follow_symlinks=False)

    threading.Thread(target=keep_touching, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        if os.path.islink(path) and os.readlink(path) == own:
            remove(path)
