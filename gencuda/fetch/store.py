"""The fetched sources in the user's cache: a folder for each commit or hash, which never changes once it is there."""

import os
import shutil
import stat
from collections.abc import Callable

from gencuda.cache.settings import default_folder
from gencuda.disk.locks import locked

FORMAT = 1


def stored_folder(identity: str) -> str:
    """It exists only if it is whole."""
    return os.path.join(os.path.realpath(default_folder()), f"fetch-{FORMAT}", identity)


def store(job: str, download: Callable[[str], tuple[str, str]], on_wait: Callable[[], None]) -> str:
    """Returns the identity. `download` works in an empty folder, and gives an identity and the files' folder.

    `job` is the identity if that is known, and otherwise any name that only this download has.
    """
    work = stored_folder(f".work/{job}")
    with locked(f"{work}.lock", on_wait):
        if os.path.isdir(stored_folder(job)):
            return job
        shutil.rmtree(work, ignore_errors=True)  # Left by a fetch that was killed.
        os.mkdir(work)
        try:
            identity, files = download(work)
            _protect(files)
            _move_in(files, stored_folder(identity))
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return identity


def _move_in(files: str, destination: str) -> None:
    try:
        os.rename(files, destination)
    except OSError:
        if not os.path.isdir(destination):  # Otherwise another revision's name has led to the same files.
            raise


def _protect(top: str) -> None:
    """An edit made from an editor would otherwise reach every project that uses these files."""
    for folder, _, names in os.walk(top):
        for name in names:
            mode = os.lstat(path := f"{folder}/{name}").st_mode
            if stat.S_ISREG(mode):
                os.chmod(path, 0o555 if mode & stat.S_IXUSR else 0o444)
