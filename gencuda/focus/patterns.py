"""Says which kernels a focus means. A pattern is a glob over kernels' names, in which only `*` and `?` are special."""

import fnmatch
import functools
import re
from collections.abc import Sequence

from gencuda.device.names import name_in

NO_FOCUS = "none"
END_THE_FOCUS = "`--focus none` ends the focus; so does GENCUDA_FOCUS=none, if that variable set it"
LEFT_OUT_MARK = b"gencuda-left-out:"
"""An object that lacks some kernels holds this before the symbol of each."""

_NUMBER_CAST = re.compile(r"\((?:(?:un)?signed|char|short|int|long| )+\)(?=-?[0-9*?])")
_ANY_CAST = re.compile(r"\([\w:]+\)(?=-?[0-9])")
_LAMBDAS_NUMBER = re.compile(r" ?\(instance ([0-9]+)\)\]")
_AROUND_A_FUNCTION = re.compile(r"\bvoid (?!const\b)(?=\w)|\([^()]*\)(?=(?: const)?::)")
"""A lambda is named after its function, whose return type and parameters each tool gives differently."""
_START_OF_A_NAME = re.compile(r"^|(?<![\w*?])(?=[A-Za-z_])")


def split_patterns(text: str) -> list[str]:
    """The patterns stand between semicolons or line breaks, and `none` ends those before it."""
    patterns = [pattern.strip() for pattern in re.split(r"[;\n]", text) if pattern.strip()]
    ends = [index for index, pattern in enumerate(patterns) if pattern.lower() == NO_FOCUS]
    return list(dict.fromkeys(patterns[max(ends, default=-1) + 1 :]))


def _plain(name: str) -> str:
    """Leaves out what c++filt, cu++filt and the profilers each spell in their own way."""
    name = _NUMBER_CAST.sub("", name.replace("(bool)1", "true").replace("(bool)0", "false"))
    name = _AROUND_A_FUNCTION.sub("", _LAMBDAS_NUMBER.sub(r"#\1}", name.replace("[lambda", "{lambda")))
    return re.sub(r"\bconst\b|\s|\b([0-9]+)(?:u?ll?|u)\b", r"\1", name)


def _shortened(plain: str) -> str:
    """Nsight Compute shortens names further: an enumerator or a boolean is a bare number."""
    return re.sub(r"\btrue\b", "1", re.sub(r"\bfalse\b", "0", _ANY_CAST.sub("", plain)))


@functools.cache
def _glob(pattern: str) -> re.Pattern[str]:
    """Any namespace may be missing from the pattern: Nsight Compute prints `at::native::f` as `at::f`."""
    marked = _START_OF_A_NAME.sub("\0", pattern).replace("[", "[[]")
    return re.compile(fnmatch.translate(marked).replace("\0", r"(?:\w+::)*?"))


class Pattern:
    def __init__(self, text: str) -> None:
        self.text = text
        self._whole = _plain(name_in(text)).removeprefix("::")
        self._kernel = self._whole.partition("<")[0]
        self.identifier = self._kernel.rpartition("::")[2]

    def names_the_kernel_of(self, name: str) -> bool:
        return bool(_glob(self._kernel).match(name.partition("<")[0]))

    def matches(self, name: str) -> bool:
        if "<" not in self._whole and self.names_the_kernel_of(name):
            return True
        return any(_glob(self._whole).match(form) for form in (_plain(name), _shortened(_plain(name))))


class Focus:
    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = list(map(Pattern, patterns))
        # A pattern without arguments matches all the instantiations of its kernel, and so leaves none out.
        self._identifiers = [pattern.identifier for pattern in self.patterns if "<" in pattern.text]

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def __str__(self) -> str:
        return " and ".join(f"'{pattern.text}'" for pattern in self.patterns)

    @property
    def note(self) -> str:
        return f"gencuda: note: this build is focused on {self}, and leaves out the other instantiations"

    def matches(self, name: str) -> bool:
        return any(pattern.matches(name) for pattern in self.patterns)

    def leaves_out(self, name: str) -> bool:
        is_named = any("<" in pattern.text and pattern.names_the_kernel_of(name) for pattern in self.patterns)
        return "<" in name and is_named and not self.matches(name)

    def could_name(self, identifier: str) -> bool:
        return any(_glob(own).match(identifier) for own in self._identifiers)

    def bears_on(self, built: bytes) -> bool:
        """Tells whether an object may have to change for this focus. It holds its kernels' symbols as text."""
        return LEFT_OUT_MARK in built or any(may_hold(built, identifier) for identifier in self._identifiers)


def may_hold(built: bytes, identifier: str) -> bool:
    return all(part.encode(errors="replace") in built for part in re.split(r"[*?]", identifier))
