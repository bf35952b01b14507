"""Undoes what a project's CMake code writes among its sources."""

import itertools
import os
import shutil
from collections.abc import Iterable

from gencuda.disk.files import digest, read, signature
from gencuda.disk.layout import is_within
from gencuda.importing.cmake.trace import Call

_LARGEST_KEPT = 1 << 20
_WRITTEN_AT = {"WRITE": 1, "APPEND": 1, "COPY_FILE": 2, "CREATE_LINK": 2}
"""By the mode of CMake's `file`, which of its arguments it writes."""
_OTHER_TOOLS = ("CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG")


class SourceTree:
    def __init__(self, root: str, backups: str) -> None:
        self._root, self._backups = root, backups
        self._before = self._look()
        os.makedirs(backups)
        for path in self._before:
            is_small = os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_KEPT and os.access(path, os.R_OK)
            if is_small or os.path.islink(path):
                shutil.copy2(path, self._backup(path), follow_symlinks=False)

    def _backup(self, path: str) -> str:
        return f"{self._backups}/{digest(path)}"

    def _look(self) -> dict[str, str]:
        """Each file's signature, and each link's destination; a folder has neither."""
        seen: dict[str, str] = {}
        for folder, folders, files in os.walk(self._root):
            if "CMakeLists.txt" not in files and not set(_OTHER_TOOLS).isdisjoint(files):
                folders[:] = files[:] = []
            folders[:] = [name for name in folders if name not in (".git", ".hg", ".svn", ".jj")]
            for path in (f"{folder}/{name}" for name in (*folders, *files)):
                seen[path] = (
                    os.readlink(path) if os.path.islink(path) else "" if os.path.isdir(path) else signature(path)
                )
        return seen

    def restore(self, calls: Iterable[Call]) -> tuple[dict[str, bytes], list[str]]:
        """Returns what CMake had written, by path; and the other changed paths, which may be an editor's work."""
        outputs, maybe_outputs = set[str](), set[str]()
        for call in calls:
            certain, possible = _outputs_of(call)
            outputs.update(os.path.normpath(os.path.join(call.folder, name)) for name in certain)
            maybe_outputs.update(os.path.normpath(os.path.join(call.folder, name)) for name in possible)
        written, left, now = {}, [], self._look()
        for path in sorted((path for path in now if now[path] != self._before.get(path)), reverse=True):
            is_new, backup = path not in self._before, self._backup(path)
            if os.path.isdir(path) and not os.path.islink(path):
                if os.listdir(path):
                    left.append(path)
                else:
                    os.rmdir(path)
            elif (path in outputs and (is_new or os.path.lexists(backup))) or (
                is_new and any(is_within(path, top) for top in maybe_outputs)
            ):
                if os.path.isfile(path) and not (os.path.isfile(backup) and read(path) == read(backup)):
                    written[path] = read(path)
                if is_new or os.path.islink(path):
                    os.remove(path)
                if not is_new:
                    shutil.copy2(backup, path, follow_symlinks=False)
            else:
                left.append(path)
        return written, left + sorted(self._before.keys() - now.keys())


def _outputs_of(call: Call) -> tuple[list[str], list[str]]:
    """The paths that it writes; and those that it may create or fill, which count only for new files."""
    words, after = call.arguments, dict(itertools.pairwise(call.arguments))
    if call.command == "configure_file" and words[1:]:
        return [words[1], f"{words[1]}/{os.path.basename(words[0])}"], []
    if call.command == "execute_process":
        files = [after[key] for key in ("OUTPUT_FILE", "ERROR_FILE") if key in after]
        return files, [word for word in words if not os.path.isdir(os.path.join(call.folder, word))]
    if call.command != "file":
        return [], []
    if words[0] in ("COPY", "INSTALL") and "DESTINATION" in after:
        copied = words[1 : words.index("DESTINATION")]
        return [], [f"{after['DESTINATION']}/{os.path.basename(name)}" for name in copied]
    if words[0] in ("GENERATE", "CONFIGURE") and "OUTPUT" in after:
        return [after["OUTPUT"]], []
    return words[1:] if words[0] == "TOUCH" else words[_WRITTEN_AT.get(words[0], len(words)) :][:1], []
