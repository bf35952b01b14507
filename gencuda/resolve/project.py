"""Resolves a whole project, from the folder that is being configured."""

from __future__ import annotations

from collections.abc import Callable

from gencuda.errors import ManifestError, Notice, UsageError
from gencuda.layout import Layout, is_within
from gencuda.request import Request
from gencuda.resolve.assembly import resolve_unit
from gencuda.resolve.choices import choose_arches, choose_launcher, choose_pipeline, choose_pools, choose_profile
from gencuda.resolve.conditions import ALL_LANGUAGES
from gencuda.resolve.context import Context
from gencuda.resolve.data import resolve_data
from gencuda.resolve.declarations import Declaration, Declarations, folder_name
from gencuda.resolve.exports import libraries_to_link
from gencuda.resolve.generators import resolve_generator
from gencuda.resolve.installations import resolve_installation
from gencuda.resolve.links import Linker
from gencuda.resolve.merge import last, unique
from gencuda.resolve.outlines import Outline, Outliner
from gencuda.resolve.records import Project, Target
from gencuda.resolve.scope import Scope
from gencuda.resolve.subprojects import Loader, Subproject
from gencuda.resolve.support import collect_support
from gencuda.resolve.testing import resolve_test
from gencuda.resolve.toolchains import scope_for
from gencuda.resolve.units import Unit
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
    context.profile_blocks = choose_profile(scope, subprojects)
    arches = choose_arches(scope_for(scope, subprojects[0], root, "arches", "ptx"), root)
    scope = arches.applied_to(scope)
    context.pools = choose_pools(scope, root)

    declarations = Declarations(context, subprojects, lambda: arches.select(scope).code)
    exported = declarations.find_by_any_name(folder, request.export) if request.export else None
    wanted = [exported] if exported else _wanted(declarations, subprojects, folder)
    outlines = Outliner(declarations, arches).in_dependency_order(wanted)
    units, targets = _resolve_targets(outlines, Linker(exported.label if exported else ""))
    export = _export(units[exported.label]) if exported else ()

    with_cuda = next((target for target in targets if target.has_device_code), None)
    name = root.name.value if root.name and "$(" not in root.name.value else folder_name(context.root)
    support = collect_support(context, targets, export)
    launcher = choose_launcher(scope, root, targets)
    return Project(
        name=name,
        version=scope.text(root.version).value if root.version else "",
        root=context.root,
        folder=folder,
        profile=context.profile,
        options=tuple(context.options.settings.values()),
        launcher=launcher,
        pipeline="nvcc" if launcher else choose_pipeline(scope, root),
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


def _wanted(declarations: Declarations, subprojects: list[Subproject], folder: str) -> list[Declaration]:
    wanted = [
        declaration
        for declaration in declarations.by_label.values()
        if is_within(declaration.subproject.folder, folder) and not declaration.disabled_at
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
