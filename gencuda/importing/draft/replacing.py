"""Carries the files that CMake writes by reading a template and replacing words in it."""

import functools
import os
from collections.abc import Sequence
from typing import NamedTuple

from gencuda.disk.files import read
from gencuda.importing.cmake.project import CMakeProject


class Recipe(NamedTuple):
    template: str
    replacements: dict[str, str]

    def text(self) -> str:
        return functools.reduce(
            lambda done, pair: done.replace(*pair), self.replacements.items(), os.fsdecode(read(self.template))
        )


def recipes(project: CMakeProject) -> dict[str, Recipe]:
    """Returns how each written file was made from a template. A guess is kept only if it gives the file's very text."""
    found, latest = {}, Recipe("", {})
    for call in project.calls:
        action, *words = call.as_written or [""]
        if call.command == "file" and action == "READ":
            latest = Recipe(os.path.join(call.folder, words[0]), {})
        elif call.command == "string" and action == "REPLACE" and words[0].isprintable() and words[1].isprintable():
            latest.replacements[words[0]] = words[1]
        elif call.command == "file" and action == "WRITE" and os.path.isfile(latest.template):
            path, template = os.path.normpath(os.path.join(call.folder, words[0])), os.fsdecode(read(latest.template))
            recipe = Recipe(
                os.path.normpath(latest.template),
                {old: new for old, new in latest.replacements.items() if old and old in template},
            )
            if recipe.replacements and os.path.isfile(path) and recipe.text() == os.fsdecode(read(path)):
                found[path] = recipe
    return found


def axes_of(family: Sequence[Recipe]) -> list[dict[str, list[str]]]:
    """Finds the nested loops that gave the recipes, and returns them in the form that `replace` takes."""
    columns = {old: [recipe.replacements[old] for recipe in family] for old in family[0].replacements}
    left, axes = dict(columns), list[dict[str, list[str]]]()
    while left:
        length = len(next(iter(left.values())))
        for size in (size for size in range(min(2, length), length + 1) if length % size == 0):
            outer = {
                old: column[::size]
                for old, column in left.items()
                if size > 1 and column == [new for new in column[::size] for _ in range(size)]
            }
            inner = {old: column[:size] for old, column in left.items() if old not in outer}
            if all(left[old] == column * (length // size) for old, column in inner.items()) and (
                inner or size == length
            ):
                axes[:0], left = [inner] * bool(inner), outer
                break
    # The loops may put the replacements in an order that gives another text.
    order = [old for axis in axes for old in axis]
    is_same = all(
        recipe._replace(replacements={old: recipe.replacements[old] for old in order}).text() == recipe.text()
        for recipe in family
    )
    return axes if is_same else [columns]
