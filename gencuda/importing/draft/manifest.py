"""A manifest in the making."""

import functools
import os
import re
from collections.abc import Iterable
from typing import Any

from gencuda.actions.traces import list_folder
from gencuda.disk.layout import is_within
from gencuda.importing.wanted import Wanted
from gencuda.manifest.document import folders_above, is_checkout

Keys = dict[str, Any]
_ABSOLUTE_PATH = re.compile(r"""(?:^|[=,"' ]|^-[A-Za-z])(/[^=,"']+/[^=,"']+)""")
_ON_EVERY_MACHINE = ("/usr/include/", "/usr/lib/", "/usr/bin/", "/usr/share/", "/bin/", "/dev/", "/etc/")
_FEWEST_WITH_A_PREFIX = 4


class NotCarriedError(Exception):
    """Its text says why."""


class Draft:
    def __init__(self, wanted: Wanted, fetched: dict[str, str]) -> None:
        """`fetched` gives the name of each fetched source's folder."""
        self.wanted, self.project, self._fetched = wanted, wanted.project, fetched
        self.top: Keys = {}
        self.targets: dict[str, Keys] = {}
        self.left: dict[str, None] = {}
        """What could not be carried, in order."""
        self.broken: dict[str, str] = {}
        """By target, why it cannot be built."""
        self.generated_as: dict[tuple[str, str], tuple[str, str]] = {}
        """By CMake's path and the name that it is included by, if any: the target that makes it, and its output."""
        above = folders_above(self.project.source)
        self._checkout = next(filter(is_checkout, above), above[min(2, len(above) - 3)] if above[2:] else above[0])

    def leave(self, what: str) -> None:
        self.left[self.shown(what)] = None

    def shown(self, text: str) -> str:
        """Shortens the paths in a text for a message or a comment."""
        for folder, name in self._fetched.items():
            text = text.replace(folder, f"$(fetch.{name})")
        text = text.replace(self.project.build, "<build>").replace(f"{self.project.source}/", "")
        return text.replace(self.project.source, ".")

    def text(self, text: str) -> str:
        """Spells a text as a value in the manifest, where any path must be absolute."""
        text = text.replace("$(", "$$(")
        for folder, name in self._fetched.items():
            text = text.replace(folder, f"$(fetch.{name})")
        if self.project.build in text:
            raise NotCarriedError(f"'{text}' names CMake's build folder, which gencuda's build does not have")
        for folder in folders_above(self.project.source):
            if is_within(folder, self._checkout):
                way = os.path.relpath(folder, self.project.source)
                text = re.sub(rf"{re.escape(folder)}(?![\w.-])", "$(dir)" if way == "." else f"$(dir)/{way}", text)
        for path in _ABSOLUTE_PATH.findall(text):
            if os.path.exists(path) and not path.startswith(_ON_EVERY_MACHINE):
                self.leave(f"{path} lies outside the project, so the manifest names this machine's")
        return text

    def is_the_projects(self, path: str) -> bool:
        return any(is_within(path, top) for top in (self._checkout, *self._fetched))

    def path(self, path: str) -> str:
        spelled = self.text(path)
        return "." if spelled == "$(dir)" else spelled.removeprefix("$(dir)/")

    def files(self, paths: Iterable[str], also_taken: Iterable[str] = ()) -> list[str]:
        """Spells the paths, with a glob wherever one matches exactly. It may match `also_taken` too."""
        paths = list(paths)
        wanted, allowed = set(paths), {*paths, *also_taken}
        listing = functools.cache(lambda folder: list_folder(folder).files)

        @functools.cache
        def is_exact(folder: str, start: str, ending: str) -> bool:
            matches = {
                f"{folder}/{name}" for name in listing(folder) if name.startswith(start) and name.endswith(ending)
            }
            return matches <= allowed and len(matches & wanted) >= (_FEWEST_WITH_A_PREFIX if start else 2)

        def spelled(path: str) -> str:
            (folder, name), ending = os.path.split(path), os.path.splitext(path)[1]
            starts = (
                ["", *(name[: found.end()] for found in re.finditer("[-_]", name))] if ending and name[0] != "." else []
            )
            globs = (f"{folder}/{start}*{ending}" for start in starts if is_exact(folder, start, ending))
            return self.path(next(globs, path) if os.path.exists(path) and not re.search(r"[*?[]", path) else path)

        return list(dict.fromkeys(map(spelled, paths)))

    def new_target(self, name: str, keys: Keys) -> str:
        """Returns its name, which is made unique."""
        taken = {*self.targets, *self.project.targets, "all"}
        name = next(
            new for number in range(len(taken) + 1) if (new := f"{name}_{number + 1}" if number else name) not in taken
        )
        self.targets[name] = keys
        return name


def add(keys: Keys, path: str, items: Iterable[Any]) -> None:
    """Extends the list at a path such as `public.flags.host`."""
    if items := list(items):
        *above, last = path.split(".")
        for name in above:
            keys = keys.setdefault(name, {})
        keys.setdefault(last, []).extend(items)


def add_once(keys: Keys, path: str, item: Any) -> None:
    present: Any = keys
    for name in path.split("."):
        present = present.get(name, {})
    add(keys, path, [] if item in list(present) else [item])
