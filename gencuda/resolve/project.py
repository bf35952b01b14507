"""Resolves a whole project, from the folder that is being configured."""

from __future__ import annotations

import re
from collections.abc import Callable

from gencuda.errors import ManifestError, Notice, Text, UsageError, suggest
from gencuda.layout import Layout
from gencuda.manifest import values
from gencuda.manifest.records import Block, Texts
from gencuda.request import PIPELINES, Request
from gencuda.resolve.assembly import resolve_unit
from gencuda.resolve.conditions import ALL_LANGUAGES, blocks_holding
from gencuda.resolve.context import Context
from gencuda.resolve.declarations import Declaration, Declarations, folder_name
from gencuda.resolve.exports import libraries_to_link
from gencuda.resolve.extras import resolve_data, resolve_generator, resolve_test
from gencuda.resolve.installations import resolve_installation
from gencuda.resolve.links import Linker
from gencuda.resolve.merge import last, unique
from gencuda.resolve.outlines import Outline, Outliner
from gencuda.resolve.profiles import BUILT_IN_PROFILES
from gencuda.resolve.records import Project, Target
from gencuda.resolve.scope import Scope
from gencuda.resolve.sources import ArchRequest
from gencuda.resolve.subprojects import Loader, Subproject
from gencuda.resolve.support import collect_support
from gencuda.resolve.toolchains import scope_for
from gencuda.resolve.units import Unit
from gencuda.toolchain.launchers import Launcher, find_launcher
from gencuda.toolchain.libraries import Library
from gencuda.toolchain.machine import NVCC_VARIABLES, SEARCH_VARIABLES, Machine
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain


def resolve_project(layout: Layout, request: Request, machine: Machine, report: Callable[[Notice], None]) -> Project:
    folder, toolchain = layout.source, Toolchain(machine, request, report, Spec())
    toolchain.check_request()
    context, subprojects = Loader(machine.watcher).load(
        folder, lambda root: Context(root, layout, request, machine, toolchain, report)
    )
    context.options.check_all_known()
    root, scope = subprojects[0].manifest, Scope.at(context, context.root)
    context.profile_blocks = _choose_profile(scope, subprojects)
    arches = _project_arches(scope_for(scope, subprojects[0], root, "arches", "ptx"), root)
    scope = arches.applied_to(scope)
    context.pools = _pools(scope, root)

    declarations = Declarations(context, subprojects, lambda: arches.select(scope).code)
    exported = declarations.find_by_any_name(folder, request.export) if request.export else None
    wanted = [exported] if exported else _wanted(declarations, subprojects, folder)
    outlines = Outliner(declarations, arches).in_dependency_order(wanted)
    units, targets = _resolve_targets(outlines, Linker(exported.label if exported else ""))
    export = _export(units[exported.label]) if exported else ()

    with_cuda = next((target for target in targets if target.has_device_code), None)
    name = root.name.value if root.name and "$(" not in root.name.value else folder_name(context.root)
    support = collect_support(context, targets, export)
    launcher = _launcher(scope, root, targets)
    return Project(
        name=name,
        version=scope.text(root.version).value if root.version else "",
        root=context.root,
        folder=folder,
        profile=context.profile,
        options=tuple(context.options.settings.values()),
        launcher=launcher,
        pipeline="nvcc" if launcher else _pipeline(scope, root),
        pools=context.pools,
        toolchain=with_cuda.toolchain if with_cuda else toolchain,
        arches=with_cuda and arches.select(scope._replace(toolchain=with_cuda.toolchain)),
        targets=tuple(targets),
        environment=dict.fromkeys(NVCC_VARIABLES) | {name: machine.getenv(name) for name in SEARCH_VARIABLES},
        support=support,
        has_stubs=any(outline.is_stubbed for outline in outlines),
        export=export,
        inputs=(*machine.watcher.existing_files(), *context.globs.searched),
    )


