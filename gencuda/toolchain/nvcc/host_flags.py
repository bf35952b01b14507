"""Gives the host compiler's flags the effect on a CUDA source that they have on a C++ one.

nvcc runs the host compiler twice: to preprocess, and then on C++ that its own front end has rewritten. It hands
`-Xcompiler` flags to both runs, ahead of its own `-I` and `-D`, and tells the front end nothing of them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from gencuda.manifest.blocks import Texts
from gencuda.toolchain.nvcc.spelling import nvcc_forward, nvcc_value
from gencuda.toolchain.options import DRAFT_STANDARDS, Option, arguments_of, macro_name

_SAID_IN_NVCCS_WORDS = frozenset({"-D", "-U", "-I", "-isystem", "-include", "-std", "-ansi"})

_KEPT_FROM_NVCC = re.compile(
    # Every CUDA object defines `fatbinData` in assembly, and those clash once LTO joins the objects.
    r"-flto(=.*)?|-ffat-lto-objects|-fwhole-program-vtables"
    # These fire on the code that nvcc generates.
    r"|--?pedantic(-errors)?|-W(error=)?(pedantic|old-style-cast|useless-cast|zero-as-null-pointer-constant"
    r"|conditionally-supported|redundant-decls|redundant-tags|unused-macros|namespaces|templates"
    r"|suggest-attribute=noreturn|everything)"
    # These change the preprocessed text, from which nvcc also makes the depfile, or what a run of the compiler does.
    r"|-(x|P|C|CC|d[DMNIU]|E|S|fsyntax-only|fdirectives-only|fpreprocessed)"
)

# The front end lays out types and evaluates constants, for device code too. In each row the last flag given counts.
_FOR_THE_FRONT_END = (
    {
        **dict.fromkeys(("-funsigned-char", "-fno-signed-char"), "-Xcudafe --unsigned_chars"),
        **dict.fromkeys(("-fsigned-char", "-fno-unsigned-char"), "-Xcudafe --signed_chars"),
    },
    {
        **dict.fromkeys(("-funsigned-bitfields", "-fno-signed-bitfields"), "-Xcudafe --unsigned_bit_fields"),
        **dict.fromkeys(("-fsigned-bitfields", "-fno-unsigned-bitfields"), ""),
    },
    {"-fshort-enums": "-Xcudafe --short_enums", "-fno-short-enums": ""},
    {"-fconcepts": "-Xcudafe --concepts"},
    {"-fchar8_t": "-Xcudafe --char8_t", "-fno-char8_t": "-Xcudafe --no_char8_t"},
    {"-ftemplate-depth=": "-Xcudafe --pending_instantiations={}"},
    {"-fconstexpr-depth=": "-Xcudafe --max_depth_constexpr_call={}"},
    dict.fromkeys(("-fconstexpr-ops-limit=", "-fconstexpr-steps="), "-Xcudafe --max_cost_constexpr_call={}"),
    {"-w": "-w"},
    {"-Wno-deprecated-declarations": "-Wno-deprecated-declarations", "-Wdeprecated-declarations": ""},
)
_ROW_OF = {flag: row for row, flags in enumerate(_FOR_THE_FRONT_END) for flag in flags}

UNKNOWN_TO_THE_FRONT_END = re.compile(
    r"-fshort-wchar|-fpack-struct(=.*)?|-f(wide-)?exec-charset=(?!(?i:utf-?8)$).*|-mms-bitfields|-mx?32"
)
"""These change types or constants, and nvcc cannot follow. Its `--pack_alignment` writes C++ that gcc rejects."""

_READS_COMMENTS = re.compile(r"-W(error=)?(extra|implicit-fallthrough(=[1-4])?)|-W")
_FINAL_NAMES = DRAFT_STANDARDS | {"98": "03"}


def is_adjusted(word: str) -> bool:
    """Tells whether a flag does something else to the code under `flags.host` than when it is merely forwarded."""
    name, equals, _ = word.partition("=")
    return word.startswith(("-include", "--include=")) or (name + equals in _ROW_OF and word.startswith("-f"))


def cxx_standard(option: Option) -> str | None:
    """Returns the C++ standard that an option asks for. A standard of C means nothing to C++."""
    if option.name == "-ansi":
        return "c++98"
    return option.value if option.name == "-std" and "++" in (option.value or "") else None


def standard_arguments(standard: str) -> list[str]:
    """nvcc knows neither GNU dialects nor drafts' names. A forwarded dialect comes after nvcc's own `-std`."""
    dialect, _, year = standard.partition("++")
    year = _FINAL_NAMES.get(year, year)
    return [f"-std=c++{year}", *([f"-Xcompiler=-std=gnu++{year}"] if dialect == "gnu" else [])]


def macro_arguments(defines: Texts, undefines: Texts, host: Iterable[Option]) -> list[str]:
    """The last word on each macro, since nvcc puts every `-U` after every `-D`."""
    defined = {macro_name(define.value): define.value for define in defines}
    undefined = dict.fromkeys(name.value for name in undefines)
    for option in host:
        if option.macro and option.name == "-D":
            defined[option.macro] = option.value or ""
        elif option.macro:
            defined.pop(option.macro, None)
            undefined[option.macro] = None
    return [
        *(f"-D{nvcc_value(define)}" for define in defined.values()),
        *(f"-U{name}" for name in undefined if name not in defined),
        # As in `-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3`, which replaces a macro of the compiler's own.
        *nvcc_forward("-Xcompiler", (f"-U{name}" for name in undefined if name in defined)),
    ]


def other_arguments(host: Sequence[Option]) -> Iterator[str]:
    """Yields nvcc's arguments for all host flags but the standard, the macros and the include folders."""
    for path in (option.value for option in host if option.name == "-include" and option.value):
        yield from ("-include", nvcc_value(path))  # Forwarded, it would be included in both runs.
    forwarded = [
        option
        for option in host
        if option.name not in _SAID_IN_NVCCS_WORDS and not _KEPT_FROM_NVCC.fullmatch(option.name)
    ]
    words = arguments_of(forwarded)
    # A `// fall through` comment is gone by the second run. Level 5 accepts no comments in C++ either.
    if any(map(_READS_COMMENTS.fullmatch, words)) and "-Wimplicit-fallthrough=5" not in words:
        words.append("-Wno-implicit-fallthrough")
    yield from nvcc_forward("-Xcompiler", words)
    yield from _front_end_arguments(forwarded)


def _front_end_arguments(host: Iterable[Option]) -> list[str]:
    chosen: dict[int, str] = {}
    for option in host:
        name, equals, value = option.name.partition("=")
        if (row := _ROW_OF.get(name + equals)) is not None and (value.isdigit() or not equals):
            chosen[row] = _FOR_THE_FRONT_END[row][name + equals].format(value)
    return " ".join(chosen.values()).split()
