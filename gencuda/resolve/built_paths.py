"""Gives `$(out)`, `$(out_dir)` and `$(target.LABEL)` their values."""

from __future__ import annotations

from collections.abc import Mapping

from gencuda.errors import ManifestError, Text
from gencuda.resolve.artifacts import generated_folder
from gencuda.resolve.scope import Scope
from gencuda.resolve.units import Unit


def scope_with_built_paths(unit: Unit, units: Mapping[str, Unit]) -> Scope:
    named = {f"target.{need.label.value}": units[need.declaration.label] for need in unit.outline.needs}

    def built_path(name: Text) -> str | None:
        if unit.type == "generated" and name.value in ("out", "out_dir"):
            return unit.artifacts[0] if name.value == "out" else generated_folder(unit.outline)
        other = named.get(name.value)
        if other and len(other.artifacts) != 1 and other.type != "generated":
            raise ManifestError(f"target '{other.label}' builds {len(other.artifacts)} files, not one", name.position)
        return other.artifacts[0] if other else None

    return unit.outline.scope._replace(built_paths=built_path)
