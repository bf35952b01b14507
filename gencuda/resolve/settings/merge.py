"""Merges layers, from general to specific, into the settings of one compile."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, TypeVar

from gencuda.device.arch import DeviceCode
from gencuda.errors import ManifestError, Position, Text
from gencuda.manifest.blocks import ALL_LANGUAGES, Texts
from gencuda.packages.libraries import Library
from gencuda.packages.provider import Package
from gencuda.toolchain.interface import Compile, Compiler
from gencuda.toolchain.options import DRAFT_STANDARDS, SYNTAXES, FromEnvironment, Option, macro_name, words_of

T = TypeVar("T")

_CUDA_FLAG_KINDS = ("host", "cuda", "ptxas")
_SEARCH_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")


class Layer(NamedTuple):
    """One level of settings, with its paths, libraries and packages found."""

    languages: frozenset[str] = ALL_LANGUAGES
    include_roots: Texts = ()
    system_include_roots: Texts = ()
    toolkit_roots: tuple[str, ...] = ()
    defines: Mapping[str, Text] = MappingProxyType({})
    undefines: Texts = ()
    std: Text | None = None
    least_std: Text | None = None
    """The oldest C++ standard that some library's headers work with."""
    c_std: Text | None = None
    flags: Mapping[str, Texts] = MappingProxyType({})
    rdc: bool | None = None
    split_compile: bool | None = None
    share_ptx: bool | None = None
    device_debug: bool | None = None
    is_quick: bool = False
    pool: str | None = None
    visibility: Text | None = None
    precompiled_header: Text | None = None
    """A path, a name to search for, or empty to have none."""
    package: Package | None = None
    """The one that it comes from."""
    libs: tuple[Library | Text, ...] = ()
    """A text is a name, to be searched for once all `lib_dirs` are known."""
    lib_dirs: tuple[str, ...] = ()
    uses_cuda: Text | None = None
    """The first `cuda::` library named."""
    cudart: Text | None = None
    lto: bool | None = None
    strip: bool | None = None
    positions: Mapping[str, Position] = MappingProxyType({})
    """Of the switches above that a compiler may refuse."""


def last(items: Iterable[T | None]) -> T | None:
    """Returns the last value that is not None, which is the most specific one given."""
    given = [item for item in items if item is not None]
    return given[-1] if given else None


def unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def merged_flags(layers: Sequence[Layer], *kinds: str) -> Texts:
    """Of two flags the later wins, but of two folders the earlier; so the environment's folders go last.

    A link's stay as written, since they must follow its libraries too: see `split_link_flags`.
    """
    flags = tuple(flag for layer in layers for kind in kinds for flag in layer.flags.get(kind, ()))
    if kinds[0] not in SYNTAXES or kinds[0] == "link" or not _has_any_from_environment(flags):
        return flags
    return words_of(sorted(SYNTAXES[kinds[0]].read(flags), key=_search_rank))


def _has_any_from_environment(flags: Iterable[Text]) -> bool:
    return any(isinstance(flag, FromEnvironment) for flag in flags)


def _search_rank(option: Option) -> int:
    is_folder = option.is_from_environment and option.name in _SEARCH_OPTIONS
    return 1 + _SEARCH_OPTIONS.index(option.name) if is_folder else 0


def _without_overridden(flags: dict[str, Texts], macros: Iterable[str], has_standard: bool) -> dict[str, Texts]:
    """Drops the environment's word on any macro, and on the standard, where a manifest has one.

    Coming first would not do: on a command line, all flags follow what `defines` and `std` give.
    """
    options = {kind: list(SYNTAXES[kind].read(words)) for kind, words in flags.items() if kind in SYNTAXES}
    written = [option for read in options.values() for option in read if not option.is_from_environment]
    macros = {*macros, *filter(None, (option.macro for option in written))}
    has_standard = has_standard or any(option.name == "-std" for option in written)

    def is_overridden(option: Option) -> bool:
        return has_standard if option.name in ("-std", "-ansi") else option.any_macro in macros

    return flags | {
        kind: words_of(option for option in read if not (option.is_from_environment and is_overridden(option)))
        for kind, read in options.items()
    }


def merged_defines(layers: Sequence[Layer]) -> tuple[Texts, Texts]:
    """Returns the macros to define, and those to undefine."""
    defines: dict[str, Text] = {}
    undefines: dict[str, Text] = {}
    for layer in layers:
        defines.update(layer.defines)
        for name in layer.undefines:
            defines.pop(name.value, None)
            undefines[name.value] = name
    return tuple(defines.values()), tuple(name for name in undefines.values() if name.value not in defines)


