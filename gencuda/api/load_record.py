"""The folders in which `load` builds, and what each says of its last good build."""

import contextlib
import functools
import glob
import json
import os
import sys
from typing import NamedTuple

from gencuda.actions.traces import Files, Trace, digest
from gencuda.cache.settings import LOADS_FOLDER, default_folder
from gencuda.disk.files import PACKAGE_FOLDER, read, read_json, write_if_changed

_RECORD = "build/built-2.json"


class Built(NamedTuple):
    library: str
    """A copy of the extension, named by its bytes, which no later build touches."""
    trace: Trace
    own: Trace
    """The part of the trace that a user may be editing, which is quick enough to check on every call."""
    uses_torch: bool
    focus_note: str
    """What a focused build said, which each process that loads it repeats."""

    def is_current(self, *, in_full: bool) -> bool:
        return not Files(self.trace.folder).changes(self.trace if in_full else self.own, os.environ)


@functools.cache
def _gpu_models() -> list[str]:
    """Machines with different GPUs may share a home folder. The driver itself would take too long to ask."""
    return sorted({os.fsdecode(read(path)) for path in glob.glob("/sys/bus/pci/drivers/nvidia/*/device")})


def folder_for(name: str, arguments: str) -> str:
    models, visible = _gpu_models(), os.environ.get("CUDA_VISIBLE_DEVICES")
    # Ranks that each see another GPU of one kind must share a folder.
    gpus = repr([models, visible if models[1:] else visible in ("", "-1")])
    key = digest(arguments, sys.prefix, sys.version, PACKAGE_FOLDER, gpus)
    return f"{default_folder()}/{LOADS_FOLDER}/{name}-{key[:16]}"


def read_built(folder: str) -> Built | None:
    try:
        library, trace, own, uses_torch, focus_note = json.loads(read(f"{folder}/{_RECORD}"))
        return Built(library, Trace.from_json(trace), Trace.from_json(own), uses_torch, focus_note)
    except (OSError, ValueError, TypeError):
        return None


def write_built(folder: str, built: Built) -> None:
    write_if_changed(f"{folder}/{_RECORD}", json.dumps(built, default=Trace.as_json))


def read_operators(built: Built) -> set[str] | None:
    """Returns the PyTorch operators that the library registers, or None until some process has imported it."""
    operators = read_json(f"{built.library}.operators")
    return None if operators is None else set(operators)


def write_operators(built: Built, operators: set[str]) -> None:
    """Writes in place, since all ranks write the same, and half a list cannot be read."""
    with contextlib.suppress(OSError), open(f"{built.library}.operators", "w") as file:
        json.dump(sorted(operators), file)
