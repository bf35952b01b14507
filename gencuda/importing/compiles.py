"""What a compile command means, whichever build tool wrote it."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gencuda.errors import Text
from gencuda.manifest.languages import LANGUAGE_BY_EXTENSION, is_header
from gencuda.toolchain.interface import CudaCommand
from gencuda.toolchain.options import GCC, Option, macro_name
from gencuda.toolchain.own_folders import own_include_folders
from gencuda.toolchain.toolchain import Toolchain

ROOTS = ("include_roots", "system_include_roots")
FLAGS = ("host", "cuda", "ptxas")
_WITHOUT_EFFECT = re.compile(
    r"-x|-L|-l.*|-Wl,.*|-Xlinker|-rdynamic|-f(PIC|pic|PIE|pie)|-pipe|-Winvalid-pch"
    r"|-f(no-)?(diagnostics-color|color-diag).*"
)
"""gencuda builds all code position-independent, which serves wherever the other kinds do."""
_LAST_ONE_COUNTS = re.compile(r"(-O|-g(?=[0-9]?$)|-march=|-mtune=|-mcpu=).*")


class Setting(NamedTuple):
    kind: str
    """A manifest's key, a key under `flags`, `toolkit` for the toolkit's headers, or `generated_header`."""
    words: tuple[str, ...] = ()

    def __str__(self) -> str:
        names = {"defines": "-D", "undefines": "-U", "std": "-std=", **dict.fromkeys(ROOTS, "-I")}
        names |= {"host": "", "cuda": "", "toolkit": "the toolkit's headers", "generated_header": "the generated "}
        words = self.words[:1] if self.kind == "generated_header" else self.words
        return (names.get(self.kind, f"{self.kind} ") + " ".join(words)).strip()


class CompileReader:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._toolkit_roots = set(toolchain.toolkit.include_roots if toolchain.toolkit else ())
        self._searched_anyway = own_include_folders(toolchain.machine, toolchain.compilers.cxx, "c++", ())
        self.read = functools.cache(self._read)

    def _read(self, arguments: tuple[str, ...], language: str, folder: str) -> tuple[Setting, ...]:
        """`arguments` are without the compiler, the source and the output."""
        cuda = self._toolchain.read_nvcc_command(arguments) if language == "cuda" else CudaCommand(list(arguments))
        settings: dict[object, Setting] = {}
        if language in ("c", "cxx", "cuda"):
            settings |= {level: Setting("host", (f"{level}0",)) for level in ("-O", "-g")}
        if language in ("cxx", "cuda"):
            settings["std"] = Setting("std", (self._default_standard,))
        for option in GCC.read(map(Text, cuda.host)):
            for key, setting in self._host_settings(option, folder):
                # The last word counts. A root keeps its first place, unless it becomes a system root.
                becomes_system = setting.kind == ROOTS[1] and settings.get(key, setting).kind == ROOTS[0]
                if setting.kind not in ROOTS or becomes_system:
                    settings.pop(key, None)
                settings.setdefault(key, setting)
        own = [Setting("cuda", words) for words in cuda.own]
        own += [Setting("ptxas", tuple(cuda.ptxas))] if cuda.ptxas else []
        own += [Setting("lto" if cuda.lto else "rdc")] if cuda.rdc or cuda.lto else []
        own += [Setting("type", (cuda.form,))] if cuda.form != "object" else []
        own += [self.arches_of(cuda)] if language == "cuda" else []
        return tuple(dict.fromkeys((*settings.values(), *own)))

    @functools.cached_property
    def _default_standard(self) -> str:
        toolchain = self._toolchain
        macros = toolchain.machine.run([toolchain.compilers.cxx, "-E", "-dM", "-x", "c++", os.devnull]).stdout
        return "gnu++" + "".join(re.findall(r"#define __cplusplus \d\d(\d\d)", macros))

    def _host_settings(self, option: Option, folder: str) -> Iterator[tuple[object, Setting]]:
        """Yields an option's settings, each with a key that it shares with those that override it."""
        name, value = option.name, option.value or ""
        path = os.path.normpath(os.path.join(folder, value))
        if name in ("-I", "-isystem"):
            if (real := os.path.realpath(path)) in self._toolkit_roots:
                yield "toolkit", Setting("toolkit")
            elif real not in self._searched_anyway:
                yield real, Setting(ROOTS[name == "-isystem"], (path,))
        elif name in ("-D", "-U"):
            yield ("macro", macro_name(value)), Setting("defines" if name == "-D" else "undefines", (value,))
        elif name == "-std":
            yield "std", Setting("std" if "++" in value else "c_std", (value,))
        elif name in ("-fvisibility=hidden", "-fvisibility=default"):
            yield "visibility", Setting("visibility", (name.partition("=")[2],))
        elif name in ("-include", "-imacros", "-iquote", "-idirafter"):
            for header in _stood_for(path) if os.path.exists(path) else [value]:
                yield (name, header), Setting("host", (name, header))
        elif not option.names_an_output and not _WITHOUT_EFFECT.fullmatch(name):
            words = tuple(word.value for word in option.words)
            decided = found[1] if (found := _LAST_ONE_COUNTS.fullmatch(name)) else re.sub("^(-[fmW])no-", r"\1", name)
            yield (decided, value) if value else decided, Setting("host", words)

    def arches_of(self, command: CudaCommand) -> Setting:
        """Returns the arches as words such as 80 and 80-virtual, or as `native`."""
        words = {
            arch + ("-virtual" if form == "PTX" else "") + (f"-from-{source}" if source != arch else "")
            for form, arch, source in command.code
        }
        if command.arch_keyword == "native":
            return Setting("arches", ("native",))
        if command.arch_keyword or not words:
            toolchain = self._toolchain
            numbers = toolchain.arches_meant_by(command.arch_keyword)
            newest = max(number for number in numbers if number % 10 == 0 or not command.arch_keyword)
            words |= {*map(str, numbers), f"{newest}-virtual"}
        return Setting("arches", tuple(sorted(words, key=lambda word: (int(re.split(r"\D", word)[0] or 0), word))))


