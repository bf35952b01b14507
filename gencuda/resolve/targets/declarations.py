"""Names every target of a monorepo, and finds one by its label."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.errors import ManifestError, Position, Text, note, suggest
from gencuda.manifest.blocks import Block
from gencuda.manifest.labels import TargetNames
from gencuda.manifest.load import is_single_target
from gencuda.resolve.evaluate.arches import ArchRequest
from gencuda.resolve.evaluate.conditions import blocks_holding, variants
from gencuda.resolve.evaluate.lineage import Subproject
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.evaluate.subprojects import Tree
from gencuda.resolve.settings.toolchains import choose_toolchain, scope_for

_NOT_IN_A_NAME = re.compile(r"[^\w .+=@-]|^[ .@-]| $")


class Declaration(NamedTuple):
    """A target's entry in the table of labels. Only those that the build needs are looked at further."""

    label: str
    name: str
    position: Position
    subproject: Subproject
    block: Block
    scope: Scope
    disabled_at: Position | None
    lacks_arches: bool = False
    """It is disabled because it supports none of the requested arches."""

    @property
    def is_whole_manifest(self) -> bool:
        return self.block is self.subproject.manifest


def check_name(name: Text, what: str) -> str:
    if not name.value or _NOT_IN_A_NAME.search(name.value):
        hint = "use letters, digits and . _ + -, starting with a letter or digit"
        raise ManifestError(f"'{name.value}' cannot be {what}", name.position, hint)
    return name.value


def folder_name(folder: str) -> str:
    return _NOT_IN_A_NAME.sub("_", os.path.basename(folder))


def _label(folder: str, name: str) -> str:
    return f"{folder}:{name}" if folder else name


def arches_of(project: ArchRequest, scope: Scope, declaration: Declaration) -> ArchRequest | None:
    """Returns a target's arches, or None if it supports none of them. `scope` has the target's toolchain."""
    block = declaration.block
    arches = project if declaration.is_whole_manifest else project.narrowed(project.applied_to(scope), block)
    return arches.limited(scope, block, f"'{declaration.label}'")


