"""The entry point: `gencuda-launcher COMPILER ARGUMENT...`."""

import contextlib
import os
import signal
import sys

from gencuda.cache.folder import Folder
from gencuda.cache.settings import LOCATION_VARIABLE, Settings, checked_location
from gencuda.remote.settings import ADDRESS_VARIABLE
from gencuda.staged.command import NotStagedError, Reason, read_compile

PASSED_ON = "passed on: "
"""Among the cache's totals, this stands before the reason why a command went to the real compiler."""

_USAGE = """usage: gencuda-launcher COMPILER [ARGUMENT...]

Runs an nvcc compile through gencuda's stages and cache, and any other command as it is.

example: cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=gencuda-launcher"""
_NOT_FOUND, _NOT_A_PROGRAM = 127, 126


def program() -> int:
    command = sys.argv[1:]
    if not command or command[0].startswith("-"):
        is_asked = command[:1] in (["-h"], ["--help"])
        print(_USAGE, file=sys.stdout if is_asked else sys.stderr)
        return 0 if is_asked else 2
    try:
        settings = Settings(checked_location(os.environ.get(LOCATION_VARIABLE, "")))
    except ValueError as error:
        print(f"gencuda: note: this compile uses no cache: {error}", file=sys.stderr)
        return _pass_on(command)
    if not settings.is_off:
        return _run(command, settings)
    if not os.environ.get(ADDRESS_VARIABLE):
        return _pass_on(command)
    return _run(command, None)


def _run(command: list[str], settings: Settings | None) -> int:
    """Without settings, the stages run only for the sake of a farm, and their results are thrown away."""
    try:
        if not os.path.basename(command[0]).startswith("nvcc"):
            raise NotStagedError(Reason.NOT_NVCC)
        wanted = read_compile(command)
        from gencuda.launcher.compile import run_compile  # A command that is passed on should not wait for this.

        if settings:
            return run_compile(wanted, settings)
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            return run_compile(wanted, Settings(folder))
    except NotStagedError as error:
        with contextlib.suppress(OSError):  # The compiler's output must stay its own.
            if settings:
                Folder(settings.folder, settings.most_bytes).count(PASSED_ON + error.reason.value)
    return _pass_on(command)


def _pass_on(command: list[str]) -> int:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the compiler would inherit that.
        signal.signal(number, signal.SIG_DFL)
    sys.stderr.flush()
    try:
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        print(f"gencuda: error: cannot run '{command[0]}': {getattr(error, 'strerror', error)}", file=sys.stderr)
        return _NOT_A_PROGRAM if isinstance(error, PermissionError) else _NOT_FOUND
