"""Finds packages: through pkg-config, and OpenMP, threads and MPI in their own ways."""

from __future__ import annotations

import os
import re
import shlex
from typing import NamedTuple

from gencuda.toolchain.compilers import Compilers
from gencuda.toolchain.libraries import Library, left_to_the_linker, library_file, run_paths, search
from gencuda.toolchain.machine import PKG_CONFIG_VARIABLES, Machine


class Package(NamedTuple):
    version: str
    include_roots: tuple[str, ...]
    defines: tuple[str, ...]
    flags: tuple[str, ...]
    libraries: tuple[Library, ...]


class Missing(NamedTuple):
    hint: str


def find_package(machine: Machine, compilers: Compilers, name: str) -> Package | Missing:
    if name.lower() == "threads":
        return _package(machine, compilers, "", ["-pthread"], ["-pthread"])
    if name.lower() == "openmp":
        return _openmp(machine, compilers)
    if name.lower() == "mpi":
        return _mpi(machine, compilers)
    return _pkg_config(machine, compilers, name)


def _openmp(machine: Machine, compilers: Compilers) -> Package | Missing:
    answer = machine.run([compilers.cxx.path, "-fopenmp", "-include", "omp.h", "-E", "-dM", "-x", "c++", os.devnull])
    found = re.search(r"#define _OPENMP (\d+)", answer.stdout)
    if not answer.ok or not found:
        return Missing(f"{compilers.cxx.path} has no OpenMP; install its libgomp or libomp")
    return _package(machine, compilers, found[1], ["-fopenmp"], ["-fopenmp"])


def _mpi(machine: Machine, compilers: Compilers) -> Package | Missing:
    home = machine.getenv("MPI_HOME")
    wrapper = machine.which(f"{home}/bin/mpicxx" if home else "mpicxx")
    if not wrapper or not (answer := machine.run([wrapper, "-show"])).ok:
        return Missing("install an MPI, and put its mpicxx on PATH or set MPI_HOME")
    machine.watcher.fingerprint([wrapper])
    arguments = shlex.split(answer.stdout)[1:]
    link = [word for word in arguments if not word.startswith(("-I", "-D"))]
    compile_flags = [word for word in arguments if word.startswith(("-I", "-D", "-pthread"))]
    macros = machine.run([wrapper, "-include", "mpi.h", "-E", "-dM", "-x", "c", os.devnull]).stdout
    version = ".".join(found[1] for part in ("", "SUB") if (found := re.search(rf" MPI_{part}VERSION (\d+)", macros)))
    return _package(machine, compilers, version, compile_flags, link)


def _pkg_config(machine: Machine, compilers: Compilers, name: str) -> Package | Missing:
    program = machine.which(machine.getenv("PKG_CONFIG") or "pkg-config")
    if not program:
        return Missing("install pkg-config, through which packages are found")
    questions = ("--modversion", "--cflags", "--libs", "--variable=pcfiledir")
    probes = [machine.start([program, question, "--", name], PKG_CONFIG_VARIABLES) for question in questions]
    version, cflags, libs, folder = (probe.answer() for probe in probes)
    for searched in filter(None, (machine.getenv("PKG_CONFIG_PATH") or "").split(":")):
        machine.watcher.file(os.path.abspath(f"{searched}/{name}.pc"))
    if not (cflags.ok and libs.ok):
        return Missing(f"install its development files, or add the folder of {name}.pc to PKG_CONFIG_PATH")
    machine.watcher.file(os.path.abspath(f"{folder.stdout.strip()}/{name}.pc"))
    return _package(machine, compilers, version.stdout.strip(), shlex.split(cflags.stdout), shlex.split(libs.stdout))


def _package(machine: Machine, compilers: Compilers, version: str, cflags: list[str], libs: list[str]) -> Package:
    roots, defines, flags = [], [], []
    words = iter(cflags)
    for word in words:
        if word in ("-I", "-isystem"):
            roots.append(next(words, ""))
        elif word.startswith("-I"):
            roots.append(word[2:])
        elif word.startswith("-D") and word[2:]:
            defines.append(word[2:])
        else:
            flags.append(word)
    folders = [os.path.abspath(word[2:]) for word in libs if word.startswith("-L")]
    # Named as files too, so that a rebuilt library relinks its users.
    files = [
        search(machine.watcher, word[2:], folders)
        or left_to_the_linker(machine.watcher, word[2:], compilers.library_folders)
        for word in libs
        if word.startswith("-l")
    ]
    paths = [word for word in libs if word.startswith("/")]
    paths += (f"{folder}/{word[3:]}" for word in libs if word.startswith("-l:") for folder in folders)
    files += (library_file(machine.watcher, path) for path in paths)
    folders += (folder for file in files for folder in file.run_paths if folder not in folders)
    fingerprint = "".join(file.fingerprint for file in files)
    library = Library(fingerprint=fingerprint, arguments=tuple(libs), run_paths=run_paths(folders))
    return Package(version, tuple(map(os.path.abspath, roots)), tuple(defines), tuple(flags), (library,))
