"""A copy of the user's files for CMake to work on, so that whatever it writes or removes is not the user's.

Each file lies below `root` at its own absolute path. So `../` leads to the same place as in the original, and a path of
the copy becomes the original by losing its start. No link in the copy leads out of it.
"""

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping

from gencuda.actions.traces import signature
from gencuda.disk.files import read, write_if_changed
from gencuda.disk.layout import is_within
from gencuda.importing.cmake.read_only import forbid_writing
from gencuda.manifest.document import folders_above, is_checkout

_LARGE_FILE = 64 << 20
_MOST_ENTRIES_UNASKED, _MOST_BYTES_UNASKED = 20_000, 1 << 30
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_DERIVED_MARKS = ("CMakeCache.txt", "CACHEDIR.TAG", *_ENVIRONMENT_MARKS)
_GIT_SETTINGS = "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"
"""With these, git does not take a file for edited just because it was copied."""


class PrivateCopy:
    """Holds the project, its checkout and what their links lead to. Bulky parts are left out until CMake names them."""

    def __init__(self, root: str, source: str, named: Iterable[str]) -> None:
        """`named` holds the further paths to copy, which CMake looked for in an earlier copy."""
        self.root, self._source, self._named = root, source, set(named)
        self._signatures: dict[str, str] = {}
        """Maps each original path to the state of its copy before CMake ran."""
        self._left_out: set[str] = set()
        # Ninja and the shell may each put an escape before a space or the like.
        self._root_pattern = re.compile(re.sub(r"[^\w/]", lambda found: rf"[\\$]?{re.escape(found[0])}", root))
        # Some people keep their whole home in git, which does not make it part of the project.
        enclosing = (folder for folder in folders_above(source) if not is_within(os.path.expanduser("~"), folder))
        self.checkout = checkout = next(filter(is_checkout, enclosing), source)
        self._originals = (checkout, *self._named)
        tops = "|".join(map(re.escape, self._originals))
        self._top_pattern = re.compile(rf"""((?:^|[\s"'=;:,(])(?:-[A-Za-z]+)?)((?:{tops})(?![\w.+-])[^\s"';:,)]*)""")
        for top in (source, *self._named, f"{checkout}/.git"):
            self._copy(top, is_asked_for=True)
        self._copy_unless_bulky(checkout)

    def run(self, command: list[str], folder: str, variables: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
        """Runs CMake or CTest. A script can still work out an original's path, so the originals are read-only to it."""
        scratch = os.path.dirname(self.root)
        return subprocess.run(
            command,
            cwd=folder,
            env={**variables, "PWD": folder, "TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
            preexec_fn=lambda: forbid_writing(self._originals, scratch),
        )

    def to_copy(self, text: str) -> str:
        """Redirects the paths in an argument or a file. The tools of a Python or conda environment stay in place."""

        def redirected(found: re.Match[str]) -> str:
            is_tool = any(_holds(folder, _ENVIRONMENT_MARKS) for folder in folders_above(found[2]))
            return found[0] if is_tool else found[1] + self.root + found[2]

        def behind_links(found: re.Match[str]) -> str:
            real = os.path.realpath(found[0])
            return real if self._top_pattern.match(real) and not self._top_pattern.match(found[0]) else found[0]

        return self._top_pattern.sub(redirected, re.sub(r"(?<![^=;:])/[^=;:\n\0]*", behind_links, text))

    def to_original(self, text: str) -> str:
        return self._root_pattern.sub("", text)

    def lacks(self, paths: Iterable[str]) -> set[str]:
        """Takes paths that CMake used, and returns the originals that it would have found there but for the copy."""
        lacking = set()
        for path in (real for real in map(os.path.realpath, paths) if is_within(real, self.root)):
            original = path.removeprefix(self.root) or "/"
            for match in (original, *(glob.glob(original) if "*" in original else ())):
                place = next(filter(os.path.lexists, folders_above(match)))
                if left_out := self._left_out.intersection(folders_above(place)):
                    lacking |= left_out
                elif place not in self._signatures:
                    folder = place if os.path.isdir(place) else os.path.dirname(place)
                    if links := list(filter(os.path.islink, folders_above(folder))):
                        lacking.add(links[-1])
                    # A folder above the project may be the user's whole home, so naming it is not enough.
                    elif not is_within(self._source, folder) or _holds(folder, ["CMakeLists.txt"]):
                        lacking.add(folder)
                    elif place != folder:
                        lacking.add(place)
        return lacking - self._named

    def written(self) -> Iterator[str]:
        """Yields the original path of each file that is new or was changed in the copy."""
        for folder, folders, files in os.walk(self.root):
            if _is_git_folder(folder):
                folders[:] = files[:] = []
            for copy in (f"{folder}/{name}" for name in files):
                path = copy.removeprefix(self.root)
                if os.path.isfile(copy) and _state(copy) != self._signatures.get(path):
                    yield path

    def removed(self) -> list[str]:
        return sorted(path for path in self._signatures if not os.path.lexists(self.root + path))

    def _copy_unless_bulky(self, path: str) -> None:
        if not is_within(path, self._source) and not _is_bulky(path):
            self._copy(path)

    def _copy(self, path: str, *, is_asked_for: bool = False) -> None:
        copy, is_asked_for = self.root + path, is_asked_for or path in self._named
        if path in self._signatures or path == os.path.dirname(self.root) or not os.path.lexists(path):
            return
        self._signatures[path] = ""
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        if os.path.islink(path):
            destination = _destination(path, os.readlink(path))
            os.symlink(os.path.relpath(destination, os.path.dirname(path)), copy)
            shutil.copystat(path, copy, follow_symlinks=False)
            if not is_within(self._source, destination):
                self._copy_unless_bulky(destination)
        elif os.path.isdir(path):
            self._copy_folder(path, is_asked_for)
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            self._copy_file(path, is_asked_for)
        else:  # A socket, say, or a file that CMake could not read either.
            del self._signatures[path]
            self._named.add(path)
            return
        self._signatures[path] = _state(copy)

    def _copy_folder(self, path: str, is_asked_for: bool) -> None:
        os.makedirs(self.root + path, exist_ok=True)
        names = set(os.listdir(path) if os.access(path, os.R_OK | os.X_OK) else ())
        if not is_asked_for and "CMakeLists.txt" not in names and not names.isdisjoint(_DERIVED_MARKS):
            self._left_out.add(path)
            return
        if is_git_folder := _is_git_folder(path):
            # git only reads from an alternate, so the history need not be copied.
            names = {name for name in names if not re.fullmatch("objects|lfs|config", name)}
            write_if_changed(f"{self.root}{path}/objects/info/alternates", f"{path}/objects\n")
        for name in names:
            self._copy(os.path.join(path, name))
        if is_git_folder and os.path.isfile(settings := f"{path}/config"):
            write_if_changed(self.root + settings, self.to_copy(os.fsdecode(read(settings))) + _GIT_SETTINGS)

    def _copy_file(self, path: str, is_asked_for: bool) -> None:
        copy, name, size = self.root + path, os.path.basename(path), os.path.getsize(path)
        if size > _LARGE_FILE and not is_asked_for and ".so" not in name and not os.access(path, os.X_OK):
            self._left_out.add(path)
            with open(copy, "wb") as stand_in:  # It takes no room, and globs and git still see it.
                stand_in.truncate(size)
        elif name == "CMakeLists.txt" or name.endswith(".cmake"):
            write_if_changed(copy, self.to_copy(os.fsdecode(read(path))))
        elif name == ".git" or (name in ("gitdir", "commondir") and _holds(os.path.dirname(path), ["HEAD"])):
            # These files tie a submodule or a worktree to its repository, and the repository back to the worktree.
            start, marker, written = os.fsdecode(read(path)).rstrip("\r\n").rpartition("gitdir: ")
            destination = _destination(path, written)
            write_if_changed(copy, f"{start}{marker}{self.root}{destination}\n")
            if name != "gitdir" and _holds(destination, ["HEAD"]):
                self._copy(destination)
        else:
            shutil.copyfile(path, copy)
        shutil.copystat(path, copy)


def _holds(folder: str, names: Iterable[str]) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in names)


def _is_git_folder(folder: str) -> bool:
    return all(map(os.path.exists, (f"{folder}/HEAD", f"{folder}/objects", f"{folder}/refs")))


def _destination(link: str, text: str) -> str:
    """Returns where a link with that text points, without following a further link found there."""
    folder, name = os.path.split(os.path.join(os.path.dirname(link), text).rstrip("/") or "/")
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _state(path: str) -> str:
    return os.readlink(path) if os.path.islink(path) else signature(path)


def _is_bulky(path: str) -> bool:
    entries = size = 0
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if name != ".git" and not _holds(f"{folder}/{name}", _DERIVED_MARKS)]
        entries += len(folders) + len(files)
        size += sum(os.path.getsize(file) for name in files if os.path.isfile(file := f"{folder}/{name}"))
        if entries > _MOST_ENTRIES_UNASKED or size > _MOST_BYTES_UNASKED:
            return True
    return False
