"""Resolves a generated target's command, and what it reads."""

from __future__ import annotations

import os
from collections.abc import Mapping

from gencuda.errors import ManifestError
from gencuda.layout import is_within
from gencuda.resolve.artifacts import generated_folder
from gencuda.resolve.built_paths import scope_with_built_paths
from gencuda.resolve.data import resolve_data
from gencuda.resolve.merge import last, unique
from gencuda.resolve.records import Generator
from gencuda.resolve.units import Unit


def resolve_generator(unit: Unit, units: Mapping[str, Unit]) -> Generator | None:
    if unit.type != "generated":
        return None
    scope = scope_with_built_paths(unit, units)
    globs = scope.context.globs
    written = last(block.command for block in unit.outline.blocks)
    command = [argument.value for argument in scope.arguments(written)] if written else []
    if not command:
        raise ManifestError("a generated target needs a 'command'", unit.outline.declaration.position)
    command[:0] = _runner_of(unit, units, command[0])
    inputs = [path for need in unit.outline.needs for path in units[need.declaration.label].artifacts]
    inputs += (
        copy.destination for need in unit.outline.needs for copy in resolve_data(units[need.declaration.label], units)
    )
    for block in unit.outline.blocks:
        for entry in scope.texts(block.inputs):
            if entry.value not in inputs:
                inputs += globs.files(scope.folder, entry, "input")
    # A script that is run but not listed would otherwise change unnoticed.
    for argument in command:
        path = os.path.normpath(os.path.join(scope.folder, argument))
        if is_within(path, scope.context.root) and not scope.context.layout.is_built(path) and os.path.isfile(path):
            inputs += [path] * globs.is_file(path)
    return Generator(tuple(command), scope.folder, generated_folder(unit.outline), tuple(unique(inputs)))


def _runner_of(unit: Unit, units: Mapping[str, Unit], program: str) -> tuple[str, ...]:
    for need in unit.outline.needs:
        if program in units[need.declaration.label].artifacts:
            spec = units[need.declaration.label].outline.scope.toolchain.spec
            if not spec.runs_here and not spec.runner:
                message = f"'{need.label.value}' cannot run here: its toolchain '{spec.name}' has no runner"
                raise ManifestError(message, need.label.position, "give that target toolchain: default")
            return spec.runner
    return ()
