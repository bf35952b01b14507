"""Works out what each archive, library and executable is made from, in a correct order."""

import os
from collections.abc import Collection, Sequence

from gencuda.disk.layout import SCHEME
from gencuda.errors import ManifestError, Report, Text, note
from gencuda.manifest.kinds import Makes
from gencuda.packages import cuda
from gencuda.packages.libraries import Library
from gencuda.packages.stubs import driver_stub_path, is_nvml_stub
from gencuda.resolve.linking.device_links import resolve_device_link
from gencuda.resolve.linking.libraries import external_libraries
from gencuda.resolve.linking.runtimes import Runtimes, choose_cudart
from gencuda.resolve.linking.shared_state import SharedState
from gencuda.resolve.resolved import Link, Target
from gencuda.resolve.settings.merge import last, merged_flags, unique
from gencuda.resolve.targets.dependencies import Closure, absorbed_objects, whole_archives
from gencuda.resolve.targets.outlines import Outline

INSTALLED_RUN_PATH = f"$ORIGIN/../{SCHEME.libraries}"


class Linker:
    """Resolves links in dependency order, remembering by label what later ones must know of shared libraries."""

    def __init__(self, exported: str) -> None:
        self._exported = exported
        self._need_driver: set[str] = set()
        self._runtimes = Runtimes()
        self._shared_state = SharedState()

    def resolve(self, outline: Outline, target: Target) -> Link | None:
        if not target.kind.is_linked and target.kind.makes is not Makes.ARCHIVE:
            return None
        contents = [target, *absorbed_objects(target.deps)]
        _check_one_platform(target, contents)
        objects = tuple(
            unique((*target.first_objects, *(source.object for part in contents for source in part.sources)))
        )
        return (self._binary if target.kind.is_linked else self._archive)(outline, target, objects)

    def merge(self, outline: Outline, target: Target) -> Link:
        """For an archive that stands for all the static libraries among its dependencies, but the whole ones."""
        archives = [dep for dep in Closure.of(target.deps).libraries if not dep.kind.is_linked]
        _check_one_platform(target, archives)
        whole = whole_archives(target.deps)
        left_out = set(_objects_of(whole, target))
        objects = unique(path for path in _objects_of(archives, target) if path not in left_out)
        self._exported = target.label
        return self._archive(outline, target, tuple(objects))

    def _archive(self, outline: Outline, target: Target, objects: tuple[str, ...]) -> Link:
        scope, toolchain = outline.scope, outline.scope.toolchain
        tools = (toolchain.compilers.ar, toolchain.compilers.cxx)
        public = merged_flags(target.public_layers, "link")
        private = [flag for flag in merged_flags(target.own_layers, "link") if flag not in public]
        if private and not outline.declaration.block.find({"subprojects"}):
            message = "a static library is not linked, so its private link flags have no effect"
            scope.warn(message, private[0].position, "move them under `public`")
        wanted = last(block.device_link for block in outline.blocks)
        if not scope.boolean(wanted) and target.label != self._exported:
            return Link(*tools, objects)
        parts = unique((target, *Closure.of(target.deps).static_parts))
        device_link = resolve_device_link(outline, parts, external_libraries(parts, toolchain)[0])
        if wanted and scope.boolean(wanted) and not device_link and not target.has_stubs:
            raise ManifestError("'device_link' has nothing to link: no source here is rdc", wanted.position)
        always_linked = whole_archives(target.deps)
        return Link(*tools, _with_relocatable(objects, parts, but=_objects_of(always_linked, target)), device_link)

    def _binary(self, outline: Outline, target: Target, objects: tuple[str, ...]) -> Link:
        scope, toolchain = outline.scope, outline.scope.toolchain
        closure, driver = Closure.of(target.deps), driver_stub_path(toolchain)
        parts, shared = [target, *closure.static_parts], closure.shared_libraries
        _check_one_platform(target, [*closure.static_parts, *shared])
        libraries, folders = external_libraries(parts, toolchain)
        device_link = resolve_device_link(outline, parts, libraries)
        cudart = choose_cudart(target, parts, toolchain, device_link is not None)
        libraries += cuda.runtime(toolchain, cudart, device_link is not None)
        self._runtimes.add(scope, parts, libraries, shared)
        if not target.kind.is_program:
            self._shared_state.add(target, parts)
        needs_driver_indirectly = any(dep.label in self._need_driver for dep in shared)
        if needs_driver_indirectly or Library(driver) in libraries or any(map(is_nvml_stub, libraries)):
            self._need_driver.add(target.label)

        here = os.path.dirname(target.artifacts[0])
        nearby = unique(f"$ORIGIN/{os.path.relpath(os.path.dirname(dep.artifacts[0]), here)}" for dep in shared)
        nearby = [path for path in nearby if path not in ("$ORIGIN/.", INSTALLED_RUN_PATH)]
        installed = [INSTALLED_RUN_PATH] if shared else []
        installed += (path for library in libraries for path in library.run_paths)
        flags = _link_flags(target, closure.static_parts)
        strip = last(layer.strip for layer in target.layers)
        return Link(
            archiver=toolchain.compilers.ar if device_link else None,
            linker=toolchain.compilers.cxx,
            # As --whole-archive would, but without taking an object twice that the device link needs too.
            objects=_with_relocatable((*objects, *_objects_of(whole_archives(target.deps), target)), parts),
            device_link=device_link,
            built_libraries=tuple(dep.artifacts[0] for dep in closure.libraries),
            has_cycle=any(dep.cycle for dep in closure.libraries),
            libraries=tuple(libraries),
            library_folders=tuple(folders),
            flags=tuple(flags),
            named_files=tuple(_named_files(scope.source_folders, [flag.value for flag in flags])),
            build_run_paths=tuple(nearby),
            installed_run_paths=tuple(unique(installed)),
            indirect_folders=(os.path.dirname(driver),) if needs_driver_indirectly else (),
            forbids_undefined=target.kind.is_shared_library and not scope.sanitize,
            strip=not target.kind.is_program and scope.profile == "release" if strip is None else strip,
        )

    def check_together(self, targets: Collection[Target], report: Report) -> None:
        """The checks that need every link."""
        self._check_run_paths(targets)
        for warning in self._shared_state.warnings():
            report(warning)

    def _check_run_paths(self, targets: Collection[Target]) -> None:
        """The loader takes the first file of the right name on a run path, whichever target made it."""
        linked = [target for target in targets if target.kind.is_linked]
        by_path = {target.artifacts[0]: target for target in linked}
        for target in linked:
            shared, own = Closure.of(target.deps).shared_libraries, os.path.normpath(f"{target.artifacts[0]}/../../lib")
            folders = [*unique(folder for dep in shared if (folder := os.path.dirname(dep.artifacts[0])) != own), own]
            for dep in shared:
                name = os.path.basename(dep.artifacts[0])
                taken = next(by_path[path] for folder in folders if (path := f"{folder}/{name}") in by_path)
                if target.kind.is_shared_library and os.path.basename(target.artifacts[0]) == name:
                    taken = target
                if taken is not dep:
                    raise ManifestError(
                        f"'{target.label}' needs '{dep.label}', but would load '{taken.label}': both are named {name}",
                        dep.position,
                        "rename one, or give it an `output`",
                        [note("the other is here", taken.position)],
                    )


