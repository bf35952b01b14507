"""Works out what installing a target takes."""

import os
from collections.abc import Iterable, Mapping

from gencuda.disk.layout import SCHEME, Layout, is_within
from gencuda.errors import Notice
from gencuda.manifest.kinds import Makes
from gencuda.resolve.delivery import Installation
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.exporting.exports import Usage, usage_of
from gencuda.resolve.exporting.interfaces import describe_interface
from gencuda.resolve.exporting.relocation import Relocation
from gencuda.resolve.exporting.shipping import needs_screening
from gencuda.resolve.resolved import Link, Target
from gencuda.resolve.settings.merge import unique
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.resolve.targets.dependencies import Closure
from gencuda.resolve.targets.install_places import further_files
from gencuda.resolve.targets.outlines import Outline


def installed_link(outline: Outline, target: Target, link: Link, layout: Layout) -> Link | None:
    """Returns the installed copy's link, if it differs. Any target may need one, since a later one may install it."""
    has_run_paths = any(item.run_paths for item in link.libraries) or any("rpath" in flag.value for flag in link.flags)
    shared = Closure.of(target.deps).shared_libraries if target.kind.is_linked else []
    is_moved = any(part.install.folder for part in (target, *shared))
    if not has_run_paths and not link.build_run_paths and not is_moved:
        return None
    installed = Relocation(outline.scope, layout, target).installed_link(link)
    if is_moved:
        # Those paths are written for a file that lies one folder below the prefix.
        paths = unique((*(f"$ORIGIN/../{dep.installed_folder}" for dep in shared), *installed.installed_run_paths))
        to_prefix = f"$ORIGIN/{os.path.relpath('.', target.installed_folder)}/"
        installed = installed._replace(
            installed_run_paths=tuple(path.replace("$ORIGIN/../", to_prefix, 1) for path in paths)
        )
    return installed if installed != link else None


def resolve_installation(
    outline: Outline, target: Target, targets: Mapping[str, Target], layout: Layout
) -> Installation | None:
    scope = outline.scope
    if not outline.install:
        return None
    for_linking = Closure.of([target]).libraries if target.kind.is_usable else []
    copied = [targets[need.declaration.label] for need in outline.needs if need.how == "file"]
    reached = dependencies_first([target, *(dep for other in copied for dep in other.deps)], lambda dep: dep.deps)
    for_running = [dep for dep in reached if dep.kind.is_shared_library]
    relinked = {dep.artifacts[0]: dep.link.for_install for dep in (*reached, *copied) if dep.link}
    files, symlinks = [], {}
    for part in unique(part for part in (target, *for_linking, *for_running) if part.artifacts):
        here, name = os.path.split(part.artifacts[0])
        folder = part.installed_folder
        real_name = os.path.basename(part.versioned_file) or name
        files.append((part.artifacts[0], f"{folder}/{real_name}"))
        if part.versioned_file:
            symlinks[f"{folder}/{name}"] = real_name
        files += ((copy.source, f"{folder}/{os.path.relpath(copy.destination, here)}") for copy in part.data)
        if part.symlink:
            symlinks[f"{folder}/{os.path.basename(part.symlink)}"] = name
    files = [(relinked.get(source) or source, name) for source, name in files]

    relocation = Relocation(scope, layout, target, [*reached, *copied])
    for part in unique((target, *for_running, *copied)):
        if part.link and part.kind.is_linked:
            relocation.carry_loaded(part.link)
    interface = None
    is_only_files = outline.install.files and not (target.artifacts or target.has_public_settings or target.deps)
    if target.kind.is_usable and not is_only_files:
        usage = usage_of(target, scope.toolchain)
        _check_device_links(scope, target, usage, targets)
        interface = describe_interface(target, usage, relocation, scope.toolchain)
    relocation.report()
    headers, swept = _headers([target, *target.passed_on], relocation.header_roots)
    further = list(further_files(outline, targets, layout))
    files += (*relocation.files, *headers, *((copy.source, copy.destination) for copy in further))
    symlinks |= relocation.symlinks
    screened = {root: root for root in swept if needs_screening(scope, root) and not layout.is_built(root)}
    screened |= {copy.source: copy.named for copy in further if copy.named}
    for part in (*for_linking, *for_running, *target.passed_on, target):
        screened |= {copy.source: copy.named for copy in part.data if copy.named}
        screened |= {path: named for path, named in (part.installed_headers or {}).items() if named}
    return Installation(tuple(unique(files)), tuple(symlinks.items()), tuple(swept), interface, scope.root, screened)


def _headers(parts: list[Target], roots: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The headers that `install_headers` names, with their destinations; and the roots that are installed whole."""
    files = []
    chosen_from: set[str] = set()
    wanted_whole: set[str] = set()
    for part in parts:
        own = [
            root.value for layer in part.public_layers for root in (*layer.include_roots, *layer.system_include_roots)
        ]
        (wanted_whole if part.installed_headers is None else chosen_from).update(own)
        for path in part.installed_headers or ():
            # Under every name by which it can be included in the build.
            for root in [root for root in own if is_within(path, root)] or [os.path.dirname(path)]:
                files.append((path, f"{SCHEME.headers}/{os.path.relpath(path, root)}"))
    return files, [root for root in roots if root in wanted_whole or root not in chosen_from]


def _relocatable(parts: Iterable[Target]) -> dict[str, Target]:
    """Maps each rdc object to the target that compiles it."""
    return {source.object: part for part in parts for source in part.sources if source.settings.rdc}


def _device_linked(parts: Iterable[Target]) -> set[str]:
    links = (part.link.device_link for part in parts if part.link)
    return {path for link in links if link for path in link.inputs}


def _check_device_links(scope: Scope, target: Target, usage: Usage, targets: Mapping[str, Target]) -> None:
    """An object can be part of only one device link in a program."""
    objects, linked = _relocatable(usage.static_parts), _device_linked(usage.static_parts)
    if not objects:
        return
    if not linked.issuperset(objects):
        message = f"the installed '{target.label}' holds relocatable device code, so its users must device-link it"
        scope.report(Notice("note", message, target.position, "set device_link: true so that they need not"))
    for other in (other for other in targets.values() if other.installation and other.kind.makes is Makes.ARCHIVE):
        theirs = Closure.of([other]).static_parts
        their_links = _device_linked(theirs)
        if other in usage.static_parts and (not their_links or their_links == linked):
            continue  # Its users get the other library with it, in one device link.
        shared = [path for path in _relocatable(theirs) if path in objects and (path in linked or path in their_links)]
        if shared and target.kind.makes is Makes.ARCHIVE:
            message = (
                f"the installed '{other.label}' and '{target.label}' cannot be linked into one program: "
                f"the device code of '{objects[shared[0]].label}' would be device-linked twice"
            )
            hint = (
                "if a program needs both, install one library with the sources of both, or set device_link on neither"
            )
            scope.warn(message, target.position, hint)
