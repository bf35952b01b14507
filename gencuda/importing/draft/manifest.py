"""A manifest in the making."""

import functools
import os
import re
from collections.abc import Container, Iterable
from typing import Any

from gencuda.actions.traces import list_folder
from gencuda.disk.layout import is_within
from gencuda.importing.wanted import Wanted
from gencuda.manifest.document import folders_above, is_checkout

Keys = dict[str, Any]
_ABSOLUTE_PATH = re.compile(r"""(?:^|[=,"' ]|^-[A-Za-z])(/[^=,"']+/[^=,"']+)""")
_ON_EVERY_MACHINE = ("/usr/include/", "/usr/lib/", "/usr/bin/", "/usr/share/", "/bin/", "/dev/", "/etc/")
_FEWEST_WITH_A_PREFIX, _MOST_NAMED = 4, 6


_files_in = functools.lru_cache(maxsize=1)(lambda folder: list_folder(folder).files)


class NotCarriedError(Exception):
    """Its text says why."""


def some_of(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")


class Draft:
    def __init__(self, wanted: Wanted, fetched: dict[str, str], profile: str) -> None:
        """`fetched` gives the name of each fetched source's folder."""
        self.wanted, self.project, self._fetched = wanted, wanted.project, fetched
        self.profile, self.fetched_folders = profile, {name: folder for folder, name in fetched.items()}
        self.top: Keys = {}
        self.targets: dict[str, Keys] = {}
        self.left: dict[str, list[str]] = {}
        """What could not be carried, in order, each with the names that stand for its `{}`."""
        self.broken: dict[str, str] = {}
        """By target, why it cannot be built."""
        self.generated_as: dict[tuple[str, str], tuple[str, str]] = {}
        """By CMake's path and the name that it is included by, if any: the target that makes it, and its output."""
        above = folders_above(self.project.source)
        self._checkout = next(filter(is_checkout, above), above[min(2, len(above) - 3)] if above[2:] else above[0])

    def leave(self, what: str, *names: str) -> None:
        self.left.setdefault(self.shown(what), []).extend(map(self.shown, names))

    def left_lines(self, but: Container[str] = ()) -> list[str]:
        return [
            what.replace("{}", some_of(names), 1) if names else what
            for what, names in self.left.items()
            if what not in but
        ]

    def shown(self, text: str) -> str:
        """Shortens the paths in a text for a message or a comment."""
        for folder, name in self._fetched.items():
            text = text.replace(folder, f"$(fetch.{name})")
        text = text.replace(self.project.build, "<build>").replace(f"{self.project.source}/", "")
        return re.sub(rf"{re.escape(self.project.source)}(?![\w.+-])", ".", text)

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
                text = re.sub(rf"{re.escape(folder)}(?![\w.+-])", "$(dir)" if way == "." else f"$(dir)/{way}", text)
        for path in _ABSOLUTE_PATH.findall(text):
            if os.path.exists(path) and not path.startswith(_ON_EVERY_MACHINE):
                self.leave(f"{path} lies outside the project, so the manifest names this machine's")
        return text

    def is_the_projects(self, path: str) -> bool:
        return any(is_within(path, top) for top in (self._checkout, *self._fetched))

    def path(self, path: str) -> str:
        spelled = self.text(path)
        return "." if spelled == "$(dir)" else spelled.removeprefix("$(dir)/")

    def files(self, paths: list[str]) -> list[str]:
        """Spells the paths, with a glob wherever one gives exactly the next few, in their order."""
        spelled, done = [], 0
        while done < len(paths):
            (folder, name), ending = os.path.split(path := paths[done]), os.path.splitext(path)[1]
            entry, count = path, 1
            for start in (
                ("", *(name[: found.end()] for found in re.finditer("[-_]", name)))
                if ending and not re.search(r"[*?[]", path)
                else ()
            ):
                matches = [
                    f"{folder}/{other}"
                    for other in _files_in(folder)
                    if other.startswith(start) and other.endswith(ending)
                ]
                if (
                    len(matches) >= (_FEWEST_WITH_A_PREFIX if start else 2)
                    and matches == paths[done : done + len(matches)]
                ):
                    entry, count = f"{folder}/{start}*{ending}", len(matches)
                    break
            spelled.append(self.path(entry))
            done += count
        return spelled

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
