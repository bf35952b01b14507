"""Takes out of a compile's settings what would break it, and warns of flags that cannot have their effect."""

import os
from dataclasses import replace

from gencuda.errors import ManifestError
from gencuda.resolve.evaluate.scope import Scope
from gencuda.toolchain.interface import Compile
from gencuda.toolchain.options import SYNTAXES, Option, in_place_of, words_of
from gencuda.toolchain.own_folders import own_include_folders

_LANGUAGE_NAMES = {"cuda": "c++", "cxx": "c++", "c": "c", "asm": "c"}
_FOLDER_OPTIONS = ("-I", "-isystem", "-idirafter")

_ByKind = dict[str, list[Option]]


def screened(settings: Compile, scope: Scope, work: str) -> Compile:
    """`work` is the folder in which commands run."""
    if settings.language not in _LANGUAGE_NAMES:
        return settings
    options = {kind: list(SYNTAXES[kind].read(flags)) for kind, flags in settings.flags.items() if kind in SYNTAXES}
    host = options["host" if settings.language == "cuda" else settings.language]

    def is_compilers_own(folder: str) -> bool:
        """As a system root it would move ahead of the C++ library, whose `#include_next` then finds nothing."""
        toolchain, language = scope.toolchain, _LANGUAGE_NAMES[settings.language]
        compiler = toolchain.compilers.cxx if language == "c++" else toolchain.compilers.c
        path = toolchain.require_toolkit().host.compiler if settings.language == "cuda" else compiler
        own = own_include_folders(toolchain.machine, path, language, host)
        return os.path.realpath(os.path.join(work, folder)) in own

    def is_kept(kind: str, option: Option) -> bool:
        if option.names_an_output:
            _warn(scope, option, "is left out: gencuda names each object and its dependency file itself")
            return False
        if kind == "cuda" and (objection := scope.toolchain.dialect.objection(option.name)):
            raise ManifestError(f"{_named(option)} {objection}", option.words[0].position)
        if option.name == "-isystem" and option.value:
            return not is_compilers_own(option.value)
        return kind != "host" or scope.toolchain.takes_host_flag(option, lambda problem: _warn(scope, option, problem))

    roots = tuple(root for root in settings.system_include_roots if not is_compilers_own(root.value))
    settings = replace(settings, system_include_roots=roots)
    options = _behind_the_manifests(options, settings, work)
    flags = {kind: words_of(option for option in read if is_kept(kind, option)) for kind, read in options.items()}
    # Plain separable compilation links the same program.
    lto = settings.lto and scope.toolchain.dialect.allows_lto(flags["cuda"])
    return replace(settings, flags={**settings.flags, **flags}, lto=lto)


def _behind_the_manifests(options: _ByKind, settings: Compile, work: str) -> _ByKind:
    """Coming later does not put the environment's folders last.

    A compiler searches every `-I` before any `-isystem`, and ignores `-I` for a folder that is a system root too.
    """
    folders = [option for read in options.values() for option in read if option.name in _FOLDER_OPTIONS]
    if not any(option.is_from_environment for option in folders):
        return options
    written = [option for option in folders if not option.is_from_environment]
    roots = [*(root.value for root in settings.include_roots), *(item.value for item in written if item.name == "-I")]
    taken = {os.path.realpath(os.path.join(work, root or "")) for root in roots}
    has_system_roots = settings.system_include_roots or any(option.name == "-isystem" for option in written)

    def moved(option: Option) -> Option | None:
        if not (option.is_from_environment and option.name in _FOLDER_OPTIONS and option.value):
            return option
        if os.path.realpath(os.path.join(work, option.value)) in taken:
            return None
        if option.name == "-I" and has_system_roots:
            return Option("-isystem", option.value, in_place_of(option.words[0], ("-isystem", option.value)))
        return option

    return {kind: list(filter(None, map(moved, read))) for kind, read in options.items()}


def _named(option: Option) -> str:
    return f"'{option}' in {option.variable}" if option.variable else f"'{option}'"


def _warn(scope: Scope, option: Option, problem: str) -> None:
    scope.warn(f"{_named(option)} {problem}", option.words[0].position)
