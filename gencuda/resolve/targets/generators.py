"""Resolves a generated target's command, and what it reads."""

import os
import sys
from collections.abc import Mapping

from gencuda.actions.traces import digest
from gencuda.disk.layout import Layout, is_within
from gencuda.errors import ManifestError
from gencuda.manifest.kinds import Makes
from gencuda.resolve.resolved import Generator, Target
from gencuda.resolve.settings.merge import last, unique
from gencuda.resolve.targets.built_paths import scope_with_built_paths
from gencuda.resolve.targets.outlines import Outline


def resolve_generator(
    outline: Outline, target: Target, targets: Mapping[str, Target], layout: Layout
) -> Generator | None:
    if target.kind.makes is not Makes.COMMAND_OUTPUT or target.written:
        return None
    scope = scope_with_built_paths(outline, target, targets)
    written = last(block.command for block in outline.blocks)
    command = [argument.value for argument in scope.arguments(written)] if written else []
    if not command:
        raise ManifestError("a generated target needs a 'command', or a 'template' or 'text'", target.position)
    for block in (block for block in outline.blocks if block.values):
        raise ManifestError("'values' are for a 'template', and this target has none", block.keys["values"])
    command[:0] = _runner_of(outline, targets, command[0])
    needed = [targets[label] for label in target.needs]
    inputs = [path for dep in needed for path in (*dep.artifacts, *(copy.destination for copy in dep.data))]
    for entry in (entry for block in outline.blocks for entry in scope.texts(block.inputs)):
        if entry.value not in inputs:
            inputs += scope.globs.files(scope.folder, entry, "input")
    # A script that is run but not listed would otherwise change unnoticed.
    for argument in (part for word in command for part in (word, word.partition("=")[2]) if part):
        path = os.path.normpath(os.path.join(scope.folder, argument))
        is_source = any(is_within(path, folder) for folder in scope.source_folders) and not layout.is_built(path)
        is_ours = argument != sys.executable and is_source
        if is_ours and os.path.isfile(path) and scope.globs.is_file(path):
            inputs.append(path)
    folders, python = (scope.folder, outline.generated_folder), (sys.executable, digest(sys.prefix, sys.version)[:8])
    always = scope.boolean(last(block.always for block in outline.blocks))
    named = last(block.depfile for block in outline.blocks)
    depfile = os.path.normpath(os.path.join(outline.generated_folder, scope.text(named).value)) if named else ""
    if named and not is_within(depfile, outline.generated_folder):
        raise ManifestError("a 'depfile' must lie below $(out_dir), as the outputs do", named.position)
    return Generator(tuple(command), *folders, tuple(unique(inputs)), *python, depfile, always)


def _runner_of(outline: Outline, targets: Mapping[str, Target], program: str) -> tuple[str, ...]:
    for need in outline.needs:
        if program in (dep := targets[need.declaration.label]).artifacts:
            if not dep.spec.runs_here and not dep.spec.runner:
                message = f"'{need.label.value}' cannot run here: its toolchain '{dep.spec.name}' has no runner"
                raise ManifestError(message, need.label.position, "give that target toolchain: default")
            return dep.spec.runner
    return ()
