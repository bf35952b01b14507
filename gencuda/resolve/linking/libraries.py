"""Finds and orders the libraries of a link that the project does not build."""

from collections import Counter
from collections.abc import Sequence

from gencuda.errors import ToolError, shown_path
from gencuda.packages.libraries import Library, files_of, library_file
from gencuda.packages.provider import file_for_this_machine
from gencuda.resolve.resolved import Target
from gencuda.resolve.settings.merge import unique
from gencuda.toolchain.toolchain import Toolchain


def external_libraries(parts: Sequence[Target], toolchain: Toolchain) -> tuple[list[Library], list[str]]:
    """Each library where it is needed last, and the folders to search."""
    folders = unique(folder for part in parts for folder in _library_folders(part))
    ordered: dict[tuple[Library, int], None] = {}
    for part in parts:
        from_shared = [layer for dep in part.visible if dep.kind.is_linked for layer in dep.public_layers]
        for layer in reversed(part.layers):
            # A shared library already holds the objects of its packages, and their code must not run twice.
            has_objects = not layer.package or not any(layer is other for other in from_shared)
            # A library repeated within one list is meant: that is how archives that need each other link.
            repeats: Counter[Library] = Counter()
            for entry in layer.libs:
                library = entry if isinstance(entry, Library) else _by_name(entry.value, part, folders, toolchain)
                if library.file.endswith(".o") and not has_objects:
                    continue
                repeats[library] += 1
                ordered.pop((library, repeats[library]), None)
                ordered[library, repeats[library]] = None
    libraries = [library for library, _ in ordered]
    if path := file_for_this_machine(toolchain, libraries):
        message = f"'{parts[0].label}' is built for {toolchain.platform}, and {shown_path(path)} for this machine"
        raise ToolError(message, parts[0].position, "choose a library for each `cpu` in a `when` block")
    return libraries, folders


def _library_folders(target: Target) -> list[str]:
    return [folder for layer in reversed(target.layers) for folder in layer.lib_dirs]


def _by_name(name: str, user: Target, folders: list[str], toolchain: Toolchain) -> Library:
    watcher = toolchain.machine.watcher
    paths = (path for folder in (*_library_folders(user), *folders) for path in files_of(watcher, name, folder))
    found = next(filter(toolchain.may_link, paths), None)
    return library_file(watcher, found) if found else Library(arguments=(f"-l{name}",))
