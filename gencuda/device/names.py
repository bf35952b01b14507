"""Turns a kernel's symbol into the name that people read."""

import re
import shutil
import subprocess
from collections.abc import Iterable

DEMANGLER = "c++filt"
_STATIC_PREFIX = re.compile(r"__nv_static_([0-9]+)_")
"""Relocatable code puts this, and then the module's id of that length, before a static kernel's symbol."""
_UNNAMED_SCOPE = re.compile(r"(?:\(anonymous namespace\)|<unnamed>|\bunnamed>|\b_INTERNAL_\w+|\b_GLOBAL__N_\w+)::")


def signatures(symbols: Iterable[str]) -> dict[str, str]:
    """Returns each symbol's name with its parameters. A symbol stands for itself if it cannot be demangled."""
    distinct = list(dict.fromkeys(symbols))
    lines = [_without_static_prefix(symbol) for symbol in distinct]
    if lines and (demangler := shutil.which(DEMANGLER)):
        # The names of CUTLASS's kernels nest deeper than the default limit allows.
        command = [demangler, "--no-recurse-limit"]
        lines = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True).stdout.split("\n")
    plain = [_UNNAMED_SCOPE.sub("", line).removeprefix("void ") for line in lines]
    return dict(zip(distinct, plain if len(plain) == len(distinct) else distinct, strict=True))


def _without_static_prefix(symbol: str) -> str:
    prefix = _STATIC_PREFIX.match(symbol)
    return symbol[prefix.end() + int(prefix[1]) + 1 :] if prefix else symbol


def name_in(signature: str) -> str:
    """Leaves out the return type and the parameters, of a signature as any tool prints it."""
    text, depth = _UNNAMED_SCOPE.sub("", signature).strip(), 0
    for bracket in reversed(list(re.finditer(r"[()]", text))) if text.endswith(")") else ():
        if not (depth := depth + (1 if bracket[0] == ")" else -1)):
            text = text[: bracket.start()].rstrip()
            break
    # The return type may be written as `std::enable_if<...>::type`, and ends at a space outside all brackets.
    start = 0
    for mark in re.finditer(r"[()<>]|(?<=\w) +(?=[\w*?])|(?<=>) +(?=\w)", text) if "<" in text else ():
        depth += {"(": 1000, ")": -1000, "<": depth < 1000, ">": -(depth < 1000)}.get(mark[0], 0)
        start = mark.end() if mark[0].isspace() and not depth else start
    return text[start:].removeprefix("void ")
