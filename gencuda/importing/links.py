"""What a link command means, whichever build tool wrote it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gencuda.errors import Text
from gencuda.packages.libraries import is_shared
from gencuda.resolve.settings.link_order import one_option_each
from gencuda.toolchain.options import GCC, arguments_of
from gencuda.toolchain.toolchain import Toolchain

IN_EVERY_LINK = ("c", "m", "stdc++", "gcc", "gcc_s")
"""gencuda links with the C++ compiler, which adds these."""
WITH_THE_RUNTIME = ("dl", "rt", "pthread")
_WITHOUT_EFFECT = re.compile(
    r"-(o|D|U|I|isystem|include|std|shared|s|pie|pipe|w|pedantic|MD|MMD)|-O(?!fast).*|-g.*|-W(?!l,).*"
    r"|-f(?!sanitize|lto|profile|use-ld|no-sanitize|openmp|fast-math|unsafe-math|split-stack|xray).*"
    r"|-m(?!32|64|x32|pc[0-9]|daz-ftz).*"
    r"|-Wl,--?(rpath-link|dependency-file|build-id|no-undefined|(start|end)-group|(push|pop)-state)\b.*"
)
"""Flags for a compile, which CMake repeats; and what each tool adds for its own book-keeping."""


@dataclass
class LinkMeaning:
    objects: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    """Each where it stands last: a file, or the name of one that the linker will not find."""
    whole: set[str] = field(default_factory=set)
    flags: list[tuple[str, ...]] = field(default_factory=list)
    run_paths: list[str] = field(default_factory=list)
    cudart: str = "none"
    soname: str = ""
    command: list[str] = field(default_factory=list)
    """CMake's whole command. It is empty for an archive."""


def library_name(library: str) -> str:
    return (
        re.sub(r"\.(a|so(\.[0-9]+)*)$", "", os.path.basename(library).removeprefix("lib"))
        if "/" in library
        else library
    )


def read_link(arguments: Sequence[str], folder: str, toolchain: Toolchain) -> LinkMeaning:
    """`arguments` are without the linker."""
    link, is_whole, suffixes = LinkMeaning(), False, (".so", ".a")
    words = one_option_each(arguments)
    folders = [os.path.join(folder, word[2:]) for word in words if word.startswith("-L")]
    folders += toolchain.compilers.library_folders
    for option in GCC.read(map(Text, words)):
        word = {"-fopenmp": "-lgomp", "-pthread": "-lpthread"}.get(option.name, option.name)
        if word in ("-Wl,--whole-archive", "-Wl,--no-whole-archive", "-Wl,--pop-state"):
            is_whole = word == "-Wl,--whole-archive"
        elif word in ("-Wl,-Bstatic", "-Wl,-Bdynamic"):
            suffixes = (".a", ".a") if word == "-Wl,-Bstatic" else (".so", ".a")
        elif found := re.fullmatch(r"-Wl,--?rpath[,=](.*)", word):
            link.run_paths += filter(None, found[1].split(":"))
        elif found := re.fullmatch(r"-Wl,--?soname[,=](.*)", word):
            link.soname = found[1]
        elif word.endswith(".o") and word[0] != "-":
            link.objects.append(os.path.normpath(os.path.join(folder, word)))
        elif word.startswith("-l") or (word[0] != "-" and (word.endswith(".a") or is_shared(word))):
            library = _found(word[2:], folders, suffixes) if word[0] == "-" else os.path.join(folder, word)
            _add_library(link, os.path.normpath(library), is_whole)
        elif word != "-L" and not _WITHOUT_EFFECT.fullmatch(word):
            link.flags.append(tuple(arguments_of([option])))
    link.flags = list(dict.fromkeys(link.flags))
    return link


def _found(name: str, folders: Sequence[str], suffixes: Sequence[str]) -> str:
    files = [name[1:]] if name.startswith(":") else [f"lib{name}{suffix}" for suffix in suffixes]
    return next(filter(os.path.isfile, (f"{folder}/{file}" for folder in folders for file in files)), name)


def _add_library(link: LinkMeaning, library: str, is_whole: bool) -> None:
    name = library_name(library)
    if name in ("cudart", "cudart_static"):
        # CMake names the static one even behind the shared one, which is then the one that counts.
        link.cudart = link.cudart if link.cudart != "none" else "shared" if name == "cudart" else "static"
    elif name not in (*IN_EVERY_LINK, "cudadevrt"):
        link.libraries = [*(other for other in link.libraries if other != library), library]
        link.whole.update([library] if is_whole else [])


def identity(library: str) -> str:
    """The same for two names of one library. A stub stands for the driver, wherever it lies."""
    name = library_name(library)
    return name if "/" not in library or name in ("cuda", "nvidia-ml", *WITH_THE_RUNTIME) else os.path.realpath(library)
