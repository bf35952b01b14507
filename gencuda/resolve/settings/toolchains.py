"""Chooses each target's toolchain among those that its manifest and the ones above declare."""

import os

from gencuda.errors import ManifestError, Text, suggest
from gencuda.manifest import values
from gencuda.manifest.blocks import Block
from gencuda.resolve.evaluate.conditions import asks_of_platform, blocks_holding
from gencuda.resolve.evaluate.lineage import Subproject
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.settings.layers import layers_of
from gencuda.resolve.settings.merge import Layer, last
from gencuda.toolchain.spec import SYSTEMS, Spec, platform_name

DEFAULT_NAME = "default"
_PROGRAM_KEYS = ("c", "cxx", "ar", "nasm", "nvcc", "cuda_compiler")
_SPEC_KEYS = (*_PROGRAM_KEYS, "os", "cpu", "host", "runner", "defaults")


def choose_toolchain(
    scope: Scope, subproject: Subproject, profile: list[Block], block: Block
) -> tuple[Scope, list[Layer]]:
    """Returns the scope with the toolchain of a target or a whole manifest, and that toolchain's settings."""
    manifests = (*subproject.parents, subproject)
    levels = [(above.folder, above.manifest) for above in manifests]
    levels += [(scope.root, part) for part in profile]
    if block is not subproject.manifest:
        levels.append((subproject.folder, block))
    name = None
    for folder, level in levels:
        here = scope._replace(folder=folder) if level.when or level.toolchain else scope
        for part in blocks_holding(here, level, "toolchain"):
            name = part.toolchain and here.text(part.toolchain)
    if not name:
        return scope, []
    declared = {key.value: (above, block) for above in manifests for key, block in above.manifest.toolchains.items()}
    if name.value not in declared:
        if name.value == DEFAULT_NAME:
            return scope, []
        hint = suggest(name.value, [DEFAULT_NAME, *declared])
        raise ManifestError(f"unknown toolchain '{name.value}'", name.position, hint)
    owner, block = declared[name.value]
    there = scope._replace(folder=owner.folder)
    toolchain = scope.toolchain.other(_spec(there, name.value, blocks_holding(there, block, *_SPEC_KEYS)))
    return scope._replace(toolchain=toolchain), layers_of(there._replace(toolchain=toolchain), block)


def scope_for(scope: Scope, subproject: Subproject, profile: list[Block], block: Block, *keys: str) -> Scope:
    """Returns a scope for the keys that decide whether a target exists, with its toolchain only if they need it."""
    may_ask = asks_of_platform(block, *keys) or (block.find(keys) and subproject.check_names())
    return choose_toolchain(scope, subproject, profile, block)[0] if may_ask else scope


def _spec(scope: Scope, name: str, blocks: list[Block]) -> Spec:
    def program(text: Text | None) -> Text | None:
        """A bare name is looked for on PATH; anything else starts at the manifest."""
        text = text and scope.text(text)
        return Text(os.path.join(scope.folder, text.value), text.position) if text and "/" in text.value else text

    here = Spec()
    written_os, written_cpu = last(block.os for block in blocks), last(block.cpu for block in blocks)
    system = here.os
    if written_os:
        system = values.choice(Text(platform_name(scope.text(written_os).value), written_os.position), SYSTEMS, "os")
    cpu = platform_name(scope.text(written_cpu).value) if written_cpu else here.cpu
    written_runner = last(block.runner for block in blocks)
    runner = list(scope.arguments(written_runner)) if written_runner else []
    if runner and "/" in runner[0].value:
        runner[0] = Text(os.path.join(scope.folder, runner[0].value))
    programs = {key: program(last(getattr(block, key) for block in blocks)) for key in _PROGRAM_KEYS}
    return Spec(
        name=name,
        **programs,
        os=system,
        cpu=cpu,
        runs_here=scope.boolean(last(block.host for block in blocks), default=(system, cpu) == (here.os, here.cpu)),
        runner=tuple(word.value for word in runner),
        defaults=scope.boolean(last(block.defaults for block in blocks), default=True),
    )
