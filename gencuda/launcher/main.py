"""The entry point: `gencuda-launcher COMPILER ARGUMENT...`."""

import _signal  # type: ignore[import-not-found]
import os
import sys

from gencuda.cache.settings import LOCATION_VARIABLE, Settings, checked_location
from gencuda.launcher.arguments import read_compile
from gencuda.launcher.reasons import PASSED_ON, PassOnError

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
    _undo_pythons_changes()
    try:
        settings = Settings(checked_location(os.environ.get(LOCATION_VARIABLE, "")))
    except ValueError as error:
        print(f"gencuda: note: this compile uses no cache: {error}", file=sys.stderr)
        return _pass_on(command)
    if settings.is_off:
        return _pass_on(command)
    try:
        wanted = read_compile(command)
        from gencuda.launcher.compile import run_compile

        return run_compile(wanted, settings)
    except PassOnError as reason:
        _count(settings, str(reason))
    return _pass_on(command)


def _undo_pythons_changes() -> None:
    """In the C locale Python sets LC_CTYPE, which would change the compiler's messages."""
    if os.environ.get("LC_CTYPE") == "C.UTF-8":
        with open("/proc/self/environ", "rb") as file:
            given = [entry[9:] for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
        del os.environ["LC_CTYPE"]
        os.environb.update((b"LC_CTYPE", value) for value in given)


def _count(settings: Settings, reason: str) -> None:
    from gencuda.cache.folder import Folder

    try:  # noqa: SIM105 (contextlib is slow to import)
        Folder(settings.folder, settings.most_bytes).count(PASSED_ON + reason)
    except OSError:  # The compiler's output must stay its own.
        pass


def _pass_on(command: list[str]) -> int:
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the compiler would inherit that.
        _signal.signal(number, _signal.SIG_DFL)
    sys.stderr.flush()
    try:
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        print(f"gencuda: error: cannot run '{command[0]}': {getattr(error, 'strerror', error)}", file=sys.stderr)
        return _NOT_A_PROGRAM if isinstance(error, PermissionError) else _NOT_FOUND
