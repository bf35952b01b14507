"""Reads a list of flags as options, each with its value, the way gcc or nvcc would."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from gencuda.errors import Text
from gencuda.manifest.blocks import Texts

DRAFT_STANDARDS = {"0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23", "2c": "26"}
_OUTPUT_OPTIONS = re.compile(
    r"-(M|MM|MD|MMD|MF|MT|MQ|MP|MG|o|c)|-Wp,-MM?D,[^,]*|--generate-(nonsystem-)?dependenc[a-z-]*|--compile"
)


class FromEnvironment(Text):
    """A flag from a variable such as CXXFLAGS."""

    variable: str

    @staticmethod
    def of(variable: str, value: str) -> "FromEnvironment":
        flag = FromEnvironment(value)
        flag.variable = variable
        return flag


def in_place_of(flag: Text, values: Iterable[str]) -> Texts:
    """Other words, with the same origin."""
    if isinstance(flag, FromEnvironment):
        return tuple(FromEnvironment.of(flag.variable, value) for value in values)
    return tuple(Text(value, flag.position) for value in values)


class Option(NamedTuple):
    name: str
    """The short name of an option whose value is known; otherwise the whole word."""
    value: str | None
    words: Texts
    """As written."""

    @property
    def variable(self) -> str:
        """Returns the environment variable that the option comes from, or an empty string."""
        return self.words[0].variable if isinstance(self.words[0], FromEnvironment) else ""

    @property
    def is_from_environment(self) -> bool:
        return bool(self.variable)

    @property
    def macro(self) -> str | None:
        """Returns the macro that the option defines or undefines."""
        return macro_name(self.value) if self.value and self.name in ("-D", "-U") else None

    @property
    def any_macro(self) -> str | None:
        """Returns the macro even if it stands behind `-Wp`, as Fedora and Arch write it."""
        found = re.fullmatch(r"-Wp,(?:-U\w+,)?-[DU](\w+)(=[^,]*)?", self.name)
        return found[1] if found else self.macro

    @property
    def names_an_output(self) -> bool:
        """With it, headers would go unrecorded or the object would be written elsewhere."""
        return bool(_OUTPUT_OPTIONS.fullmatch(self.name))

    def __str__(self) -> str:
        return " ".join(word.value for word in self.words)


def macro_name(define: str) -> str:
    return define.partition("=")[0].partition("(")[0]


class Syntax:
    """A tool's options that take a value, which may always be the next word."""

    def __init__(self, *, attached: str, after_equals: str, apart: str, long_names: Mapping[str, str]) -> None:
        """Options in `attached` are also written as `-Idir`, and those in `after_equals` as `-std=c++17`."""
        self._long_names = long_names
        self.take_a_value = frozenset((*attached.split(), *after_equals.split(), *apart.split(), *long_names))
        with_equals = "|".join((*after_equals.split(), *long_names))
        self._one_word = re.compile(rf"(?:({with_equals})=|({'|'.join(attached.split())}))(.+)", re.DOTALL)

    def read(self, flags: Iterable[Text]) -> Iterator[Option]:
        words = iter(flags)
        for word in words:
            if word.value in self.take_a_value and (value := next(words, None)):
                yield Option(self._long_names.get(word.value, word.value), value.value, (word, value))
            elif found := self._one_word.fullmatch(word.value):
                name = found[1] or found[2]
                yield Option(self._long_names.get(name, name), found[3], (word,))
            else:
                yield Option(word.value, None, (word,))


GCC = Syntax(
    attached="-D -U -I -L -B -x -MF -MT -MQ -isystem -iquote -idirafter -imacros -isysroot -include",
    after_equals="-std --sysroot --target --gcc-toolchain",
    apart="-o -l -u -z -T -include-pch -iprefix -iwithprefix -iwithprefixbefore -target -arch -framework "
    "-Xpreprocessor -Xassembler -Xlinker -Xclang -mllvm --param",
    long_names={
        "--define-macro": "-D",
        "--undefine-macro": "-U",
        "--include-directory": "-I",
        "--include": "-include",
        "--language": "-x",
        "--output": "-o",
        "--std": "-std",
    },
)

NVCC = Syntax(
    attached="-D -U -I -O",
    after_equals="-D -U -I -O -isystem -include -std -o -MF -MT -ccbin -Xcompiler -Xptxas",
    apart="-Xlinker -Xnvlink -Xcudafe -Xcicc -Xfatbin -Xarchive --linker-options --nvlink-options",
    long_names={
        "--define-macro": "-D",
        "--undefine-macro": "-U",
        "--include-path": "-I",
        "--system-include": "-isystem",
        "--pre-include": "-include",
        "--optimize": "-O",
        "--std": "-std",
        "--output-file": "-o",
        "--dependency-output": "-MF",
        "--dependency-target-name": "-MT",
        "--compiler-bindir": "-ccbin",
        "--compiler-options": "-Xcompiler",
        "--ptxas-options": "-Xptxas",
    },
)

SYNTAXES = {"cuda": NVCC} | dict.fromkeys(("host", "cxx", "c", "asm", "link"), GCC)
"""By the key under `flags`."""


def words_of(options: Iterable[Option]) -> Texts:
    return tuple(word for option in options for word in option.words)


def arguments_of(options: Iterable[Option]) -> list[str]:
    return [word.value for word in words_of(options)]
