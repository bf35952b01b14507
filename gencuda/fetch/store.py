"""The fetched sources in the user's cache: a folder for each commit or hash, and a seal that shows it unchanged.

Read-only files stop neither root nor `sed -i`, so a folder is checked against its seal before each use.
"""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator

from gencuda.actions.traces import Files, digest, signature
from gencuda.cache.settings import default_folder
from gencuda.disk.files import read, write_if_changed
from gencuda.disk.layout import is_within
from gencuda.disk.leases import locked
from gencuda.errors import Notice, Report

FORMAT = 1


def stored_folder(identity: str) -> str:
    """Returns the folder's path. The folder exists only if it is whole."""
    return os.path.join(os.path.realpath(default_folder()), f"fetch-{FORMAT}", identity)


def paths_in(top: str) -> Iterator[str]:
    """Yields the files, links and folders, except what Python writes when it imports a fetched script."""
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        yield from (f"{folder}/{name}" for name in (*folders, *sorted(files)))


def links_out_of(top: str) -> list[str]:
    """Returns the links that leave the folder. It is about to be renamed, so one that comes back in counts too."""

    def leaves(link: str) -> bool:
        from_top = os.path.normpath(os.path.join(os.path.relpath(os.path.dirname(link), top), os.readlink(link)))
        return from_top.split("/")[0] in ("", "..") or not is_within(os.path.realpath(link), top)

    paths = (f"{folder}/{name}" for folder, folders, files in os.walk(top) for name in (*folders, *files))
    return [path for path in paths if os.path.islink(path) and leaves(path)]


def is_intact(identity: str) -> bool:
    """Returns whether the folder is as it was stored. Its files are read only if their times have changed."""
    folder = stored_folder(identity)
    times, _, contents = recall(f"{identity}.seal").partition(" ")
    if not contents or not os.path.isdir(folder):
        return False
    if times != (times_now := _times(folder)):
        if contents != _contents(folder):
            return False
        with contextlib.suppress(OSError):  # The cache may be mounted read-only.
            remember(f"{identity}.seal", f"{times_now} {contents}")
    return True


def remember(name: str, text: str) -> None:
    write_if_changed(stored_folder(f".notes/{name}"), text)


def recall(name: str) -> str:
    path = stored_folder(f".notes/{name}")
    return os.fsdecode(read(path)) if os.path.exists(path) else ""


def store(
    job: str, download: Callable[[str], tuple[str, str]], on_wait: Callable[[], None], report: Report = lambda _: None
) -> str:
    """Returns the identity. `download` works in an empty folder, and gives an identity and the files' folder.

    `job` is the identity if that is known, and otherwise any name that only this download has.
    """
    work = stored_folder(f".work/{job}")
    with locked(f"{work}.held", on_wait):
        if is_intact(job):
            return job
        shutil.rmtree(work, ignore_errors=True)  # Left by a fetch that was killed.
        os.mkdir(work, 0o700)
        try:
            identity, files = download(work)
            _protect(files)
            with locked(stored_folder(f".work/{identity}.move.held")):  # Two revisions may name the same commit.
                _move_in(files, identity, report)
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return identity


def _move_in(files: str, identity: str, report: Report) -> None:
    folder, contents = stored_folder(identity), _contents(files)
    if os.path.isdir(folder) and _contents(folder) != contents:  # The edit may be someone's only copy of their work.
        os.rename(folder, aside := tempfile.mkdtemp(prefix="edited-", dir=os.path.dirname(folder)))
        message = f"the cache's copy differed from what was fetched, so it has been moved to {aside}"
        report(Notice("warning", message, hint="to change a fetched source, use `patches` or --override"))
    if not os.path.isdir(folder):
        os.rename(files, folder)
    remember(f"{identity}.seal", f"{_times(folder)} {contents}")


def _times(top: str) -> str:
    return digest(*(f"{path} {signature(path)}" for path in paths_in(top)))


def _contents(top: str) -> str:
    parts, files = [], Files(top)
    for path in paths_in(top):
        mode = os.lstat(path).st_mode
        # A seal has the mode apart, so the digest's mark for an executable is left off.
        held = files.digest(path).removesuffix("x") if stat.S_ISREG(mode) else ""
        held = os.readlink(path) if stat.S_ISLNK(mode) else held
        parts += [path[len(top) :], str(stat.S_IFMT(mode) | mode & stat.S_IXUSR), held]
    return digest(*parts)


def _protect(top: str) -> None:
    """Makes the files read-only, so that an editor warns whoever opens one."""
    for path in paths_in(top):
        if stat.S_ISREG(mode := os.lstat(path).st_mode):
            os.chmod(path, 0o555 if mode & stat.S_IXUSR else 0o444)
