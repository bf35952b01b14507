"""Spells paths as commands see them, and refuses those that Ninja or nvcc cannot handle."""

import os
import re
from collections.abc import Collection, Iterable, Sequence

from gencuda.disk.layout import Layout
from gencuda.errors import ManifestError, Position
from gencuda.resolve.resolved import Project

_UNFIT_FOR_NINJA = re.compile(r"[\n\r|]")
_UNFIT_FOR_COMPILERS = re.compile(r"""[\x00-\x1f$`"'&;*?<>|^\\]""")
"""nvcc hands paths to a shell, and Ninja cannot read most of these back from a depfile."""


class Paths:
    def __init__(self, layout: Layout, project: Project, target_names: Collection[str]) -> None:
        self._aliases, self._are_full, root = project.support.aliases, project.has_full_paths, project.root
        self.layout = layout
        self._work = os.path.join(layout.work, "")
        self._ours = (os.path.join(root, ""), os.path.join(layout.build, ""))
        self._target_names = target_names
        self._folders: dict[str, str] = {}

    def _spell(self, path: str) -> str:
        """Relative within the project, which keeps an awkward checkout name out of every command."""
        if self._aliases:
            (path,) = self.aliased([path])
        if path.startswith(self._work):
            return path[len(self._work) :]
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            outside = not f"{folder}/".startswith(self._ours) and not _UNFIT_FOR_COMPILERS.search(folder)
            self._folders[folder] = folder if outside else os.path.relpath(folder, self._work)
        return f"{self._folders[folder]}/{name}"

    def aliased(self, words: Sequence[str], *, is_relative: bool = False) -> tuple[str, ...]:
        for folder, alias in self._aliases.items():
            spelled = self.layout.from_work(alias) if is_relative else alias
            words = [word.replace(f"{folder}/", f"{spelled}/") for word in words]
        return tuple(words)

    def folder(self, path: str) -> str:
        return os.path.dirname(self._spell(os.path.join(path, "_"))) or "."

    def _name(self, path: str) -> str:
        spelled = self._spell(path)
        # Ninja would take it for the target, or a tool for an option.
        return path if spelled in self._target_names or spelled[:1] in "-@" else spelled

    def file(self, path: str, position: Position | None = None) -> str:
        return _checked(self._name(path), _UNFIT_FOR_NINJA, "Ninja cannot represent", position)

    def files(self, paths: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.file, paths))

    def _stays_full(self, path: str) -> bool:
        return self._are_full and not self.layout.is_built(path) and not _UNFIT_FOR_COMPILERS.search(path)

    def source(self, path: str, position: Position | None) -> str:
        spelled = path if self._stays_full(path) else self._name(path)
        return _checked(spelled, _UNFIT_FOR_COMPILERS, "Ninja cannot track", position)

    def include_root(self, path: str, position: Position | None) -> str:
        spelled = path if self._stays_full(path) else self.folder(path)
        spelled = f"./{spelled}" if spelled.startswith(("-", "@", "=")) else spelled
        return _checked(spelled, _UNFIT_FOR_COMPILERS, "Ninja cannot track", position)


def _checked(path: str, unfit: re.Pattern[str], problem: str, position: Position | None) -> str:
    if found := unfit.search(path):
        hint = "rename it; if it is a folder above the project, use a build folder inside the project"
        raise ManifestError(f"{problem} the path {path!r}, because of the character {found[0]!r}", position, hint)
    return path
