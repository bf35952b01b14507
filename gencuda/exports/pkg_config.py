"""Writes an installed library's pkg-config file."""

import itertools
import os
import re
from collections.abc import Collection, Iterable

from gencuda.disk.layout import SCHEME, is_within
from gencuda.disk.templates import render
from gencuda.packages.libraries import is_shared, run_paths
from gencuda.resolve.delivery import PREFIX, STANDARD_TOOLKIT, TOOLKIT, Interface
from gencuda.resolve.settings.merge import unique

_LIBDIR = f"{PREFIX}/{SCHEME.libraries}"
_VARIABLES = {_LIBDIR: "libdir", f"{PREFIX}/{SCHEME.headers}": "includedir", PREFIX: "prefix", TOOLKIT: "cudaroot"}
_LONG_FORMS = {"include": "--include=", "idirafter": "--include-directory-after="}
"""pkgconf does not escape a space in an argument that starts with the short one."""


def _line(words: Iterable[str]) -> str:
    words = (re.sub(r"^-(include|idirafter)(?=[^-])", lambda found: _LONG_FORMS[found[1]], word) for word in words)
    line = " ".join(re.sub(r"""([\s\\"'#${}])""", r"\\\1", word) for word in words)
    for folder, variable in _VARIABLES.items():
        line = line.replace(folder, f"${{{variable}}}")
    return line


def _name(path: str, installed: Collection[str]) -> str:
    """`-lNAME` wherever that picks this file, since every reader of a .pc file understands it."""
    found = re.fullmatch(r"(.*/lib([^/]+))\.(a|so|dylib)", path)
    if found and found[3] == "a":
        shared = f"{found[1]}.so"
        if shared.removeprefix(f"{PREFIX}/") in installed or (shared.startswith("/") and os.path.exists(shared)):
            found = None
    return f"-l{found[2]}" if found else f"-l:{os.path.basename(path)}"


def _folders(path: str) -> list[str]:
    folder = os.path.dirname(path)
    # NVIDIA's wheels and conda say `lib`.
    return [folder, folder.replace("/lib64", "/lib")] if folder.startswith(f"{TOOLKIT}/lib64") else [folder]


def _libs(interface: Interface, installed: Collection[str]) -> list[str]:
    """Libraries go by folder and name, since CMake and Meson put a bare path before the objects."""
    folders, words = [_LIBDIR], []
    options: list[str] = []
    # Each is one word, since pkg-config and its readers sort and drop single ones.
    whole = [f"-Wl,--push-state,--whole-archive,{_exact(path)},--pop-state" for path in interface.whole_archives]
    if interface.cyclic_archives:
        words.append(f"-Wl,--start-group,{','.join(map(_exact, interface.cyclic_archives))},--end-group")
    if whole or words:
        options += (
            f"-Wl,-L{os.path.dirname(path)}" for path in (*interface.whole_archives, *interface.cyclic_archives)
        )
    for item in interface.libraries:
        if item in interface.packages:
            continue
        if item.startswith("-") or not (item.endswith(".a") or is_shared(item)):
            words.append(item)
            continue
        words.append(_name(item, installed))
        folders += _folders(item)
        if words[-1].startswith("-l:"):  # CMake drops `-L`, and cannot find such a name itself.
            options += (f"-Wl,-L{folder}" for folder in _folders(item))
        if is_shared(item) and os.path.dirname(item) != _LIBDIR:
            options += (f"-Wl,-rpath,{folder}" for folder in run_paths(_folders(item)))
    searched = [*(f"-L{path}" for path in unique(folders)), *unique(options)]
    return _kept_apart([*searched, *interface.flags["link"], *whole, *words])


def _exact(path: str) -> str:
    return f"-l:{os.path.basename(path)}"


def _kept_apart(words: list[str]) -> list[str]:
    """pkgconf merges neighbours that start with `-Wl,` or no dash, and then leaves their spaces unescaped.

    It drops the repeated `-L` that stands between them.
    """
    result = words[:1]
    for pair in itertools.pairwise(words):
        if all(re.match(r"-Wl,|[^-]", word) for word in pair) and re.search(r"[\s\0]", "".join(pair)):
            result.append(f"-L{_LIBDIR}")
        result.append(pair[1])
    return result


def _exists(folder: str, installed: Collection[str]) -> bool:
    """CMake refuses a package that names a missing include folder."""
    if folder.startswith(PREFIX):
        return any(is_within(f"{PREFIX}/{path}", folder) for path in installed)
    return folder.startswith(TOOLKIT) or os.path.isdir(folder)


def pkg_config_text(name: str, version: str, interface: Interface, installed: Collection[str]) -> str:
    """`installed` holds paths below the prefix."""
    flags = interface.flags
    includes = [f"-I{root}" for root in interface.include_roots if _exists(root, installed)]
    defines = [f"-D{define}" for define in interface.defines]
    # There is one Cflags for all languages. It serves the library's own, unless the other has flags of its own too.
    other = "c" if interface.language == "cxx" else "cxx"
    cflags = flags[interface.language] if flags[other] == flags["host"] else flags["host"]
    # A flag cannot say "at least", so it is given only where a compiler's own default would not do.
    std = [f"-std=c++{interface.std}"] if interface.std.startswith("2") else []
    cflags = (*std, *cflags) if interface.language == "cxx" else cflags
    variables = {}
    for language in ("c", "cxx", "cuda", "asm", "nasm"):
        macros, standard = [] if language == "cuda" else defines, std if language in ("cxx", "cuda") else []
        variables[f"{language}_flags"] = _line([*includes, *macros, *standard, *flags[language]])
    if flags["device_link"]:
        variables["device_link_flags"] = _line(flags["device_link"])
    fields = {"Cflags": _line([*includes, *defines, *cflags]), "Libs": _line(_libs(interface, installed))}
    if interface.packages:
        # Not Requires.private: there is no other form of this library, so its users need these without --static.
        fields = {"Requires": ", ".join(interface.packages), **fields}
    if any("${cudaroot}" in line for line in (*fields.values(), *variables.values())):
        variables = {"cudaroot": STANDARD_TOOLKIT, **variables}
    version = version.replace("#", "\\#")
    return render("package.pc.j2", name=name, version=version, scheme=SCHEME, variables=variables, fields=fields)
