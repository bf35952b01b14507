"""Resolves a whole project, from the folder that is being configured."""

import functools
import sysconfig

from gencuda.disk import answers
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.watch import Watcher
from gencuda.errors import ManifestError, Report, Text
from gencuda.fetch.fetches import Errand, Fetches
from gencuda.manifest.request import Request
from gencuda.packages.find import find_package
from gencuda.packages.python.environment import site_folders
from gencuda.resolve.checks.results import Checks
from gencuda.resolve.choices import (
    choose_arches,
    choose_build_settings,
    choose_focus,
    choose_launcher,
    choose_pipeline,
    choose_pools,
    choose_profile,
    is_for_python,
    note_missing_speedups,
)
from gencuda.resolve.evaluate.facts import Facts
from gencuda.resolve.evaluate.globs import Globs
from gencuda.resolve.evaluate.lineage import Subproject
from gencuda.resolve.evaluate.scope import REFERENCE, Scope
from gencuda.resolve.evaluate.subprojects import load_tree, report_slips
from gencuda.resolve.exported import resolve_export
from gencuda.resolve.linking.links import Linker
from gencuda.resolve.linking.support import collect_support
from gencuda.resolve.resolved import Project
from gencuda.resolve.settings.merge import unique
from gencuda.resolve.settings.profiles import chosen_sanitizers
from gencuda.resolve.settings.toolchains import scope_for
from gencuda.resolve.stages import resolve_targets
from gencuda.resolve.targets.declarations import Declaration, Declarations, folder_name
from gencuda.resolve.targets.outlines import Outliner
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain


def resolve_project(
    layout: Layout, request: Request, machine: Machine, report: Report, errand: Errand | None = None, text: str = ""
) -> Project:
    """With `text`, that stands for the manifest of the configured folder."""
    machine.answers.start_from(layout.recall(answers.FILE_NAME))
    try:
        return _resolve(layout, request, machine, report, errand or Errand(), text)
    finally:
        machine.clean_up()


def _resolve(layout: Layout, request: Request, machine: Machine, report: Report, errand: Errand, text: str) -> Project:
    folder, checks = layout.source, Checks()
    toolchain = Toolchain(machine, request, report, Spec(), layout.state("").rstrip("/"), layout.work)
    toolchain.check_request()
    scope_at = functools.partial(_first_scope, request, errand, toolchain, checks)
    tree = load_tree(folder, scope_at, request.options, machine.watcher, text)
    scope = tree.scope._replace(report=report_slips(tree, report))
    subprojects = list(tree.subprojects.values())
    scope = scope._replace(is_for_python=is_for_python(request, subprojects))
    scope = scope._replace(wheel=request.wheel or "", editable=request.editable)
    scope, profile = choose_profile(scope, subprojects)
    root = subprojects[0].manifest
    arches = choose_arches(scope_for(scope, subprojects[0], profile, root, "arches", "ptx"), root, request)
    scope, checks.arches = arches.applied_to(scope), arches
    scope = scope._replace(pools=choose_pools(scope, root))

    declarations = Declarations(scope, tree, profile, arches)
    exported = [declarations.find_by_any_name(folder, name) for name in (request.export or "").splitlines()]
    outliner = Outliner(declarations, layout.build)
    order = outliner.in_dependency_order(exported or _wanted(declarations, subprojects, folder, request))
    if exported:
        targets, export = resolve_export(unique(item.label for item in exported), order, layout)
    else:
        targets, export = resolve_targets(order, layout, Linker("")), ()
    toolchains = {target: scope.toolchain.other(target.spec) for target in targets.values()}
    with_cuda = unique(toolchain for target, toolchain in toolchains.items() if target.has_device_code)
    compiling = unique(toolchain for target, toolchain in toolchains.items() if target.sources)
    toolkits = [toolchain.require_toolkit() for toolchain in with_cuda]
    pipeline = choose_pipeline(scope, root, request)
    launcher = choose_launcher(scope, request.launcher, pipeline, with_cuda)
    for toolkit in toolkits[:1]:
        note_missing_speedups(scope, toolkit, targets.values())
    checks.answer_unused(scope.at(folder))
    tree.options.check_all_known()
    version = request.version or (scope.text(root.version).value if root.version else "")
    lock = scope.fetches.finish()
    settings = choose_build_settings(scope, request, layout.work, is_staged=pipeline == "staged" and not launcher)
    if focus := choose_focus(scope, request, launcher, with_cuda):
        sources = (source for target in targets.values() for source in target.sources if source.settings.code.arches)
        settings = settings._replace(focus=focus, focused_files=[layout.from_work(source.object) for source in sources])
    return Project(
        name=root.name.value if root.name and "$(" not in root.name.value else folder_name(scope.root),
        version=version,
        root=scope.root,
        folder=folder,
        profile=scope.profile,
        options=tuple(
            setting._replace(value=scope.fetches.hidden_options.get(name, setting.value))
            for name, setting in scope.options.items()
        ),
        launcher=launcher,
        pipeline="nvcc" if launcher else pipeline,
        build_settings=settings,
        host_compilers={
            used.spec: f"{used.spec.name or used.compilers.description} ({used.compilers.cxx})" for used in compiling
        },
        other_cuda_compilers=tuple(filter(None, unique(used.other_cuda_compiler for used in with_cuda))),
        toolkit=toolkits[0] if toolkits else None,
        arches=arches.select(scope._replace(toolchain=with_cuda[0])) if with_cuda else None,
        targets=tuple(targets.values()),
        support=collect_support(toolchains, export, _site_aliases(layout, scope.root) if request.for_python else {}),
        is_for_python=scope.is_for_python,
        has_full_paths=scope.boolean(root.full_paths),
        has_stubs=any(outline.is_stubbed for members in order for outline in members),
        export=export,
        inputs=(*machine.watcher.files(list(machine.watcher.trace.files)), *scope.globs.searched),
        globbed=tuple(scope.globs.searched),
        checks=tuple(checks.results.values()),
        fetched=tuple(scope.fetches.used.values()),
        new_lock=(scope.fetches.lock_path, lock) if lock else None,
    )