def _resolve_targets(outlines: list[Outline], linker: Linker) -> tuple[dict[str, Unit], list[Target]]:
    units: dict[str, Unit] = {}
    targets: dict[str, Target] = {}
    for outline in outlines:
        declaration = outline.declaration
        unit = units[declaration.label] = resolve_unit(outline, units)
        targets[unit.label] = Target(
            label=unit.label,
            name=declaration.name,
            folder=outline.scope.folder,
            type=unit.type,
            position=declaration.position,
            toolchain=outline.scope.toolchain,
            artifacts=unit.artifacts,
            symlink=unit.symlink,
            deps=tuple(unique(need.declaration.label for need in outline.needs)),
            sources=tuple(unit.sources),
            generated_inputs=tuple(path for dep in unit.visible if dep.type == "generated" for path in dep.artifacts),
            pool=last(layer.pool for layer in unit.layers if layer.languages == ALL_LANGUAGES) or "",
            link=linker.plan(unit),
            device_files=unit.device_files,
            embeddings=unit.embeddings,
            generator=resolve_generator(unit, units),
            data=resolve_data(unit, units),
            test=resolve_test(unit),
            installation=None,
        )
        if installation := resolve_installation(unit, units, targets):
            targets[unit.label] = targets[unit.label]._replace(installation=installation)
    linker.check_run_paths(units.values())
    return units, list(targets.values())


def _choose_profile(scope: Scope, subprojects: list[Subproject]) -> list[Block]:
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


def _project_arches(scope: Scope, root: Block) -> ArchRequest:
    def chosen(flag: str | None, variable: str, written: list[Texts]) -> Texts:
        given = flag or scope.context.machine.getenv(variable)
        return (Text(given),) if given else scope.texts(last(item or None for item in written) or ())

    request, blocks = scope.context.request, blocks_holding(scope, root, "arches", "ptx")
    return ArchRequest(
        chosen(request.arches, "CUDA_ARCHS", [block.arches for block in blocks]),
        chosen(request.ptx, "CUDA_PTX_ARCHS", [block.ptx for block in blocks]),
    )


def _pipeline(scope: Scope, root: Block) -> str:
    given = scope.context.request.pipeline
    written = Text(given) if given else last(block.pipeline for block in blocks_holding(scope, root, "pipeline"))
    return values.choice(scope.text(written), PIPELINES, "pipeline") if written else "nvcc"


def _launcher(scope: Scope, root: Block, targets: list[Target]) -> Launcher | None:
    context = scope.context
    if not context.request.launcher or context.request.launcher == "none":
        return None
    launcher = find_launcher(context.machine, context.request.launcher)
    if _pipeline(scope, root) == "staged":
        context.report(Notice("note", "a launcher wraps whole nvcc commands, so the plain pipeline is used"))
    for toolkit in unique(target.toolchain.require_toolkit() for target in targets if target.has_device_code):
        if objection := launcher.objection(toolkit):
            context.report(Notice("warning", f"{objection}, so CUDA sources are compiled without it"))
    return launcher


def _pools(scope: Scope, root: Block) -> dict[str, int]:
    pools = {}
    for block in blocks_holding(scope, root, "pools"):
        for name, jobs in block.pools.items():
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name.value) or name.value == "console":
                hint = "use letters, digits, '_' and '-'; 'console' is Ninja's own"
                raise ManifestError(f"'{name.value}' cannot be a pool's name", name.position, hint)
            pools[name.value] = int(values.positive(scope.text(jobs), "a pool's size", whole=True))
    return pools


def _wanted(declarations: Declarations, subprojects: list[Subproject], folder: str) -> list[Declaration]:
    wanted = [
        declaration
        for declaration in declarations.by_label.values()
        if f"{declaration.subproject.folder}/".startswith(f"{folder}/") and not declaration.disabled_at
    ]
    if not wanted:
        manifest = next(subproject.manifest for subproject in subprojects if subproject.folder == folder)
        hint = "add `sources`, `targets` or `subprojects`; or enable a target"
        raise ManifestError("there is nothing to build", manifest.position, hint)
    return wanted


def _export(unit: Unit) -> tuple[Library, ...]:
    if unit.type not in ("static_library", "shared_library"):
        raise UsageError(f"'{unit.label}' is of type {unit.type}; only a static or shared library can be exported")
    return libraries_to_link(unit)