class Declarations:
    def __init__(self, at_root: Scope, tree: Tree, profile: list[Block], arches: ArchRequest) -> None:
        self._at_root, self._tree, self.profile, self.arches = at_root, tree, profile, arches
        self._fetched_tops: dict[str, str] = {}
        self.by_label: dict[str, Declaration] = {}
        self._add(list(tree.subprojects.values()), at_root)

    def _add(self, subprojects: list[Subproject], scope: Scope) -> None:
        for subproject in subprojects:
            for declaration in self._declare(subproject, scope.at(subproject.folder)):
                first = self.by_label.setdefault(declaration.label, declaration)
                if first is not declaration:
                    raise _declared_twice(declaration, first)

    def _declare(self, subproject: Subproject, scope: Scope) -> Iterator[Declaration]:
        manifest, profile = subproject.manifest, self.profile
        if is_single_target(manifest):
            own_name = folder_name(
                subproject.folder if subproject.from_top else subproject.fetch_name or subproject.top
            )
            written = [(manifest.name or Text(own_name, manifest.position), manifest)]
        else:
            parts = blocks_holding(scope_for(scope, subproject, profile, manifest, "targets"), manifest, "targets")
            written = [entry for part in parts for entry in part.targets.items()]
        for name, block in written:
            for variant in variants(scope_for(scope, subproject, profile, block, "matrix"), block):
                variant = variant._replace(toolchain=scope.toolchain, packages_asked={})
                judge = scope_for(variant, subproject, profile, block, "enabled")
                switches = [part.enabled for part in blocks_holding(judge, block, "enabled")]
                disabled = switches[-1] if switches and not judge.boolean(switches[-1]) else None
                final_name = check_name(variant.text(name), "a target's name")
                label, position = _label(subproject.place, final_name), name.position or block.position
                declaration = Declaration(
                    label, final_name, position, subproject, block, variant, disabled and disabled.position
                )
                if not disabled and (limit := block.find({"supported_arches"})):
                    tooled = choose_toolchain(variant, subproject, profile, block)[0]
                    if not arches_of(self.arches, tooled, declaration):
                        declaration = declaration._replace(disabled_at=limit[1], lacks_arches=True)
                yield declaration

    def _fetched_top(self, name: Text) -> str:
        """Fetches the source if need be, and declares its targets."""
        if name.value not in self._fetched_tops:
            subprojects = self._tree.add_fetched(name)
            self._fetched_tops[name.value] = subprojects[0].folder
            # It may test for a profile that it has when it is built alone.
            profiles = {profile.value for subproject in subprojects for profile in subproject.manifest.profiles}
            self._add(subprojects, self._at_root._replace(known_profiles=self._at_root.known_profiles | profiles))
        return self._fetched_tops[name.value]

    def _split(self, folder: str, label: Text) -> tuple[str, str]:
        """The place of the manifest that a label names, and the target's name."""
        here = self._tree.subprojects[folder]
        fetch_name, slashes, rest = label.value.partition("//")
        if slashes and fetch_name in self._at_root.fetches.declared:
            here = self._tree.subprojects[self._fetched_top(Text(fetch_name, label.position))]
            if not rest:  # Its only target, or else its namesake.
                own = [other.name for other in self.by_label.values() if other.subproject is here]
                return here.place, own[0] if len(own) == 1 else fetch_name
            if _label(here.place, rest) in self.by_label:
                return here.place, rest
            label = Text(f"//{rest}")
        path, colon, name = label.value.rpartition(":")
        if not colon and "/" in name:
            path, name = name, ""
        found_in = os.path.normpath(os.path.join(here.top if path.startswith("//") else here.folder, path.lstrip("/")))
        from_top = os.path.relpath(found_in, here.top) if found_in != here.top else ""
        place = f"{here.fetch_name}//{from_top}" if here.fetch_name else from_top
        return place, name or folder_name(found_in if from_top else here.fetch_name or found_in)

    def look_up(self, folder: str, label: Text) -> Declaration | None:
        return self.by_label.get(_label(*self._split(folder, label)))

    def find(self, folder: str, label: Text) -> Declaration:
        """The enabled target that a label names, as written in the manifest of `folder`."""
        declaration = self.look_up(folder, label)
        if not declaration:
            raise self._unknown(folder, label, *self._split(folder, label))
        if declaration.disabled_at:
            reason = "it supports none of the requested arches" if declaration.lacks_arches else "it is disabled here"
            switch = note(reason, declaration.disabled_at)
            hint = "put the dependency in a `when` block with the same condition"
            raise ManifestError(f"target '{label.value}' is disabled", label.position, hint, [switch])
        return declaration

    def find_by_any_name(self, folder: str, name: str) -> Declaration:
        """Finds a target as the command line names it, or else as a manifest would."""
        names = TargetNames((label, other.subproject.folder == folder) for label, other in self.by_label.items())
        if label := names.find(name):
            name = label if "//" in label else f"//{label}" if ":" in label else f"//:{label}"
        return self.find(folder, Text(name))

    def _unknown(self, folder: str, label: Text, place: str, name: str) -> ManifestError:
        def spelled(declaration: Declaration) -> str:
            if declaration.subproject.folder == folder:
                return declaration.name
            start = "" if declaration.subproject.fetch_name else "//"
            return f"{start}{declaration.subproject.place}:{declaration.name}"

        everything = list(self.by_label.values())
        there = [other for other in everything if other.subproject.place == place]
        namesakes = [other for other in everything if other.name == name]
        hint = suggest(label.value, map(spelled, namesakes or there or everything))
        if "::" in label.value or (label.value in ("m", "dl", "rt", "pthread") and not namesakes):
            hint = "`deps` names this project's targets; other libraries go under `libs` or `packages`"
        start, slashes, _ = label.value.partition("//")
        if label.value in (sources := self._at_root.fetches.declared):
            hint = f"a fetched source's labels start with its name: write {label.value}// or {label.value}//:TARGET"
        elif start and slashes and start not in sources:
            hint = f"no entry of `fetch` is named '{start}'; {suggest(start, sources) or 'declare it there'}"
        notes = [note("this is the manifest that was searched", there[0].subproject.manifest.position)] if there else []
        return ManifestError(
            f"unknown target '{label.value}'", label.position, hint, notes if "/" in label.value else []
        )


def _declared_twice(second: Declaration, first: Declaration) -> ManifestError:
    message = f"two targets are named '{second.name}'"
    if first.block is second.block and second.scope.matrix:
        example = "_".join([second.name, *(f"$({key})" for key in second.scope.matrix)])
        return ManifestError(message, second.position, f"put every matrix key in the name, as in {example}")
    return ManifestError(message, second.position, notes=[note("the other is here", first.position)])
