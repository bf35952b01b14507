"""A receipt says what one output was built from. An output is good only while it has one.

Ninja sees to that, since the output's depfile names its receipt. `builddir/outdated.py` withdraws the receipts
that no longer hold, when Ninja calls it because a folder on the way to some input has changed.
"""

import marshal
import os
import sys

from gencuda.disk.files import digest, read, remove, write_if_changed
from gencuda.steps.depfile import escaped, is_readable, make_alias, write_depfile
from gencuda.steps.inputs import Inputs, Observer, receipt_path
from gencuda.steps.this_build import STATE_VARIABLE, ThisBuild

FORMAT = 1
WITHDRAWN_SUFFIX = ".withdrawn"
UNFINISHED_SUFFIX = ".unfinished"
"""A receipt gets this while its step runs again, and keeps it unless that run earns a new one."""


class Receipt:
    step: str
    command: list[str]
    fingerprint: str
    inputs: Inputs
    folder: str
    """Where the command ran, if the output may depend on that."""
    started_ns: int
    output_ns: int


def parse(data: bytes) -> Receipt | None:
    try:
        receipt, fields = Receipt(), marshal.loads(data)
        vars(receipt).update(fields, inputs=Inputs.restored(fields["inputs"]))
        return receipt if fields["format"] == FORMAT else None
    except (EOFError, ValueError, TypeError, KeyError, AttributeError):
        return None


def last_receipt(state: str, output: str) -> Receipt | None:
    """Whether or not it still counts."""
    path = receipt_path(state, output)
    files = (path, path + WITHDRAWN_SUFFIX, path + UNFINISHED_SUFFIX)
    return next((parse(read(file)) for file in files if os.path.exists(file)), None)


class Recorder:
    """Writes the receipt of the step that is about to run."""

    def __init__(self, output: str, fingerprint: str, build: ThisBuild | None = None) -> None:
        self.build = build or ThisBuild(os.environ[STATE_VARIABLE])
        self.state = self.build.state
        self.previous = last_receipt(self.state, output)
        self._output = output
        self._fingerprint = fingerprint
        self._path = receipt_path(self.state, output)
        self.last_run_finished = False
        for earlier in filter(os.path.exists, (self._path + WITHDRAWN_SUFFIX, self._path)):
            os.replace(earlier, self._path + UNFINISHED_SUFFIX)
            self.last_run_finished = True
        with open(f"{output}.d", "w") as file:  # The file system's own clock, which also dates the inputs.
            self.started_ns = os.fstat(file.fileno()).st_mtime_ns

    def observer(self) -> Observer:
        """To use once the tool has ended."""
        known = self.previous.inputs.files if self.previous else None
        return Observer(os.getcwd(), self.state, self.started_ns, known)

    def watch(self, observer: Observer) -> None:
        _watch(self.state, observer.folders)

    def finish(self, observer: Observer, inputs: Inputs, command: list[str], *, uses_folder: bool = False) -> None:
        write_depfile(self._output, [*inputs.paths_read(), self._path], f"{self.state}/aliases")
        if observer.unsteady and not _clock_is_ahead(observer, inputs, self._output):
            changed = min(observer.unsteady).removeprefix(f"{observer.work}/")
            print(f"gencuda: note: {changed} changed while this ran, so the next build runs it again", file=sys.stderr)
            return
        self.watch(observer)
        fields = {
            "format": FORMAT,
            "step": sys.argv[1],
            "command": command,
            "fingerprint": self._fingerprint,
            "inputs": vars(inputs),
            "folder": observer.work if uses_folder else "",
            "started_ns": self.started_ns,
            "output_ns": os.stat(self._output).st_mtime_ns if os.path.exists(self._output) else 0,
        }
        write_if_changed(self._path, marshal.dumps(fields))
        os.utime(self._path, (1, 1))  # Ninja must not find it newer than the output.
        remove(self._path + UNFINISHED_SUFFIX)


def _clock_is_ahead(observer: Observer, inputs: Inputs, output: str) -> bool:
    """Then the inputs' file system would seem to change them during every build."""
    now = os.stat(f"{output}.d").st_mtime_ns
    return any(status and status.st_ctime_ns > now for status in map(observer.status, inputs.files))


def _watch(state: str, folders: set[str]) -> None:
    """Adds to the folders whose change makes Ninja call gencuda. By appending, since steps run side by side."""
    with open(f"{state}/watched", "a+b") as watched:
        watched.seek(0)
        if new := sorted(folders.difference(os.fsdecode(watched.read()).split("\0"))):
            names = (path if is_readable(path) else make_alias(path, f"{state}/aliases/{digest(path)}") for path in new)
            with open(f"{state}/stamp.d", "ab") as depfile:
                depfile.write(os.fsencode("".join(f" {escaped(name)}" for name in names)))
            watched.write(os.fsencode("".join(f"\0{path}" for path in new)))
