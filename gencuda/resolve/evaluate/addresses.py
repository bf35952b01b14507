"""Expands the address of a fetched source, and keeps the secrets in it out of the recorded configuration.

An environment variable in an address is hidden unless the project also uses it elsewhere. An option is recorded, as
options are. Either is always hidden if it holds a credential, as its place in the address or its name shows.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote

from gencuda.errors import Text
from gencuda.fetch.source import Address
from gencuda.resolve.evaluate.scope import PATH_NAMES, REFERENCE, Scope
from gencuda.toolchain.hidden import CREDENTIAL, bare_address, holds_stand_in, stand_in

_SECRET_NAME = re.compile(
    r"(?i)(token|secret|passw(or)?d|credentials?|(?<![a-z])(auth|pat|sig(nature)?|(api)?key))(?![a-z])"
)
_LOGIN = re.compile(r"(?i)^https?://[^/]*@")


class Default(NamedTuple):
    """An option's default, which may name a variable in turn."""

    scope: Scope
    written: Text
    value: str


class _Piece(NamedTuple):
    value: str
    name: str = ""
    """The name in `$(name)`, without any default. It is empty for text that is written out."""
    options: tuple[str, ...] = ()
    """The options through which the value came."""


def expand_address(scope: Scope, written: Text, defaults: Mapping[str, Default]) -> Address:
    pieces = list(_pieces(scope, written, defaults, ()))
    outline = ["x" if piece.name else piece.value for piece in pieces]
    value, place, secrets, missing = "", "", [], []
    for index, piece in enumerate(pieces):
        if not piece.name or PATH_NAMES.fullmatch(piece.name):  # Such a path differs from one checkout to the next.
            value, place = value + piece.value, place + (piece.name or piece.value)
            continue
        before, after = "".join(outline[:index]), "".join(outline[index + 1 :])
        is_login = bool(re.fullmatch(r"(\w+://|x)[^/]*", before) and re.match(r"[^/]*@", piece.value[-1:] + after))
        parameter = re.search(r"[?&]([^&=]*)=?[^&]*$", before) if "?" in before else None
        names = " ".join([piece.name, *piece.options, parameter[1] if parameter else ""])
        is_credential = is_login or bool(_LOGIN.match(piece.value) or "?" in piece.value or _SECRET_NAME.search(names))
        mask = CREDENTIAL if is_login or parameter else stand_in(piece.value)
        if piece.name.startswith("env."):
            scope.toolchain.machine.hide(piece.name[4:], mask, always=is_credential)
        for option in piece.options if is_credential and piece.value else ():
            _hide_option(scope, option, mask, defaults[option])
        if is_credential or piece.name.startswith("env."):
            secrets.append(piece.value)
        if holds_stand_in(piece.value):
            missing.append(piece.name[4:] if piece.name.startswith("env.") else f"-D {piece.name}")
        # People paste a password as it is, though these characters would end that part of a URL.
        value += re.sub(r"[/?# ]|@(?!$)", lambda found: quote(found[0], ""), piece.value) if is_login else piece.value
        place += "" if mask == CREDENTIAL else mask
    place = bare_address(place)
    return Address(value, place, holds_stand_in(place), tuple(secrets), tuple(missing))


def _hide_option(scope: Scope, option: str, mask: str, default: Default) -> None:
    scope.fetches.hidden_options[option] = mask
    if scope.options[option].value != default.value:
        # -D has replaced the default, but the variables in that were read all the same.
        for variable in re.findall(r"\$\(env\.(\w+)", default.written.value):
            scope.toolchain.machine.hide(variable, CREDENTIAL, always=True)


def _pieces(scope: Scope, text: Text, defaults: Mapping[str, Default], options: tuple[str, ...]) -> Iterator[_Piece]:
    end = 0
    for found in REFERENCE.finditer(text.value):
        yield _Piece(text.value[end : found.start()])
        end, name = found.end(), (found[1] or "").partition(":-")[0]
        value = scope._replace(in_address=True, allows_hidden=True).text(Text(found[0], text.position)).value
        if not (setting := scope.options.get(name)):
            yield _Piece(value, name, options)
        elif "$(env." in (default := defaults[name]).written.value and value == default.value:
            yield from _pieces(default.scope, default.written, defaults, (*options, name))
        else:
            is_free_text = not setting.option.choices and not setting.option.is_boolean
            yield _Piece(value, name, (*options, name) if is_free_text else options)
    yield _Piece(text.value[end:])
