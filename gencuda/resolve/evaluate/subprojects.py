"""Loads a monorepo's manifests, from the root that lists the configured folder."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Mapping

from gencuda.disk.watch import Watcher
from gencuda.errors import Document, ManifestError, Report, Text, UsageError, note, shown_path
from gencuda.fetch.source import read_source
from gencuda.manifest.blocks import Block
from gencuda.manifest.document import NAMES, find_manifest, folders_above, read_document
from gencuda.manifest.load import load_manifest
from gencuda.manifest.review import review
from gencuda.resolve.evaluate.addresses import Default, expand_address
from gencuda.resolve.evaluate.conditions import blocks_holding
from gencuda.resolve.evaluate.lineage import Subproject
from gencuda.resolve.evaluate.options import Options, check_variable_name
from gencuda.resolve.evaluate.scope import Scope


class Tree:
    """The manifests below one root. Those of a fetched source join when a label first names it."""

    def __init__(self, scope: Scope, given_options: Mapping[str, str], read: Callable[[str], Block | None]) -> None:
        self.options = Options(given_options)
        self.subprojects: dict[str, Subproject] = {}
        self.scope = scope._replace(options=self.options.settings, subprojects=self.subprojects)
        self._manifest = read
        self._fetched_by: dict[str, Subproject] = {}
        self._defaults: dict[str, Default] = {}

    def add(self, top: Subproject) -> list[Subproject]:
        """Adds a subproject and those that it lists, level by level, so that options nearer the root come first."""
        loaded = [top]
        listed_at: dict[str, tuple[Text, str]] = {top.folder: (Text("", top.manifest.position), "")}
        for current in loaded:  # It grows meanwhile.
            self.subprojects[current.folder] = current
            scope = self.scope.at(current.folder)
            self._declare(scope, current)
            for folder, manifest, entry in self._children(scope, current.manifest):
                first, lister = listed_at.setdefault(os.path.realpath(folder), (entry, current.folder))
                if lister != current.folder:
                    raise ManifestError(
                        f"subproject {shown_path(folder)} is listed by two manifests",
                        entry.position,
                        "list it once, so that it has one parent to inherit from",
                        [note("it is also listed here", first.position)],
                    )
                if first is entry:
                    loaded.append(
                        current._replace(folder=folder, manifest=manifest, parents=(*current.parents, current))
                    )
        return loaded

    def add_fetched(self, name: Text) -> list[Subproject]:
        folder = self.scope.fetches.get(name).folder
        if not (manifest := self._manifest(folder)):
            hint = f"name its files in a target of your own, as in sources: [$(fetch.{name.value})/src/*.cu]"
            raise ManifestError(f"'{name.value}' has no {NAMES[0]}, so it has no targets", name.position, hint)
        if other := self.subprojects.get(folder):
            place = other.place or "the root"
            raise ManifestError(f"'{name.value}' is already part of this build, as {place}", name.position)
        parent = self._fetched_by[name.value]
        return self.add(Subproject(folder, manifest, (*parent.parents, parent), folder, name.value))

    def _declare(self, scope: Scope, subproject: Subproject) -> None:
        manifest = subproject.manifest
        for name, option in manifest.options.items():
            default = scope._replace(allows_hidden=True).text(option.default)
            self._defaults.setdefault(name.value, Default(scope, option.default, default.value))
            self.options.declare(name, option, default, len(subproject.parents))
        for name in manifest.checks:
            check_variable_name(name, "a check")
            if setting := scope.options.get(name.value):
                other = note("the option is here", setting.name.position)
                raise ManifestError(f"'{name.value}' is both a check and an option", name.position, notes=[other])
        for name, request in manifest.fetch.items():
            address = functools.partial(expand_address, scope, defaults=self._defaults)
            source = read_source(name, request, subproject.folder, scope.text, address)
            scope.fetches.declare(source, subproject.top if subproject.fetch_name else "")
            self._fetched_by.setdefault(name.value, subproject)

    def _children(self, scope: Scope, manifest: Block) -> Iterator[tuple[str, Block, Text]]:
        globs = scope.globs
        for block in blocks_holding(scope, manifest, "subprojects"):
            for entry in scope.texts(block.subprojects):
                folders = globs.folders(scope.folder, entry.value)
                if globs.is_pattern(scope.folder, entry.value):
                    folders = [folder for folder in folders if folder != scope.folder and self._manifest(folder)]
                for folder in folders:
                    if not folder.startswith(os.path.join(scope.here.top, "")):
                        hint = "move the root manifest to a folder above both"
                        if fetched := scope.fetches.holding(folder):
                            hint = f"a fetched source needs no listing: write deps: [{fetched.source.name}//:TARGET]"
                        raise ManifestError(f"subproject '{entry.value}' is not below the root", entry.position, hint)
                    child = self._manifest(folder)
                    if not child:
                        raise ManifestError(f"subproject '{entry.value}' has no {NAMES[0]}", entry.position)
                    yield folder, child, Text(*entry)


def load_tree(
    folder: str, scope_at: Callable[[str], Scope], given_options: Mapping[str, str], watcher: Watcher, text: str = ""
) -> Tree:
    """Loads the highest project above `folder` that lists it, or else `folder` by itself.

    `scope_at` gives the scope at a root, before its manifests are read. A `text` stands for the folder's manifest.
    """

    @functools.cache
    def manifest_in(place: str) -> Block | None:
        if text and place == folder:
            return load_manifest(Document(f"{folder}/{NAMES[0]}", text))
        path = find_manifest(place, watcher)
        return load_manifest(read_document(path)) if path else None

    if not manifest_in(folder):
        raise UsageError(f"there is no {NAMES[0]} in {folder}", hint="run gencuda in the project's folder")
    for top in (*reversed(folders_above(folder)[1:-1]), folder):
        if (root := manifest_in(top)) and (top == folder or root.find({"subprojects"})):
            tree = Tree(scope_at(top), given_options, manifest_in)
            tree.add(Subproject(top, root, (), top))
            if folder in tree.subprojects:
                break
    if not tree.scope.fetches.declared:  # Otherwise a manifest that is yet to be fetched may declare more.
        tree.options.check_all_known()
    return tree


def report_slips(tree: Tree, report: Report) -> Report:
    """Warns of likely slips, and returns a way to report that leaves out what follows from them."""
    slips = review({subproject.folder: subproject.manifest for subproject in tree.subprojects.values()})
    for slip in slips:
        report(slip)
    explained = {slip.position for slip in slips}
    return lambda notice: None if notice.level == "warning" and notice.position in explained else report(notice)
