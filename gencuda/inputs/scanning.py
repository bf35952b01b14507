"""Finds in a file's text the names of the other files that it may ask for.

The scan takes in `__has_include`, and lines that are switched off. Too many names cost no more than a rebuild.
"""

import functools
import os
import re
from typing import NamedTuple

from gencuda.disk.files import read

_CLOSING = {b"<": b">", b'"': b'"'}
_CLOCK_MACROS = (b"__TIME__", b"__DATE__", b"__TIMESTAMP__")
_HEADER_NAME = re.compile(rb'["<]([\w./+-]{1,200}\.(?:h|hh|hpp|hxx|cuh|inc|inl|def))[">]')
_INCLUDE_LINE = re.compile(rb'#[ \t]*include[ \t]*["<]')
_ASSEMBLER_DIRECTIVE = re.compile(rb'\.(?:incbin|INCBIN|(?:include|INCLUDE)\s+\\?")')
_QUESTION_RENAMED = re.compile(rb"(?:define[ \t]+|-D)\w+(?i:(?<!has_include))[ \t=]+__has_include\w*\b(?![ \t]*\()")
_LONGEST_LINE = 2000


class Name(NamedTuple):
    name: str
    is_quoted: bool
    is_next: bool = False
    """Whether the search goes on past a match, as for `#include_next`."""
    is_question: bool = False


class Scan(NamedTuple):
    names: frozenset[Name]
    includes_by_macro: bool
    asks_by_macro: bool
    """Whether a macro names the header for `__has_include`, so that any name may have been tried."""
    has_assembler_files: bool
    uses_clock: bool


@functools.cache
def scan_file(path: str, contents: str) -> Scan:
    """`contents` is the file's digest, so that a changed file is scanned again."""
    return scan(read(path))


@functools.cache
def quoted_header_names(path: str, contents: str) -> frozenset[str]:
    """Returns all else that looks like a header's name, since a macro may carry it to an `#include`."""
    return header_names_in(read(path))


def header_names_in(text: bytes) -> frozenset[str]:
    return frozenset(map(os.fsdecode, _HEADER_NAME.findall(_INCLUDE_LINE.sub(b"", text))))


def has_assembler_files(text: bytes) -> bool:
    return bool(_ASSEMBLER_DIRECTIVE.search(text))


def scan(text: bytes) -> Scan:
    names, includes_by_macro = set[Name](), False
    asks_by_macro = b"__has_include" in text and bool(_QUESTION_RENAMED.search(text))
    for at in (found.start() for word in (b"include", b"INCLUDE") for found in re.finditer(word, text)):
        is_next = text[at + 7 : at + 12].lower() == b"_next"
        before, after = text[max(at - 40, 0) : at].rstrip(b" \t"), text[at + (12 if is_next else 7) : at + 400]
        # Libraries wrap __has_include in macros of names such as THEIR_HAS_INCLUDE.
        is_question = before.lower().endswith((b"has_", b"has")) and after.lstrip(b" \t").startswith(b"(")
        if not is_question and not before.endswith((b"#", b"*/")):
            continue
        rest = after.lstrip(b" \t(\\\r\n")
        name, closed, _ = rest[1:].partition(_CLOSING.get(rest[:1], b"\0"))
        if closed and name and b"\n" not in name and b"\0" not in name:
            names.add(Name(os.fsdecode(name), rest[:1] == b'"', is_next, is_question))
        elif not is_question:
            includes_by_macro = True
        elif not _only_wraps_the_question(text[max(at - _LONGEST_LINE, 0) : at + 7], rest):
            asks_by_macro = True
    uses_clock = (b"__TIME" in text or b"__DATE__" in text) and any(macro in text for macro in _CLOCK_MACROS)
    return Scan(frozenset(names), includes_by_macro, asks_by_macro, has_assembler_files(text), uses_clock)


def _only_wraps_the_question(before: bytes, rest: bytes) -> bool:
    """Tells whether this is in a comment, or in a line such as `#define HAS_INCLUDE(name) __has_include(name)`."""
    line = re.sub(rb"\\\r?\n", b" ", before).rpartition(b"\n")[2].strip()
    is_in_comment = b"//" in line.rpartition(b"*/")[2] or line.rfind(b"/*") > line.rfind(b"*/")
    if is_in_comment or not line.lstrip(b"\xef\xbb\xbf").startswith((b"#", b"/*")):
        return len(line) < _LONGEST_LINE / 2  # Otherwise the start of the line is not known.
    macro, argument = line.partition(b"(")[0].lower().rstrip(), rest.partition(b")")[0]
    is_wrapper = macro[1:].lstrip().startswith(b"define") and macro.endswith((b"has_include", b"hasinclude"))
    return is_wrapper and b"(" not in argument and b"#" not in argument
