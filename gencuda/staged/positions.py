"""Erases the positions from preprocessed text, so that moved lines and comments leave it the same."""

import bisect
import os
import re
from collections import defaultdict

_ASKING_FOR_POSITIONS = (b"__builtin_LINE", b"__builtin_COLUMN", b"__builtin_FILE", b"__builtin_source_location")
_RAW_STRING_START = re.compile(rb'R"(?=([^\s()\\]{0,16})\()')
_RAW_STRING_END = re.compile(rb'\)([^\s()\\"]{0,16})"')
_MARKER = b"\n# "
_WHOLE_MARKER = re.compile(rb"\n# [0-9]+ [^\n]*")
_ENTERED_FILE = re.compile(rb'\n# 1 "([^<].*)" 1( 3)?')


def asks_for_positions(text: bytes) -> bool:
    return b"__LINE__" in text or any(word in text for word in _ASKING_FOR_POSITIONS)


def without_markers(text: bytes) -> bytes:
    return _WHOLE_MARKER.sub(b"", b"\n" + text)


def headers_entered(text: bytes) -> dict[str, bool]:
    """Returns each header that the text came from, in order, and whether it is the system's."""
    entered = dict.fromkeys(_ENTERED_FILE.findall(text))
    return {os.fsdecode(re.sub(rb"\\(.)", rb"\1", name)): bool(is_system) for name, is_system in entered}


def _with_raw_strings_on_one_line(text: bytes) -> bytes | None:
    """Puts NUL for their line breaks. What looks like one is taken for one, since keeping too much does no harm."""
    if not (starts := list(_RAW_STRING_START.finditer(text))):
        return text
    ends = defaultdict(list)
    for end in _RAW_STRING_END.finditer(text):
        ends[end[1]].append(end.start())
    pieces, done = list[bytes](), 0
    for start in starts:
        places = ends[start[1]]
        if b'"' in start[1]:
            return None
        if (index := bisect.bisect(places, start.start())) < len(places) and places[index] > done:
            begin = max(start.start(), done)
            if _WHOLE_MARKER.search(text, begin, places[index]):  # That may be a real marker.
                return None
            pieces += (text[done:begin], text[begin : (done := places[index])].replace(b"\n", b"\0"))
    return b"".join((*pieces, text[done:]))


def without_positions(text: bytes, source: str) -> bytes | None:
    """Returns valid text in which every line of the project's is line 1, or None if the code may ask where it stands.

    A line stays in the source, a header or a system header, so the text draws a warning where the real one does.
    """
    if not text.startswith(_MARKER[1:]) or b"\0" in text or asks_for_positions(text):
        return None
    if (joined := _with_raw_strings_on_one_line(text)) is None:
        return None
    name, own_start = os.fsencode(source), b'\n# 1 "%s"\n' % os.fsencode(os.path.basename(source))
    pieces: list[bytes] = []
    project_files = set()
    for part in (b"\n" + joined).split(_MARKER)[1:]:
        marker, _, lines = part.partition(b"\n")
        position, _, flags = marker.rpartition(b'"')
        file = position.partition(b'"')[2]
        if not marker[:1].isdigit():
            return None
        if b"3" not in flags:
            project_files.add(file)
            start = own_start if file == name else b'\n# 1 "h"\n'
        elif file in project_files:  # This is a system header's macro, where the project uses it.
            start = b'\n# 1 "x" 3\n'
        else:  # This is most of the text, and no edit moves it.
            pieces += (_MARKER, position, b'" 3\n', lines) if lines.strip() else ()
            continue
        pieces.append(start.join([b"", *filter(None, map(bytes.strip, lines.split(b"\n")))]))
    return b"".join(pieces)[1:].replace(b"\0", b"\n") + b"\n"
