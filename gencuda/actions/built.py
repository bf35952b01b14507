"""What `load` and editable installs keep of a build, so that they can tell without gencuda whether it is still good.

An editable install holds a copy of this module.
"""

import json
import os
from typing import NamedTuple

from gencuda.actions.traces import FOCUS_VARIABLE, Files, Trace

RECORD = ".gencuda/built-3.json"
"""Its path below the build folder."""


class Built(NamedTuple):
    trace: Trace
    own: Trace
    """The part of the trace that is about the user's own files, and not about tools or the system."""
    compilers: list[str]
    extensions: dict[str, str]
    """Each module's file, by its name."""
    with_torch: list[str]
    """The names of the modules that use torch."""
    focus_note: str
    """What a focused build said, which each process that uses it repeats."""

    def is_current(self, *, has_gencuda: bool = True) -> bool:
        """Where nothing could be built, as in a runtime image, it is enough that no source has other bytes."""
        files = Files(self.trace.folder)
        if self.trace.doubts or not all(map(os.path.exists, self.extensions.values())):
            return False
        if not files.changes(self.trace, os.environ):
            return True
        if has_gencuda and os.access(files.folder, os.W_OK) and all(map(os.path.exists, self.compilers)):
            return False
        variables = self.own.variables | {FOCUS_VARIABLE: ""} | dict(os.environ)
        changes = files.changes(self.own, variables)
        return not any(change.subject in variables or files.status(change.subject) for change in changes)

    def has_the_same_sources(self) -> bool:
        """This is quick enough to ask on every call."""
        return not Files(self.trace.folder).changes(self.own, os.environ)

    def as_text(self) -> str:
        return json.dumps(self, default=Trace.as_json)


def read_built(build_folder: str) -> Built | None:
    try:
        with open(f"{build_folder}/{RECORD}", "rb") as file:
            trace, own, *others = json.load(file)
        return Built(Trace.from_json(trace), Trace.from_json(own), *others)
    except (OSError, ValueError, TypeError):
        return None