def _stood_for(header: str) -> list[str]:
    """CMake's precompiled header only includes the project's own."""
    if not os.path.basename(header).startswith("cmake_pch"):
        return [header]
    with open(header, errors="surrogateescape") as file:
        return re.findall(r'^#include [<"](.*)[>"]', file.read(), re.MULTILINE)


def without_files(arguments: Sequence[str], folder: str, source: str) -> tuple[str, ...]:
    """Leaves out the source and the outputs, so that sources with the same flags are read once."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return tuple(
        word
        for before, word in pairs
        if not {before, word} & {"-o", "-MF", "-MT"} and not word.startswith("--frandom-seed=")
        if os.path.normpath(os.path.join(folder, word)) != source
    )


def roots_in_order(settings: Iterable[Setting]) -> list[str]:
    in_order = sorted((setting for setting in settings if setting.kind in ROOTS), key=lambda root: root.kind)
    return [root.words[0] for root in in_order]


@functools.cache
def headers_below(root: str) -> frozenset[str]:
    """Returns every name below the folder that an #include could use."""
    names: set[str] = set()
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name != "CMakeFiles"]
        code = (name for name in files if is_header(name) or os.path.splitext(name)[1] in LANGUAGE_BY_EXTENSION)
        names.update(os.path.relpath(f"{folder}/{name}", root) for name in (*code, *filter(str.isidentifier, files)))
    return frozenset(name for name in names if not name.isupper() and name != "Makefile")


@functools.cache
def compete(root: str, other: str) -> bool:
    """Tells whether the order of two roots decides which file some name leads to."""
    return root != other and not headers_below(root).isdisjoint(headers_below(other))
