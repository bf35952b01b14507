"""CPPFLAGS, CFLAGS, CXXFLAGS, CUDAFLAGS and LDFLAGS, as layers that give way to every manifest."""

import re
from collections.abc import Collection

from gencuda.errors import UsageError
from gencuda.manifest.blocks import ALL_LANGUAGES, Texts
from gencuda.manifest.kinds import Kind
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.settings.layers import warn_of_bypassed_keys
from gencuda.resolve.settings.link_order import one_option_each
from gencuda.resolve.settings.merge import Layer
from gencuda.toolchain.machine import FLAG_VARIABLES
from gencuda.toolchain.options import SYNTAXES, FromEnvironment, Option, words_of

# Make and CMake link with the compile flags too, and users rely on that for these.
_NEEDED_BY_THE_LINK = re.compile(
    r"-f(no-)?(sanitize|profile-|lto|openmp|use-ld=).*|--?coverage|-pg|-pthread|-m(32|64|x32)|-stdlib=.*"
    r"|--sysroot|--?target|--gcc-toolchain|-B"
)
_FOR_PROGRAMS_ONLY = ("-pie", "-no-pie", "-static-pie", "-static")
_FORBID_UNDEFINED = (
    *("-Wl,-z,defs", "-Wl,-zdefs", "-Wl,--no-undefined", "-Wl,-no-undefined"),
    *("-Wl,--unresolved-symbols=report-all", "-Wl,--unresolved-symbols=ignore-in-shared-libs"),
)
_BEFORE_CXX_17 = re.compile(r"(c|gnu)\+\+(98|03|0x|11|1y|14)")


def environment_layers(scope: Scope, kind: Kind) -> list[Layer]:
    """Like CXX, the variables describe this machine's compilers, not a toolchain's own."""
    spec = scope.toolchain.spec
    apply = () if spec.c or spec.cxx else (name for name in FLAG_VARIABLES if name != "CUDAFLAGS" or not spec.nvcc)
    if not (names := set(filter(scope.toolchain.machine.getenv, apply))):
        return []
    cpp, c, cxx, cuda, ld = (_read(scope, name) if name in names else [] for name in FLAG_VARIABLES)
    link = [*(option for option in (*c, *cxx) if _NEEDED_BY_THE_LINK.fullmatch(option.name)), *ld]
    link = [option for option in link if _suits_link(option, scope, kind)]
    for_cuda = scope.toolchain.dialect.by_tool(cuda)
    warn_of_bypassed_keys(scope, for_cuda["cuda"])
    return [
        _for_compiles(scope, ALL_LANGUAGES, host=words_of(cpp), asm=words_of(cpp), c=words_of(c)),
        # The host side of CUDA too, or a flag such as -D_GLIBCXX_USE_CXX11_ABI=0 would split a program in two.
        _for_compiles(scope, frozenset({"cxx", "cuda"}), host=words_of(cxx)),
        _for_compiles(scope, frozenset({"cuda"}), **for_cuda),
        # A distribution that asks for debug information strips it into a package of its own.
        Layer(flags={"link": words_of(link)}, strip=False if any(map(_has_symbols, (c, cxx))) else None),
    ]


def _suits_link(option: Option, scope: Scope, kind: Kind) -> bool:
    if kind.is_program:
        return True
    # A module takes symbols from the program that loads it, and so does a library under a sanitizer.
    if option.name in _FORBID_UNDEFINED:
        return kind.is_shared_library and not scope.sanitize
    return option.name not in _FOR_PROGRAMS_ONLY


def _for_compiles(scope: Scope, languages: frozenset[str], **flags: Texts) -> Layer:
    """Without what would undo something that a manifest relies on without saying so."""

    def is_kept(kind: str, option: Option) -> bool:
        if option.any_macro == "NDEBUG":
            return scope.profile != "debug"
        is_older = _BEFORE_CXX_17.fullmatch(option.value or "") if option.name == "-std" else option.name == "-ansi"
        return kind == "c" or not (is_older and scope.toolchain.spec.defaults)

    for kind in flags.keys() & SYNTAXES:
        flags[kind] = words_of(option for option in SYNTAXES[kind].read(flags[kind]) if is_kept(kind, option))
    return Layer(languages, flags=flags)


def _read(scope: Scope, variable: str) -> list[Option]:
    syntax, words = SYNTAXES["cuda" if variable == "CUDAFLAGS" else "host"], scope.toolchain.machine.words(variable)
    if variable == "LDFLAGS":
        words = one_option_each(words)
    options = list(syntax.read(FromEnvironment.of(variable, word) for word in words))
    if options and options[-1].value is None and options[-1].name in syntax.take_a_value:
        raise UsageError(f"{variable} ends with {options[-1]}, which needs a value")
    return options


def _has_symbols(options: Collection[Option]) -> bool:
    levels = [option.name for option in options if re.fullmatch(r"-g(gdb|dwarf-?)?[0-9]?", option.name)]
    return bool(levels) and levels[-1] != "-g0"
