"""Finds the host's compilers and archiver."""

import glob
import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from gencuda.errors import Position, Text, ToolError
from gencuda.inputs.libraries import SEARCHED_BY_LD_ALONE
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec


class Named(NamedTuple):
    """A program that someone asked for; `source` says who, as in "CXX"."""

    source: str
    program: Text


def require_tool(machine: Machine, name: str, role: str, hint: str = "", position: Position | None = None) -> str:
    path = machine.which(name)
    if not path:
        raise ToolError(f"cannot find {name}, {role}", position, hint)
    machine.watcher.file(path)
    return path


class Compilers:
    """Each tool is looked for when it is first needed."""

    def __init__(self, machine: Machine, spec: Spec, flag: str | None, named_for_nvcc: tuple[str, str] | None) -> None:
        self._machine = machine
        self._spec = spec
        self._flag = Named("--host-compiler", Text(flag)) if flag else None
        self._named_for_nvcc = named_for_nvcc and Named(named_for_nvcc[0], Text(named_for_nvcc[1]))

    def _from_spec(self, program: Text | None) -> Named | None:
        return program and Named(f"toolchain '{self._spec.name}'", program)

    def _from_environment(self, variable: str) -> Named | None:
        """The environment describes this machine's compilers, not those that a toolchain brings."""
        value = None if self._spec.c or self._spec.cxx else self._machine.getenv(variable)
        return Named(variable, Text(value)) if value else None

    def _require(self, named: Named, name: str = "") -> str:
        name = name or named.program.value
        hint = "name one program, without arguments" if " -" in name or " " in os.path.basename(name) else ""
        return require_tool(self._machine, name, f"the tool named by {named.source}", hint, named.program.position)

    @cached_property
    def cxx(self) -> str:
        """Compiles C++, and links."""
        if named := self._from_spec(self._spec.cxx):
            return self._require(named)
        if named := self._from_spec(self._spec.c):
            return self._require(named, self._machine.which(_sibling(named.program.value, _TO_CXX)) or "")
        if named := self._flag or self._from_environment("CXX") or self._only_for_nvcc():
            return self._require_cxx(named)
        name = next(filter(self._machine.which, ("g++", "c++", "clang++")), None)
        # Debian's toolkit brings g++-13, and no g++.
        name = name or next(iter(installed_compilers(self._machine)), "g++")
        return require_tool(self._machine, name, "the host C++ compiler", "install g++, or pass --host-compiler")

    @cached_property
    def for_nvcc(self) -> str:
        """Compiles the host side of CUDA, unless none is named and the toolkit wants another."""
        named = None if self.one_serves_all else self._only_for_nvcc()
        return self._require_cxx(named) if named else self.cxx

    @property
    def one_serves_all(self) -> bool:
        return bool(self._flag or self._spec.cxx or self._spec.c)

    @property
    def is_named(self) -> bool:
        """Tells whether anyone chose the compiler that nvcc uses."""
        return bool(self.one_serves_all or self._only_for_nvcc() or self._from_environment("CXX"))

    def _only_for_nvcc(self) -> Named | None:
        return self._from_environment("CUDAHOSTCXX") or self._named_for_nvcc

    def _require_cxx(self, named: Named) -> str:
        name = named.program.value
        return self._require(named, f"{name}/g++" if os.path.isdir(name) else _sibling(name, _TO_CXX))

    @cached_property
    def c(self) -> str:
        if named := self._from_spec(self._spec.c) or (None if self._flag else self._from_environment("CC")):
            return self._require(named)
        sibling = self._machine.which(_sibling(self.cxx, _TO_C))
        # C is always compiled with `-x c`, so the C++ driver serves too.
        return require_tool(self._machine, sibling, "the C compiler") if sibling else self.cxx

    @cached_property
    def ar(self) -> str:
        if named := self._from_spec(self._spec.ar) or self._from_environment("AR"):
            return self._require(named)
        sibling = self._machine.which(_sibling(self.cxx, _TO_AR))
        name = sibling if sibling and sibling != self.cxx else "ar"
        return require_tool(self._machine, name, "the archiver", "install binutils")

    @cached_property
    def nasm(self) -> str:
        if named := self._from_spec(self._spec.nasm):
            return self._require(named)
        return require_tool(self._machine, "nasm", "which assembles .asm sources", "install nasm")

    @cached_property
    def library_folders(self) -> list[str]:
        """Returns the folders in which the linker looks without being told."""
        answer = self._machine.run([self.cxx, "-print-search-dirs"])
        found = re.search(r"^libraries: =(.*)$", answer.stdout, re.MULTILINE)
        folders = [*(found[1].split(":") if found else ()), *(SEARCHED_BY_LD_ALONE if self._spec.runs_here else ())]
        return list(dict.fromkeys(os.path.realpath(folder) for folder in folders if os.path.isdir(folder)))

    @cached_property
    def assembles_with_gas(self) -> bool:
        return "GNU assembler" in self._machine.run([self.c, *_ASK_THE_ASSEMBLER]).stdout

    @cached_property
    def description(self) -> str:
        return self.describe(self.cxx)

    def describe(self, compiler: str) -> str:
        answer = self._machine.run([compiler, "-E", "-dM", "-x", "c++", os.devnull])
        macros = dict(re.findall(r"#define (\w+) (\d+)$", answer.stdout, re.MULTILINE))
        for name, parts in (
            ("clang", ("__clang_major__", "__clang_minor__", "__clang_patchlevel__")),
            ("gcc", ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")),
        ):
            if parts[0] in macros:
                return f"{name} {'.'.join(macros.get(part, '0') for part in parts)}"
        raise ToolError(f"{compiler} does not work as a C++ compiler\n{answer.stderr}".rstrip())


def installed_compilers(machine: Machine, more_folders: Sequence[str] = ()) -> list[str]:
    """The C++ compilers for this machine, the best first: gcc before clang, and a later version before an earlier."""
    folders = [*(machine.getenv("PATH") or "").split(os.pathsep), *more_folders]
    folders += sorted(glob.glob(_RED_HAT_TOOLSETS), reverse=True)
    ranks: dict[str, tuple[bool, int]] = {}
    for folder in filter(os.path.isabs, folders):
        for name in sorted(glob.glob("*++*", root_dir=folder)):
            if (found := re.fullmatch(_COMPILER_NAME, name)) and machine.which(path := f"{folder}/{name}"):
                ranks.setdefault(path, (found["family"] == "clang", -int(found["version"] or 0)))
    return sorted(ranks, key=ranks.__getitem__)


_RED_HAT_TOOLSETS = "/opt/rh/*/root/usr/bin"
_COMPILER_NAME = rf"(?:{os.uname().machine}-conda-linux-gnu-)?(?P<family>g|clang)\+\+(?:-?(?P<version>[0-9]+))?"
_ASK_THE_ASSEMBLER = ("-Wa,--version", "-c", "-x", "assembler", os.devnull, "-o", os.devnull)
_TO_C = {"clang++": "clang", "g++": "gcc", "c++": "cc"}
_TO_CXX = {"clang": "clang++", "gcc": "g++", "cc": "c++"}
_TO_AR = dict.fromkeys(("g++", "c++"), "ar")


def _sibling(program: str, replacements: dict[str, str]) -> str:
    """`aarch64-linux-gnu-g++-12` has the sibling `aarch64-linux-gnu-gcc-12`."""
    folder, name = os.path.split(program)
    parts = [replacements.get(part, part) for part in name.split("-")]
    return os.path.join(folder, "-".join(parts))
