"""Packages that pkg-config knows."""

import os

from gencuda.packages.arguments import joined, values_of
from gencuda.packages.libraries import Library, search
from gencuda.packages.provider import Missing, Package, from_arguments, libraries_named, split_arguments
from gencuda.toolchain.cross import is_for_another_cpu
from gencuda.toolchain.machine import PKG_CONFIG_VARIABLES, Answer, Machine
from gencuda.toolchain.toolchain import Toolchain

_WHERE_AND_WHAT_ELSE = ("--variable=pcfiledir", "--print-requires", "--print-requires-private")


class PackageLibrary(Library):
    """A package's link arguments, with what lets an installed library name the package rather than its paths."""

    name = ""
    folder = ""
    """Holds the .pc file."""
    include_roots: tuple[str, ...] = ()


def find(toolchain: Toolchain, name: str, first_folder: str = "") -> Package | Missing:
    machine = toolchain.machine
    if not (tool := machine.which(machine.getenv("PKG_CONFIG") or "pkg-config")):
        return Missing("install pkg-config, if it is a pkg-config package")
    search = ":".join(filter(None, (first_folder, machine.getenv("PKG_CONFIG_PATH"))))
    program = ["env", f"PKG_CONFIG_PATH={search}", tool] if first_folder else [tool]
    if toolchain.is_cross and not machine.getenv("PKG_CONFIG") and not machine.getenv("PKG_CONFIG_LIBDIR"):
        program = ["env", f"PKG_CONFIG_LIBDIR={':'.join(_cross_folders(toolchain))}", *program]
    questions = ("--modversion", "--cflags", "--libs", "--libs --static", *_WHERE_AND_WHAT_ELSE)
    version, cflags, libs, static_libs, *origin = _ask(machine, program, name, questions)
    folder = _watch(machine, program, name, origin, {name})
    if not (cflags.ok and libs.ok):
        complaints = [line for line in (cflags.stderr + libs.stderr).splitlines() if "required by" in line]
        if unmet := next((line for line in complaints if f"'{name}', required by" not in line), None):
            return Missing(f"pkg-config says: {unmet}")
        return Missing(f"install its development files, or add the folder of {name}.pc to PKG_CONFIG_PATH")
    try:
        compile_words, link_words, static_words = (split_arguments(item.stdout) for item in (cflags, libs, static_libs))
    except ValueError as error:
        return Missing(f"correct {name}.pc, whose flags cannot be split: {str(error).lower()}")
    if static_libs.ok and static_words != link_words and _is_only_static(toolchain, joined(link_words)):
        link_words = static_words
    package = from_arguments(toolchain, version.stdout.strip(), compile_words, link_words)
    library = PackageLibrary(*package.libraries[0])
    library.name, library.folder, library.include_roots = name, folder, package.include_roots
    return package._replace(libraries=(library,))


def _cross_folders(toolchain: Toolchain) -> list[str]:
    """These replace pkg-config's own folders, which describe this machine. What is under `share` serves any."""
    root = toolchain.machine.getenv("PKG_CONFIG_SYSROOT_DIR") or ""
    triple = toolchain.triple if is_for_another_cpu(toolchain.triple) else f"{toolchain.spec.cpu}-linux-gnu"
    shelves = [f"local/lib/{triple}", f"lib/{triple}", f"{triple}/lib", *(("lib", "lib64") if root else ()), "share"]
    return [f"{root}/usr/{shelf}/pkgconfig" for shelf in shelves]


def _ask(machine: Machine, program: list[str], name: str, questions: tuple[str, ...]) -> list[Answer]:
    probes = [machine.start([*program, *question.split(), "--", name], PKG_CONFIG_VARIABLES) for question in questions]
    return [probe.answer() for probe in probes]


def _watch(machine: Machine, program: list[str], name: str, origin: list[Answer], seen: set[str]) -> str:
    """Watches the .pc files of a package and of all that it requires, and returns the folder of its own."""
    folder = origin[0].stdout.strip().replace("\\ ", " ")
    searched = ":".join(machine.getenv(variable) or "" for variable in ("PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"))
    for place in filter(None, (*searched.split(":"), folder)):
        machine.watcher.file(os.path.abspath(f"{place}/{name}.pc"))
    for line in (origin[1].stdout + origin[2].stdout).splitlines():
        if (required := line.partition(" ")[0]) and required not in seen:
            seen.add(required)
            _watch(machine, program, required, _ask(machine, program, required, _WHERE_AND_WHAT_ELSE), seen)
    return os.path.realpath(folder) if folder else ""


def _is_only_static(toolchain: Toolchain, arguments: list[str]) -> bool:
    """Whether its own library, which comes first, is an archive: that needs `Libs.private` too."""
    if named := libraries_named(toolchain, arguments):
        return next(iter(named.values())).file.endswith(".a")
    names = values_of(("-l",), arguments)
    found = names and search(toolchain.machine.watcher, names[0], toolchain.compilers.library_folders)
    return bool(found and found.file.endswith(".a"))
