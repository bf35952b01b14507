"""Works out what each archive, library and executable is made from, in a correct order."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from gencuda.errors import ManifestError, Notice, Text, note
from gencuda.manifest.records import LINKED_TYPES
from gencuda.resolve.artifacts import output_folder
from gencuda.resolve.device_links import plan_device_link
from gencuda.resolve.libraries import external_libraries
from gencuda.resolve.merge import last, merged_flags, unique
from gencuda.resolve.records import Link
from gencuda.resolve.runtimes import runtime_kind, runtime_libraries
from gencuda.resolve.units import Closure, Unit, absorbed
from gencuda.toolchain.libraries import Library

INSTALLED_RUN_PATH = "$ORIGIN/../lib"


class Linker:
    """Plans links in dependency order, remembering what later ones must know of shared libraries."""

    def __init__(self, exported: str) -> None:
        self._exported = exported
        self._searches: list[tuple[Unit, list[Unit]]] = []
        self._need_driver: set[Unit] = set()
        self._own_static_runtime: set[Unit] = set()

    def plan(self, unit: Unit) -> Link | None:
        if unit.type not in (*LINKED_TYPES, "static_library"):
            return None
        contents = [unit, *(dep for dep in absorbed(unit.deps) if dep.type == "objects")]
        _check_one_platform(unit, contents)
        objects = tuple(source.object for part in contents for source in part.sources)
        if unit.type in LINKED_TYPES:
            return self._plan_binary(unit, objects)
        public = merged_flags(unit.public_layers, "link")
        private = [flag for flag in merged_flags(unit.own_layers, "link") if flag not in public]
        if private and not unit.outline.declaration.block.find({"subprojects"}):
            message = "a static library is not linked, so its private link flags have no effect"
            unit.outline.scope.context.report(
                Notice("warning", message, private[0].position, "move them under `public`")
            )
        wanted = last(block.device_link for block in unit.outline.blocks)
        is_wanted = unit.outline.scope.boolean(wanted)
        if not is_wanted and unit.label != self._exported:
            return Link(objects)
        parts = [unit, *Closure.of(unit.deps).static_parts]
        device_link = plan_device_link(unit, parts, external_libraries(parts)[0])
        if wanted and is_wanted and not device_link and not unit.has_stubs:
            raise ManifestError("'device_link' has nothing to link: no source here is rdc", wanted.position)
        return Link(_with_relocatable(objects, parts), device_link)

    def _plan_binary(self, unit: Unit, objects: tuple[str, ...]) -> Link:
        context, driver = unit.outline.scope.context, unit.outline.scope.driver_stub_path
        closure = Closure.of(unit.deps)
        parts, shared = [unit, *closure.static_parts], closure.shared_libraries
        self._searches.append((unit, shared))
        _check_one_platform(unit, [*closure.static_parts, *shared])
        libraries, folders = external_libraries(parts)
        device_link = plan_device_link(unit, parts, libraries)
        runtime = runtime_kind(unit, parts, device_link)
        libraries += runtime_libraries(unit, runtime, device_link is not None)
        if runtime == "static" and any(part.has_cuda_sources for part in parts):
            self._note_two_runtimes(unit, shared)
        needs_driver_indirectly = not self._need_driver.isdisjoint(shared)
        if needs_driver_indirectly or Library(driver) in libraries:
            self._need_driver.add(unit)

        here = os.path.dirname(unit.artifacts[0])
        nearby = [f"$ORIGIN/{os.path.relpath(os.path.dirname(dep.artifacts[0]), here)}" for dep in shared]
        installed = [INSTALLED_RUN_PATH] * bool(shared) + [path for item in libraries for path in item.run_paths]
        flags = _link_flags(unit, closure.static_parts)
        strip = last(layer.strip for layer in unit.layers)
        return Link(
            objects=_with_relocatable(objects, parts),
            device_link=device_link,
            built_libraries=tuple(dep.artifacts[0] for dep in closure.libraries),
            libraries=tuple(libraries),
            library_folders=tuple(folders),
            flags=tuple(flags),
            named_files=tuple(_named_files(context.root, [flag.value for flag in flags])),
            build_run_paths=tuple(path for path in unique(nearby) if path not in ("$ORIGIN/.", INSTALLED_RUN_PATH)),
            installed_run_paths=tuple(unique(installed)),
            indirect_folders=(os.path.dirname(driver),) * needs_driver_indirectly,
            forbids_undefined=unit.type == "shared_library" and not context.request.sanitize,
            strip=unit.type != "executable" and context.profile == "release" if strip is None else strip,
        )

    def check_run_paths(self, units: Iterable[Unit]) -> None:
        """The loader takes the first file of the right name on a run path, whichever target made it."""
        by_path = {unit.artifacts[0]: unit for unit in units if unit.type in ("shared_library", "module")}
        for unit, shared in self._searches:
            own = output_folder(unit.outline, "lib")
            folders = [*unique(folder for dep in shared if (folder := os.path.dirname(dep.artifacts[0])) != own), own]
            for dep in shared:
                name = os.path.basename(dep.artifacts[0])
                taken = next(by_path[path] for folder in folders if (path := f"{folder}/{name}") in by_path)
                if unit.type == "shared_library" and os.path.basename(unit.artifacts[0]) == name:
                    taken = unit
                if taken is not dep:
                    raise ManifestError(
                        f"'{unit.label}' needs '{dep.label}', but would load '{taken.label}': both are named {name}",
                        dep.outline.declaration.position,
                        "rename one, or give it an `output`",
                        [note("the other is here", taken.outline.declaration.position)],
                    )

    def _note_two_runtimes(self, unit: Unit, shared: list[Unit]) -> None:
        self._own_static_runtime.add(unit)
        if other := next((dep for dep in shared if dep in self._own_static_runtime), None):
            message = f"'{unit.label}' and '{other.label}' each hold kernels and a static CUDA runtime of their own"
            hint = "a kernel of one cannot be launched from the other; if you need that, set cudart: shared on both"
            unit.outline.scope.context.report(Notice("note", message, unit.outline.declaration.position, hint))


def _with_relocatable(objects: tuple[str, ...], parts: Sequence[Unit]) -> tuple[str, ...]:
    """A device link expects every one of its objects to register, so none may stay behind in an archive."""
    return tuple(
        unique((*objects, *(source.object for part in parts for source in part.sources if source.settings.rdc)))
    )


def _check_one_platform(unit: Unit, parts: Sequence[Unit]) -> None:
    def platform(part: Unit) -> str:
        return f"{part.outline.scope.toolchain.spec.os} on {part.outline.scope.toolchain.spec.cpu}"

    if other := next((part for part in parts if platform(part) != platform(unit)), None):
        raise ManifestError(
            f"'{unit.label}' ({platform(unit)}) cannot hold '{other.label}' ({platform(other)})",
            unit.outline.declaration.position,
            "give both the same toolchain; a matrix can build a library for each",
            [note("the other is here", other.outline.declaration.position)],
        )


def _link_flags(unit: Unit, static_parts: Sequence[Unit]) -> list[Text]:
    """The target's own, and the public ones of every archive in it, however deep."""
    own = {id(layer) for layer in unit.layers}
    extra = [layer for part in static_parts for layer in part.public_layers if id(layer) not in own]
    return [*merged_flags(extra, "link"), *merged_flags(unit.layers, "link")]


def _named_files(root: str, flags: Sequence[str]) -> list[str]:
    paths = (flag[flag.index(root + "/") :] for flag in flags if root + "/" in flag)
    return [found for path in paths if os.path.isfile(found := path if os.path.isfile(path) else path.split(",")[0])]
