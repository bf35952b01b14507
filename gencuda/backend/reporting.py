"""Ends a hook with gencuda's own message. A frontend would show a traceback for any other way out."""

import contextlib
from collections.abc import Iterator

from gencuda.cli.output import report
from gencuda.errors import Error, system_errors


@contextlib.contextmanager
def reporting() -> Iterator[None]:
    try:
        with system_errors():
            yield
    except Error as error:
        for notice in error.notices:
            report(notice)
        raise SystemExit(error.exit_status) from None
