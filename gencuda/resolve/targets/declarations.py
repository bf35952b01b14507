"""Names every target of a monorepo, and finds one by its label."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.errors import ManifestError, Position, Text, note, suggest
from gencuda.manifest.blocks import Block
from gencuda.manifest.labels import TargetNames
from gencuda.manifest.load import is_single_target
from gencuda.resolve.evaluate.conditions import blocks_holding, variants
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.evaluate.subprojects import Subproject
from gencuda.resolve.settings.toolchains import scope_for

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


class Declarations:
    def __init__(self, at_root: Scope, subprojects: list[Subproject], profile: list[Block]) -> None:
        self._at_root = at_root
        self.by_label: dict[str, Declaration] = {}
        for subproject in subprojects:
            for declaration in self._declare(subproject, at_root.at(subproject.folder), profile):
                first = self.by_label.setdefault(declaration.label, declaration)
                if first is not declaration:
                    raise _declared_twice(declaration, first)

    def _declare(self, subproject: Subproject, scope: Scope, profile: list[Block]) -> Iterator[Declaration]:
        manifest = subproject.manifest
        if is_single_target(manifest):
            written = [(manifest.name or Text(folder_name(subproject.folder), manifest.position), manifest)]
        else:
            parts = blocks_holding(scope_for(scope, subproject, profile, manifest, "targets"), manifest, "targets")
            written = [entry for part in parts for entry in part.targets.items()]
        for name, block in written:
            for variant in variants(scope_for(scope, subproject, profile, block, "matrix"), block):
                variant = variant._replace(toolchain=scope.toolchain, package_versions={})
                judge = scope_for(variant, subproject, profile, block, "enabled")
                switches = [part.enabled for part in blocks_holding(judge, block, "enabled")]
                disabled = switches[-1] if switches and not variant.boolean(switches[-1]) else None
                final_name = check_name(variant.text(name), "a target's name")
                label = _label(self._at_root.from_root(subproject.folder), final_name)
                position = name.position or block.position
                yield Declaration(
                    label, final_name, position, subproject, block, variant, disabled and disabled.position
                )

    def _split(self, folder: str, label: Text) -> tuple[str, str]:
        """The place of the manifest that a label names, and the target's name."""
        path, colon, name = label.value.rpartition(":")
        if not colon and "/" in name:
            path, name = name, ""
        start = self._at_root.root if path.startswith("//") else folder
        found_in = os.path.normpath(os.path.join(start, path.lstrip("/")))
        place = os.path.relpath(found_in, self._at_root.root) if found_in != self._at_root.root else ""
        return place, name or folder_name(found_in)

    def look_up(self, folder: str, label: Text) -> Declaration | None:
        return self.by_label.get(_label(*self._split(folder, label)))

    def find(self, folder: str, label: Text) -> Declaration:
        """The enabled target that a label names, as written in the manifest of `folder`."""
        declaration = self.look_up(folder, label)
        if not declaration:
            raise self._unknown(folder, label, *self._split(folder, label))
        if declaration.disabled_at:
            switch = note("it is disabled here", declaration.disabled_at)
            hint = "put the dependency in a `when` block with the same condition"
            raise ManifestError(f"target '{label.value}' is disabled", label.position, hint, [switch])
        return declaration

    def find_by_any_name(self, folder: str, name: str) -> Declaration:
        """As the command line names it, or else as a manifest would."""
        names = TargetNames((label, other.subproject.folder == folder) for label, other in self.by_label.items())
        if label := names.find(name):
            name = f"//{label}" if ":" in label else f"//:{label}"
        return self.find(folder, Text(name))

    def _unknown(self, folder: str, label: Text, place: str, name: str) -> ManifestError:
        def spelled(declaration: Declaration) -> str:
            if declaration.subproject.folder == folder:
                return declaration.name
            return f"//{self._at_root.from_root(declaration.subproject.folder)}:{declaration.name}"

        everything = list(self.by_label.values())
        there = [other for other in everything if self._at_root.from_root(other.subproject.folder) == place]
        namesakes = [other for other in everything if other.name == name]
        hint = suggest(label.value, map(spelled, namesakes or there or everything))
        if "::" in label.value or (label.value in ("m", "dl", "rt", "pthread") and not namesakes):
            hint = "`deps` names this project's targets; other libraries go under `libs` or `packages`"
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