def _site_aliases(layout: Layout, root: str) -> dict[str, str]:
    """Commands name Python's folders by links, so that they stay the same in a new environment or another Python."""
    outside = (folder for folder in site_folders() if not is_within(folder, root))
    aliases = {folder: layout.state(f"site-packages-{number}") for number, folder in enumerate(outside)}
    return aliases | {sysconfig.get_path("include"): layout.state("python-include")}


def project_version(folder: str, request: Request, report: Report, unknown: tuple[str, ...] = ()) -> str:
    """Returns the manifest's version, which may be empty, without resolving any target.

    A variable that starts with one of `unknown` is not looked up, and gives a question mark.
    """
    machine = Machine(Watcher())
    toolchain = Toolchain(machine, request, report, Spec())
    scope_at = functools.partial(_first_scope, request, Errand(), toolchain, Checks())
    scope = load_tree(folder, scope_at, request.options, machine.watcher).scope
    for subproject in (above for above in scope.subprojects[folder].upwards() if above.manifest.version):
        written = subproject.manifest.version or Text("")
        known = REFERENCE.sub(lambda found: "?" if (found[1] or "").startswith(unknown) else found[0], written.value)
        return scope.at(subproject.folder).text(written._replace(value=known)).value
    return ""


def _first_scope(request: Request, errand: Errand, toolchain: Toolchain, checks: Checks, root: str) -> Scope:
    """Returns the scope at a root before any manifest is read."""
    machine, report = toolchain.machine, toolchain.report
    fetches = Fetches(root, request, errand, machine, report)
    return Scope(
        root=root,
        folder=root,
        options={},
        profile=request.profile or "release",
        known_profiles=frozenset(),
        sanitize=chosen_sanitizers(request.sanitize),
        pools={},
        toolchain=toolchain,
        globs=Globs(machine.watcher, root),
        passes_check=checks.passes,
        subprojects={},
        fetches=fetches,
        facts=Facts(machine, fetches, report, {root: request.version} if request.version else {}),
        find_package=functools.cache(find_package),
        report=report,
        matrix={},
        packages_asked={},
    )


def _wanted(
    declarations: Declarations, subprojects: list[Subproject], folder: str, request: Request
) -> list[Declaration]:
    wanted = [
        declaration
        for declaration in declarations.by_label.values()
        if is_within(declaration.subproject.folder, folder) and not declaration.disabled_at
    ]
    manifest = next(subproject.manifest for subproject in subprojects if subproject.folder == folder)
    lacks_arches = any(declaration.lacks_arches for declaration in declarations.by_label.values())
    blocks = (block for subproject in subprojects for block in subproject.manifest.descendants())
    if request.is_shipped and not any(block.module or block.install for block in blocks):
        hint = "give a target `type: python_extension`, or a shared library or an executable `install: true`"
        raise ManifestError("the manifest builds nothing that a wheel could hold", manifest.position, hint)
    # A wheel whose targets are all switched off still has its Python code.
    if not wanted and (lacks_arches or not request.wheel):
        hint = "add `sources`, `targets` or `subprojects`; or enable a target"
        if lacks_arches:
            hint = "ask for one of the `supported_arches`, with --arches"
        raise ManifestError("there is nothing to build", manifest.position, hint)
    return wanted
