"""Finds the host's compilers and archiver."""

from __future__ import annotations

import os
import re
from functools import cached_property
from typing import NamedTuple

from gencuda.errors import ToolError
from gencuda.toolchain.machine import Machine


class Tool(NamedTuple):
    path: str
    fingerprint: str
    """Changes when the program is replaced."""


def require_tool(machine: Machine, name: str, source: str, hint: str = "") -> Tool:
    """`source` says who asked for it, as in "the compiler named by CXX"."""
    path = machine.which(name)
    if not path:
        raise ToolError(f"cannot find {name}, {source}", hint=hint)
    return Tool(path, machine.watcher.fingerprint([path]))


class Compilers:
    """Each tool is looked for when it is first needed."""

    def __init__(self, machine: Machine, host_compiler: str | None, nvcc_host_compiler: tuple[str, str] | None) -> None:
        self._machine = machine
        self._named = ("--host-compiler", host_compiler) if host_compiler else None
        self._named_for_nvcc = nvcc_host_compiler

    def _from_environment(self, variable: str) -> tuple[str, str] | None:
        value = self._machine.getenv(variable)
        return (variable, value) if value else None

    @cached_property
    def cxx(self) -> Tool:
        """Compiles C++ and the host side of CUDA, and links: one compiler, so one C++ library."""
        named = self._named or self._from_environment("CUDAHOSTCXX") or self._named_for_nvcc
        if named := named or self._from_environment("CXX"):
            source, name = named
            if os.path.isdir(name):
                name = os.path.join(name, "g++")
            hint = "name one program, without arguments" if " " in name else ""
            return require_tool(self._machine, _sibling(name, _TO_CXX), f"the compiler named by {source}", hint)
        name = next((name for name in ("g++", "c++", "clang++") if self._machine.which(name)), "g++")
        return require_tool(self._machine, name, "the host C++ compiler", "install g++, or pass --host-compiler")

    @cached_property
    def c(self) -> Tool:
        if not self._named and (name := self._machine.getenv("CC")):
            return require_tool(self._machine, name, "the compiler named by CC")
        sibling = self._machine.which(_sibling(self.cxx.path, _TO_C))
        # C is always compiled with `-x c`, so the C++ driver serves too.
        return require_tool(self._machine, sibling, "the C compiler") if sibling else self.cxx

    @cached_property
    def ar(self) -> Tool:
        sibling = self._machine.which(_sibling(self.cxx.path, _TO_AR))
        name = self._machine.getenv("AR") or (sibling if sibling != self.cxx.path else None) or "ar"
        return require_tool(self._machine, name, "the archiver", "install binutils")

    @cached_property
    def nasm(self) -> Tool:
        return require_tool(self._machine, "nasm", "which assembles .asm sources", "install nasm")

    @cached_property
    def description(self) -> str:
        answer = self._machine.run([self.cxx.path, "-E", "-dM", "-x", "c++", os.devnull])
        macros = dict(re.findall(r"#define (\w+) (\d+)$", answer.stdout, re.MULTILINE))
        for name, parts in (
            ("clang", ("__clang_major__", "__clang_minor__", "__clang_patchlevel__")),
            ("gcc", ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")),
        ):
            if parts[0] in macros:
                return f"{name} {'.'.join(macros.get(part, '0') for part in parts)}"
        raise ToolError(f"{self.cxx.path} does not work as a C++ compiler\n{answer.stderr}".rstrip())


_TO_C = {"clang++": "clang", "g++": "gcc", "c++": "cc"}
_TO_CXX = {"clang": "clang++", "gcc": "g++", "cc": "c++"}
_TO_AR = dict.fromkeys(("g++", "c++"), "ar")


def _sibling(program: str, replacements: dict[str, str]) -> str:
    """`aarch64-linux-gnu-g++-12` has the sibling `aarch64-linux-gnu-gcc-12`."""
    folder, name = os.path.split(program)
    parts = [replacements.get(part, part) for part in name.split("-")]
    return os.path.join(folder, "-".join(parts))