def _objects_of(archives: Sequence[Target], user: Target) -> list[str]:
    parts = (part for archive in archives if archive is not user for part in (archive, *absorbed_objects(archive.deps)))
    return [source.object for part in parts for source in part.sources]


def _with_relocatable(objects: tuple[str, ...], parts: Sequence[Target], but: Sequence[str] = ()) -> tuple[str, ...]:
    """A device link expects every one of its objects to register, so none may stay behind in an archive."""
    relocatable, left_out = (source.object for part in parts for source in part.sources if source.settings.rdc), {*but}
    return tuple(unique((*objects, *(path for path in relocatable if path not in left_out))))


def _check_one_platform(target: Target, parts: Sequence[Target]) -> None:
    def platform(part: Target) -> str:
        return f"{part.spec.os} on {part.spec.cpu}"

    if other := next((part for part in parts if platform(part) != platform(target)), None):
        raise ManifestError(
            f"'{target.label}' ({platform(target)}) cannot hold '{other.label}' ({platform(other)})",
            target.position,
            "give both the same toolchain; a matrix can build a library for each",
            [note("the other is here", other.position)],
        )


def _link_flags(target: Target, static_parts: Sequence[Target]) -> list[Text]:
    """The target's own, and the public ones of every archive in it, however deep."""
    merged_already = set(target.visible)
    extra = [layer for part in static_parts if part not in merged_already for layer in part.public_layers]
    return [*merged_flags(extra, "link"), *merged_flags(target.layers, "link")]


def _named_files(roots: Sequence[str], flags: Sequence[str]) -> list[str]:
    paths = (flag[flag.index(root + "/") :] for flag in flags for root in roots if root + "/" in flag)
    return [found for path in paths if os.path.isfile(found := path if os.path.isfile(path) else path.split(",")[0])]
