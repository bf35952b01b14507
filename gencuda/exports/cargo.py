"""Writes the directives that tell Cargo how to link a library, and when to build it again."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from gencuda.errors import UsageError, shown_path
from gencuda.packages.arguments import joined
from gencuda.packages.libraries import Library, is_shared

_STUB_CFG = "stub_kernels"
_LIBRARIES_BEHIND_FLAGS = {"-pthread": "pthread", "-fopenmp": "gomp", "-fopenmp=libomp": "omp", "--coverage": "gcov"}


def _file(path: str, modifiers: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
    folder, file = os.path.split(path)
    if folder and not file.endswith(".a") and not is_shared(file):
        yield "rustc-link-arg", path
        return
    if folder:
        yield "rustc-link-search", f"native={folder}"
    found = re.fullmatch(r"lib(.+)\.(a|so|dylib)", file) if folder else None
    kind, modifiers = ("static", list(modifiers)) if file.endswith(".a") else ("dylib", [])
    if not found:
        modifiers.append("+verbatim")
    if kind == "static" and not folder:
        modifiers.append("-bundle")  # Only the linker knows the system's folders.
    yield "rustc-link-lib", f"{kind}{':' if modifiers else ''}{','.join(modifiers)}={found[1] if found else file}"


def _link(library: Library) -> Iterator[tuple[str, str]]:
    """Names rather than raw arguments where possible, since only those reach a crate's dependents."""
    if library.file:
        yield from _file(library.file)
    # rustc puts raw arguments after all libraries, so one that changes how those are linked becomes a modifier.
    is_whole = is_static = False
    for argument in joined(library.arguments):
        whole = ["+whole-archive"] if is_whole else []
        if argument in ("-Wl,--whole-archive", "-Wl,--no-whole-archive"):
            is_whole = argument == "-Wl,--whole-archive"
        elif argument in ("-Wl,-Bstatic", "-Wl,-Bdynamic"):
            is_static = argument == "-Wl,-Bstatic"
        elif argument.startswith(("/", "-l:")):
            yield from _file(argument.removeprefix("-l:"), whole)
        elif argument.startswith("-l") and (is_whole or is_static):
            yield "rustc-link-lib", f"static:{','.join([*whole, '-bundle'])}={argument[2:]}"
        elif argument.startswith("-l") or argument in _LIBRARIES_BEHIND_FLAGS:
            yield "rustc-link-lib", _LIBRARIES_BEHIND_FLAGS.get(argument, argument[2:])
        elif argument.startswith("-L"):
            yield "rustc-link-search", f"native={argument[2:]}"
        else:
            yield "rustc-link-arg", argument
    yield from (("rustc-link-arg", f"-Wl,-rpath,{path}") for path in library.run_paths)


def _check_names_differ(libraries: Sequence[Library]) -> None:
    paths: dict[str, str] = {}
    for path in (library.file for library in libraries if library.file.endswith(".a") or is_shared(library.file)):
        if os.path.realpath(first := paths.setdefault(os.path.basename(path), path)) != os.path.realpath(path):
            message = f"Cargo links libraries by name, and cannot tell {shown_path(first)} from {shown_path(path)}"
            raise UsageError(message, hint="rename one, or give it an `output`")


def cargo_directives(
    libraries: Sequence[Library], paths: Iterable[str], variables: Iterable[str], warnings: Iterable[str], stubs: bool
) -> str:
    _check_names_differ(libraries)
    links = [directive for library in libraries for directive in _link(library)]
    searches = dict.fromkeys(directive for directive in links if directive[0] == "rustc-link-search")
    # rustc takes each library once, so it stands where it is needed last.
    last_use = {directive: index for index, directive in enumerate(links) if directive[0] == "rustc-link-lib"}
    directives = [
        *searches,
        *(item for index, item in enumerate(links) if item not in searches and last_use.get(item, index) == index),
        ("rustc-check-cfg", f"cfg({_STUB_CFG})"),
        *([("rustc-cfg", _STUB_CFG)] if stubs else []),
        *(("warning", warning) for warning in warnings),
        *(("rerun-if-changed", path) for path in sorted(paths)),
        *(("rerun-if-env-changed", name) for name in sorted(variables)),
    ]
    for _, value in directives:
        if "\n" in value or "\r" in value:
            raise UsageError(f"Cargo cannot be told of {value!r}, because of the line break")
    return "".join(f"cargo:{key}={value}\n" for key, value in directives)
