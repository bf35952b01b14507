"""Puts a guard into a kernel's body, in the preprocessed device text, which leaves out all but some instantiations.

The compiler cannot tell an instantiation's name as people read it, so the guard goes by a number: a hash of
`__PRETTY_FUNCTION__`. A kernel that was left out has that number in its PTX, which is how numbers are tied to names.
Every kernel is still there for the host to register, and no line is added.
"""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

QUIET_ARGUMENTS = tuple(f"--diag_suppress={number}" for number in (177, 550, 2912))
"""They keep cicc from warning of what only a left-out body uses, and of `if constexpr` before C++17."""

_NOT_CODE = (
    rb"\n[ \t]*\#[^\n]*"  # A pragma or a line marker.
    rb'|"(?<=R")([^\s()\\]{0,16})\((?s:.*?)\)\1"|"(?:[^"\\\n]|\\.)*"'  # A string, raw or not.
    rb"|'(?:[^'\\\n]|\\.)*'"
)
_KERNEL = re.compile(_NOT_CODE + rb"|(?P<kernel>__attribute__\(\(global\)\))")
_TOKEN = re.compile(_NOT_CODE + rb"|[0-9][\w'.]*|(?P<word>[\w$\x80-\xff]+)|(?P<mark>[(){};])")
_AFTER_A_BODY = re.compile(rb"(?:\s|(?<=\n)#[^\n]*\n)*(?:[\w$;}\[:\x80-\xff]|\Z)")
_START = b"""\
__attribute__((device)) constexpr unsigned long long __gencuda_mix(unsigned long long n) { \
return (n ^ n >> 29) * 0x9e3779b97f4a7c15ull; } \
__attribute__((device)) constexpr unsigned long long __gencuda_hash(const char* text, unsigned long size) { \
return size == 1 ? (unsigned char)*text : __gencuda_mix( \
__gencuda_mix(__gencuda_hash(text, size / 2) + size) + __gencuda_hash(text + size / 2, size - size / 2)) >> 1; } \
template <unsigned long long N> struct __gencuda_focus { static constexpr bool is_kept = %s; \
static constexpr unsigned long long number = N; };
"""
_THIS = b"::__gencuda_focus< ::__gencuda_hash(__PRETTY_FUNCTION__, sizeof __PRETTY_FUNCTION__)>"
_OPENING = b"if constexpr (%s::is_kept) {" % _THIS
_CLOSING = b'} else { asm volatile("// gencuda left out %%0\\n\\ttrap;" :: "n"(%s::number)); }' % _THIS
_DEFINITION = re.compile(rb"\n[^\n(]*\.(entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)[^{;]*\{")


class Entry(NamedTuple):
    symbol: str
    number: int | None
    """It is None for a kernel that has its body."""
    calls_a_function: bool
    has_shared_variables: bool
    is_used_by_device_code: bool


def find_bodies(text: bytes, is_named: Callable[[str], bool]) -> list[tuple[int, int]]:
    """Returns the places just inside the braces of each kernel whose heading holds such an identifier."""
    bodies = (body_after(text, found.end(), is_named) for found in _KERNEL.finditer(text) if found["kernel"])
    return list(dict.fromkeys(filter(None, bodies)))


def body_after(text: bytes, start: int, is_named: Callable[[str], bool]) -> tuple[int, int] | None:
    """Returns the places just inside the braces of the function whose heading goes on at `start`, if it is named."""
    depth, opening, has_name = 0, 0, False
    for token in _TOKEN.finditer(text, start):
        if token["word"] and not depth:
            has_name = has_name or is_named(token["word"].decode(errors="replace"))
        elif token["mark"] in (b"(", b"{"):
            opening, depth = opening if depth else token.end(), depth + 1
        elif token["mark"] in (b")", b"}"):
            depth -= 1
            # Braces also occur before the body, in template arguments and in `requires`.
            if not depth and token["mark"] == b"}" and _AFTER_A_BODY.match(text, token.end()):
                return (opening, token.start()) if has_name else None
        if depth < 0 or (token["mark"] == b";" and not depth):
            break
    return None


def guarded(text: bytes, bodies: list[tuple[int, int]], kept: Collection[int]) -> bytes:
    """Returns the text in which these bodies are compiled only for the kept numbers."""
    condition = b" || ".join([b"false", *(b"N == %dull" % number for number in sorted(kept))])
    first_line = text.index(b"\n") + 1  # It names the source.
    pieces, done = [text[:first_line], _START % condition], first_line
    for start, end in bodies:
        pieces += (text[done:start], _OPENING, text[start:end], _CLOSING)
        done = end
    return b"".join((*pieces, text[done:]))


def read_entries(ptx: bytes) -> Iterator[Entry]:
    definitions = list(_DEFINITION.finditer(ptx))
    functions = {found[2] for found in definitions if found[1] == b"func"}
    values = re.findall(rb"\bmov\.[bu]64\s+[%\w]+, ([\w$]+);|^[^\n(]*\.global [^=\n]*= ([^\n]*);", ptx, re.MULTILINE)
    used = {word for moved, initial in values for word in (moved, *re.findall(rb"[\w$]+", initial))}
    for found, end in zip(definitions, [*(found.start() for found in definitions[1:]), len(ptx)], strict=False):
        if found[1] == b"entry":
            code = ptx[found.end() : end]
            number = re.search(rb"// gencuda left out ([0-9]+)", code)
            called = re.findall(rb"\bcall(?:\.uni)?\s+(?:\([^)]*\),\s*)?([%\w$]+)", code)
            calls = any(name in functions or name.startswith(b"%") for name in called)
            yield Entry(
                found[2].decode(), int(number[1]) if number else None, calls, b".shared" in code, found[2] in used
            )
