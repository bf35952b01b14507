"""The choices that hold for a whole build, made from the flags, the environment and the root manifest."""

from __future__ import annotations

import re

from gencuda.errors import ManifestError, Notice, Text, UsageError, suggest
from gencuda.manifest import values
from gencuda.manifest.records import Block, Texts
from gencuda.request import PIPELINES
from gencuda.resolve.arches import ArchRequest
from gencuda.resolve.conditions import blocks_holding
from gencuda.resolve.merge import last, unique
from gencuda.resolve.profiles import BUILT_IN_PROFILES
from gencuda.resolve.records import Target
from gencuda.resolve.scope import Scope
from gencuda.resolve.subprojects import Subproject
from gencuda.toolchain.launchers import Launcher, find_launcher


def choose_profile(scope: Scope, subprojects: list[Subproject]) -> list[Block]:
    context = scope.context
    written = [
        (name.value, block)
        for part in blocks_holding(scope, subprojects[0].manifest, "profiles")
        for name, block in part.profiles.items()
    ]
    names = {*BUILT_IN_PROFILES, *(name for name, _ in written)}
    if context.profile not in names and context.profile.lower() in names:
        context.profile = context.profile.lower()
    if context.profile not in names:
        raise UsageError(f"unknown profile '{context.profile}'", hint=suggest(context.profile, names))
    # A subproject may test for a profile that it has when it is built alone.
    context.known_profiles = names | {name.value for other in subprojects for name in other.manifest.profiles}
    return [block for name, block in written if name == context.profile]


def choose_arches(scope: Scope, root: Block) -> ArchRequest:
    def chosen(flag: str | None, variable: str, written: list[Texts]) -> Texts:
        given = flag or scope.context.machine.getenv(variable)
        return (Text(given),) if given else scope.texts(last(item or None for item in written) or ())

    request, blocks = scope.context.request, blocks_holding(scope, root, "arches", "ptx")
    return ArchRequest(
        chosen(request.arches, "CUDA_ARCHS", [block.arches for block in blocks]),
        chosen(request.ptx, "CUDA_PTX_ARCHS", [block.ptx for block in blocks]),
    )


def choose_pipeline(scope: Scope, root: Block) -> str:
    given = scope.context.request.pipeline
    written = Text(given) if given else last(block.pipeline for block in blocks_holding(scope, root, "pipeline"))
    return values.choice(scope.text(written), PIPELINES, "pipeline") if written else "nvcc"


def choose_launcher(scope: Scope, root: Block, targets: list[Target]) -> Launcher | None:
    context = scope.context
    if not context.request.launcher or context.request.launcher == "none":
        return None
    launcher = find_launcher(context.machine, context.request.launcher)
    if choose_pipeline(scope, root) == "staged":
        context.report(Notice("note", "a launcher wraps whole nvcc commands, so the plain pipeline is used"))
    for toolkit in unique(target.toolchain.require_toolkit() for target in targets if target.has_device_code):
        if objection := launcher.objection(toolkit):
            context.report(Notice("warning", f"{objection}, so CUDA sources are compiled without it"))
    return launcher


def choose_pools(scope: Scope, root: Block) -> dict[str, int]:
    pools = {}
    for block in blocks_holding(scope, root, "pools"):
        for name, jobs in block.pools.items():
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name.value) or name.value == "console":
                hint = "use letters, digits, '_' and '-'; 'console' is Ninja's own"
                raise ManifestError(f"'{name.value}' cannot be a pool's name", name.position, hint)
            pools[name.value] = int(values.positive(scope.text(jobs), "a pool's size", whole=True))
    return pools
