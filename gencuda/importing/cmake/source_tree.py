"""Undoes what a project's CMake code writes among its sources."""

import os
import shutil
from collections.abc import Iterable

from gencuda.disk.files import digest, read, signature
from gencuda.importing.cmake.trace import Call

_LARGEST_KEPT = 1 << 20
_WRITERS = ("WRITE", "APPEND", "TOUCH", "GENERATE", "CONFIGURE", "COPY", "COPY_FILE", "MAKE_DIRECTORY", "CREATE_LINK")
_OTHER_TOOLS = ("CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG")


class SourceTree:
    def __init__(self, root: str, backups: str) -> None:
        self._root, self._backups = root, backups
        self._before = self._look()
        os.makedirs(backups)
        for path in filter(os.path.isfile, self._before):
            if os.path.getsize(path) <= _LARGEST_KEPT and os.access(path, os.R_OK):
                shutil.copy2(path, self._backup(path))

    def _backup(self, path: str) -> str:
        return f"{self._backups}/{digest(path)}"

    def _look(self) -> dict[str, str]:
        """Each entry's signature; a folder has none."""
        seen: dict[str, str] = {}
        for folder, folders, files in os.walk(self._root):
            if "CMakeLists.txt" not in files and not set(_OTHER_TOOLS).isdisjoint(files):
                folders[:] = files[:] = []
            folders[:] = [name for name in folders if name not in (".git", ".hg", ".svn", ".jj")]
            seen |= {f"{folder}/{name}": "" for name in folders}
            seen |= {f"{folder}/{name}": signature(f"{folder}/{name}") for name in files}
        return seen

    def restore(self, calls: Iterable[Call]) -> tuple[dict[str, bytes], list[str]]:
        """Returns what CMake had written, by path; and the other changed paths, which may be an editor's work."""
        writing = (call for call in calls if call.command in ("configure_file", "execute_process", "file"))
        named = {
            os.path.normpath(os.path.join(call.folder, word))
            for call in writing
            if call.command != "file" or call.arguments[0] in _WRITERS
            for word in call.arguments[call.command == "configure_file" :]
        }
        written, left, now = {}, [], self._look()
        for path in sorted((path for path in now if now[path] != self._before.get(path)), reverse=True):
            is_new, is_folder = path not in self._before, os.path.isdir(path) and not os.path.islink(path)
            if is_folder and not os.listdir(path):
                os.rmdir(path)
            elif not is_folder and path in named and (is_new or os.path.exists(self._backup(path))):
                contents = read(path) if os.path.isfile(path) else b""
                if is_new or contents != read(self._backup(path)):
                    written[path] = contents
                if is_new:
                    os.remove(path)
                else:
                    shutil.copy2(self._backup(path), path)
            else:
                left.append(path)
        return written, left + sorted(self._before.keys() - now.keys())
