"""Resolves what a target does besides compiling: its generator, its data and its test."""

from __future__ import annotations

import os
from collections.abc import Mapping

from gencuda.errors import ManifestError, Text
from gencuda.manifest import values
from gencuda.manifest.records import LINKED_TYPES
from gencuda.plans import Test
from gencuda.resolve.artifacts import generated_folder
from gencuda.resolve.links import Closure
from gencuda.resolve.merge import last, unique
from gencuda.resolve.outlines import Need
from gencuda.resolve.records import Copy, Generator
from gencuda.resolve.scope import Scope
from gencuda.resolve.units import Unit

DEFAULT_TIMEOUT_SECONDS = 300.0


def _scope_with_built_paths(unit: Unit, units: Mapping[str, Unit]) -> Scope:
    named = {f"target.{need.label.value}": units[need.declaration.label] for need in unit.outline.needs}

    def built_path(name: Text) -> str | None:
        if unit.type == "generated" and name.value in ("out", "out_dir"):
            return unit.artifacts[0] if name.value == "out" else generated_folder(unit.outline)
        other = named.get(name.value)
        if other and len(other.artifacts) != 1 and other.type != "generated":
            raise ManifestError(f"target '{other.label}' builds {len(other.artifacts)} files, not one", name.position)
        return other.artifacts[0] if other else None

    return unit.outline.scope._replace(built_paths=built_path)


def _is_built(scope: Scope, path: str) -> bool:
    return path.startswith(scope.context.layout.build + "/")


def resolve_generator(unit: Unit, units: Mapping[str, Unit]) -> Generator | None:
    if unit.type != "generated":
        return None
    scope = _scope_with_built_paths(unit, units)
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
        if path.startswith(scope.context.root + "/") and not _is_built(scope, path) and os.path.isfile(path):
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


def resolve_data(unit: Unit, units: Mapping[str, Unit]) -> tuple[Copy, ...]:
    if not any(block.data for block in unit.outline.blocks):
        return ()
    scope = _scope_with_built_paths(unit, units)
    globs = scope.context.globs
    copies = []
    built = {f"$(target.{need.label.value})": units[need.declaration.label].artifacts for need in unit.outline.needs}
    for written in (written for block in unit.outline.blocks for written in block.data):
        entry = written if built.get(written.value) else scope.text(written)
        path = globs.path(scope.folder, entry.value)
        if not entry.value:
            continue
        if entry.value in built or _is_built(scope, entry.value):
            names = {file: os.path.basename(file) for file in built.get(entry.value, [path])}
        elif os.path.isdir(path):
            names = {file: os.path.relpath(file, os.path.dirname(path)) for file in globs.files_below(path)}
        else:
            names = {file: os.path.basename(file) for file in globs.files(scope.folder, entry, "data file")}
        beside = os.path.dirname(unit.artifacts[0])
        copies += [Copy(file, f"{beside}/{name}", entry.position) for file, name in names.items()]
    for need in (need for need in unit.outline.needs if need.kind == "file"):
        _check_may_be_copied(units[need.declaration.label], need, unit)
    return tuple(copies)


def _check_may_be_copied(copied: Unit, need: Need, owner: Unit) -> None:
    """A run path is relative to its file. `../lib` holds wherever one manifest's artifacts go; nothing else does."""
    shared = Closure.of(copied.deps).shared_libraries if copied.type in LINKED_TYPES else []
    if shared and copied.outline.scope.folder != owner.outline.scope.folder:
        message = f"a copy of '{copied.label}' here would not find the shared library '{shared[0].label}'"
        raise ManifestError(
            message, need.label.position, "link that library statically, or use the file where it is built"
        )


def resolve_test(unit: Unit) -> Test | None:
    scope = unit.outline.scope
    test = last(block.test for block in unit.outline.blocks)
    if not test or not scope.boolean(test.enabled):
        return None
    for name in test.env:
        if "=" in name.value or not name.value:
            raise ManifestError(f"'{name.value}' cannot be an environment variable", name.position)
    timeout = values.positive(scope.text(test.timeout), "timeout", whole=False) if test.timeout else None
    return Test(
        args=tuple(argument.value for argument in scope.arguments(test.args)),
        env={name.value: scope.text(value).value for name, value in test.env.items()},
        gpu=scope.boolean(test.gpu),
        timeout=timeout or DEFAULT_TIMEOUT_SECONDS,
    )
