"""Builds the trace of a tool that has just ended, and notices anything that changed while the tool ran."""

import os
import stat

from gencuda.actions.traces import A_FILE, Files, Listing, Trace, list_folder

CHANGED_MEANWHILE = "changed while this ran"


class Tracer:
    def __init__(self, files: Files, started_ns: int, build_folder: str) -> None:
        """`started_ns` is by the file system's clock. Other steps write in `build_folder` all the time."""
        self.files = files
        self.trace = Trace()
        self.linked: set[int] = set()
        """The inodes to which the tool itself made a hard link, which counts as a change to them."""
        self._started_ns = started_ns
        self._build = f"{os.path.realpath(build_folder)}/"
        self._real = {"": ""}

    def read(self, path: str) -> None:
        self.trace.files[path] = self.files.state(path)
        real, status = self.resolve(path), self.files.status(path)
        # An earlier step may have written it within the same tick of the clock.
        if status and real.startswith(self._build) and status.st_ctime_ns > self._started_ns:
            self._doubt(real)

    def look_up(self, folder: str, name: str) -> str:
        """Notes whether the file is there, and returns its path if it is."""
        for part in name.split("/"):
            if part not in ("", ".", "..") and part not in self.files.names(folder):
                if folder not in self.trace.absent:
                    self.resolve(folder)
                self.trace.absent.setdefault(folder, set()).add(part)
                return ""
            folder = f"{folder}/{part}" if folder else part
        if folder not in self.trace.files:
            self.resolve(folder)
            self.trace.files[folder] = "", self.files.kind(folder)
        return folder if self.files.kind(folder) == A_FILE else ""

    def list_folder(self, folder: str) -> Listing:
        listing = list_folder(self.files.full_path(folder))
        self.trace.listings[folder] = listing.digest()
        return listing

    def is_busy(self, folder: str) -> bool:
        """Tells whether others write there all the time, as they do in the build folder and in /tmp."""
        status = self.files.status(real := os.path.realpath(self.files.full_path(folder)))
        return not status or bool(status.st_mode & stat.S_ISVTX) or f"{real}/".startswith((self._build, "/proc/"))

    def list_tree(self, top: str) -> list[str]:
        """Notes every name below a folder, and returns the paths of the files."""
        files, pending, seen = list[str](), [top], set[str]()
        while pending:
            if (real := self.resolve(folder := pending.pop())) not in seen and os.access(real or "/", os.R_OK):
                seen.add(real)
                listing = self.list_folder(folder)
                files += (os.path.join(folder, name) for name in listing.files)
                pending += (os.path.join(folder, name) for name in listing.folders)
        return files

    def existing(self, paths: list[str]) -> list[str]:
        """Leaves out temporary files and names from `#line`, which tools also list. Any other has just been removed."""
        for path in (path for path in paths if self.files.kind(path) != A_FILE):
            folder = self.resolve(path)
            while not (status := self.files.status(folder or "/")):
                folder = folder.rpartition("/")[0]
            if status.st_mtime_ns >= self._started_ns and not self.is_busy(folder or "/"):
                self._doubt(path)
        return [path for path in paths if self.files.kind(path) == A_FILE]

    def resolve(self, path: str) -> str:
        """Does what `os.path.realpath` does, and doubts the trace if a link or folder on the way has just changed."""
        return self._resolve(self.files.full_path(path))

    def _resolve(self, path: str) -> str:
        if path not in self._real:
            above, _, name = path.rpartition("/")
            parent = self._resolve(above)
            if name in ("", ".", ".."):
                self._real[path] = parent.rpartition("/")[0] if name == ".." else parent
            else:
                self._real[path] = f"{parent}/{name}"  # It is set first, so that a loop of links ends.
                if destination := self._look_at(self._real[path]):
                    self._real[path] = self._resolve(os.path.join(parent or "/", destination))
        return self._real[path]

    def _look_at(self, real: str) -> str:
        """Returns its destination if it is a link."""
        try:
            status = os.lstat(real)
        except OSError:
            return ""
        if status.st_ctime_ns >= self._started_ns and not self._is_routine(real, status):
            self._doubt(real)
        return os.readlink(real) if stat.S_ISLNK(status.st_mode) else ""

    def _is_routine(self, real: str, status: os.stat_result) -> bool:
        """Tells whether its change cannot have changed what a path leads to."""
        # A folder's two times move together when it gains an entry. Only its change time does when it is moved.
        if stat.S_ISDIR(status.st_mode) and (status.st_ctime_ns == status.st_mtime_ns or status.st_mode & stat.S_ISVTX):
            return True
        if status.st_ino in self.linked and status.st_mtime_ns < self._started_ns:
            return True
        return f"{real}/".startswith(self._build) or f"{self.files.folder}/".startswith(f"{real}/")

    def _doubt(self, path: str) -> None:
        self.trace.doubts = self.trace.doubts or [f"{path.removeprefix(f'{self.files.folder}/')} {CHANGED_MEANWHILE}"]