def _first_of_each(texts: Iterable[Text]) -> Texts:
    first: dict[str, Text] = {}
    for text in texts:
        first.setdefault(text.value, text)
    return tuple(first.values())


def _with_visibility(layers: list[Layer]) -> list[Layer]:
    """The key becomes a flag at its own level: it overrides the flags of the levels below, and no others."""
    for index in reversed(range(len(layers))):
        if key := layers[index].visibility:
            below = (flag.value for layer in layers[:index] for flags in layer.flags.values() for flag in flags)
            if key.value == "default" and not any(flag.startswith("-fvisibility=") for flag in below):
                break
            own = Layer(flags={"host": (Text(f"-fvisibility={key.value}", key.position),)})
            return [*layers[:index], own, *layers[index:]]
    return layers


def merge(all_layers: Sequence[Layer], compiler: Compiler, language: str, code: DeviceCode) -> Compile:
    layers = _with_visibility([layer for layer in all_layers if language in layer.languages])
    defines, undefines = merged_defines(layers)
    if language in ("cxx", "c"):
        # A language's flags follow the host flags of their own level, not those of all levels.
        flags = {language: merged_flags(layers, "host", language)}
    else:
        flags = {kind: merged_flags(layers, kind) for kind in (_CUDA_FLAG_KINDS if language == "cuda" else [language])}
    std = _standard(layers, language)
    if any(map(_has_any_from_environment, flags.values())):
        macros = (macro_name(text.value) for text in (*defines, *undefines))
        flags = _without_overridden(flags, macros, has_standard=bool(std and std.position))
    lto = language == "cuda" and bool(last(layer.lto for layer in layers))
    rdc = lto or (language == "cuda" and bool(last(layer.rdc for layer in layers)))
    header = last(layer.precompiled_header for layer in layers) if language in ("cuda", "cxx", "c") else None
    return Compile(
        first_header=header if header and header.value else None,
        compiler=compiler,
        language=language,
        include_roots=_first_of_each(root for layer in reversed(layers) for root in layer.include_roots),
        system_include_roots=_first_of_each(root for layer in reversed(layers) for root in layer.system_include_roots),
        defines=defines,
        undefines=undefines,
        std=std,
        toolkit_roots=tuple(root for layer in layers for root in layer.toolkit_roots),
        flags=flags,
        pool=last(layer.pool for layer in layers) or "",
        code=code,
        rdc=rdc,
        lto=lto,
        split_compile=language == "cuda" and bool(last(layer.split_compile for layer in layers)),
        share_ptx=language == "cuda" and bool(last(layer.share_ptx for layer in layers)),
        is_quick=language == "cuda" and any(layer.is_quick for layer in layers),
    )


def least_standard(layers: Iterable[Layer]) -> Text | None:
    """Returns the newest standard that any of the layers asks for."""
    return max((_spelled(layer.least_std, "++") for layer in layers if layer.least_std), key=_year, default=None)


def _standard(layers: Sequence[Layer], language: str) -> Text | None:
    if language not in ("cuda", "cxx", "c"):
        return None
    written = last(layer.c_std if language == "c" else layer.std for layer in layers)
    chosen = written and _spelled(written, "" if language == "c" else "++")
    least = least_standard(layers) if language != "c" else None
    if not least or (chosen and _year(chosen) >= _year(least)):
        return chosen
    return Text(chosen.value[:-2] + least.value[-2:], least.position) if chosen else least


def _spelled(written: Text, plus: str) -> Text:
    found = re.fullmatch(rf"(?:(c|gnu){re.escape(plus)})?([0-9][0-9a-z])", written.value.lower())
    if not found:
        hint = f"write it as 17, c{plus}17 or gnu{plus}17"
        raise ManifestError(f"'{written.value}' is not a C{plus} standard", written.position, hint)
    return Text(f"{found[1] or 'c'}{plus}{found[2]}", written.position)


def standard_number(standard: Text) -> str:
    """Returns the number of a C++ standard, such as 20 for gnu++2a."""
    return DRAFT_STANDARDS.get(standard.value[-2:], standard.value[-2:])


def _year(standard: Text) -> str:
    number = standard_number(standard)
    return f"19{number}" if number == "98" else f"20{number}"
