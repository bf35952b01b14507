"""Gives `$(out)`, `$(out_dir)` and `$(target.LABEL)` their values."""

import os
from collections.abc import Mapping

from gencuda.errors import ManifestError, Text
from gencuda.manifest.kinds import Makes
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.resolved import Target
from gencuda.resolve.targets.outlines import Outline


def scope_with_built_paths(outline: Outline, target: Target, targets: Mapping[str, Target]) -> Scope:
    named = {f"target.{need.label.value}": targets[need.declaration.label] for need in outline.needs}

    named.setdefault(f"target.{target.name}", target)

    def built_path(name: Text) -> str | None:
        if target.kind.makes is Makes.COMMAND_OUTPUT and name.value in ("out", "out_dir"):
            return target.artifacts[0] if name.value == "out" else outline.generated_folder
        if target.kind.is_program and name.value in ("out", "out_dir"):
            return target.artifacts[0] if name.value == "out" else os.path.dirname(target.artifacts[0])
        other = named.get(name.value)
        if other and len(other.artifacts) != 1 and not other.generator:
            raise ManifestError(f"target '{other.label}' builds {len(other.artifacts)} files, not one", name.position)
        return other.artifacts[0] if other else None

    return outline.scope._replace(built_paths=built_path)
