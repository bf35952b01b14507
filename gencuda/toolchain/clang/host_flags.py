"""Decides which of clang's passes get a flag that was written for the host compiler.

nvcc's device compiler never sees such a flag, whereas clang gives most flags to every pass. So a flag goes to the host
pass alone, unless it is known to say only how the source is read.
"""

import re
from collections.abc import Iterable

from gencuda.toolchain.options import Option

_FOR_EVERY_PASS = re.compile(
    # The preprocessor, and where it finds headers.
    r"-[DUIB]|-i(system|quote|dirafter|macros|sysroot|nclude|prefix|withprefix(before)?)|-Xpreprocessor|-Wp,.*"
    r"|--sysroot|--?target|--gcc-(toolchain|install-dir=.*)|-stdlib=.*|-nostdinc(\+\+)?|-undef|-trigraphs|-pthread"
    r"|-f(file|macro)-prefix-map=.*|-f(input|exec|wide-exec)-charset=.*"
    # The language.
    r"|-std|-ansi|-f(no-)?(exceptions|rtti|char8_t|concepts|coroutines|permissive|(ms|gnu)-(extensions|keywords)|asm"
    r"|operator-names|access-control|dollars-in-identifiers|sized-deallocation|aligned-(new|allocation)|openmp(=.*)?)"
    r"|-f(no-)?lax-vector-conversions(=.*)?|-f(template|constexpr|bracket)-[a-z-]+=.*"
    # The layout of types, on which a kernel and its caller must agree.
    r"|-f(no-)?((un)?signed-(char|bitfields)|short-(enums|wchar)|pack-struct(=.*)?)|-m(no-)?ms-bitfields|-mx?(32|64)"
    # Messages.
    r"|-w|-W(?![al],).*|--?pedantic(-errors)?|-f(no-)?(diagnostics-.*|color-diagnostics)|-ferror-limit=.*"
)
_LEFT_OUT = re.compile(r"-flto(=.*)?|-f(no-)?fat-lto-objects|-fwhole-program-vtables|-[xlLuzT]|-Xlinker")
"""A compile has no use for the linker's flags. As under nvcc, a CUDA object takes no part in the host's LTO."""
_IN_ONE_WORD = {"-Xassembler": "-Wa,"}
"""-Xarch_host takes one word. Any other option is joined to its value with an equals sign."""


def is_for_every_pass(option: Option) -> bool:
    return bool(_FOR_EVERY_PASS.fullmatch(option.name))


def host_arguments(options: Iterable[Option]) -> list[str]:
    arguments = list[str]()
    for option in (option for option in options if not _LEFT_OUT.fullmatch(option.name)):
        if is_for_every_pass(option):
            arguments += (word.value for word in option.words)
        elif len(option.words) == 1:
            arguments += ("-Xarch_host", option.words[0].value)
        else:
            arguments += ("-Xarch_host", _IN_ONE_WORD.get(option.name, f"{option.name}=") + option.words[1].value)
    return arguments
