"""The entry point: parses the command line, runs a command, and turns failures into messages."""

import gc
import importlib
import io
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence

from gencuda.cli.output import report
from gencuda.cli.parser import parse
from gencuda.errors import Error, UsageError, system_errors

_SIGNAL_STATUS = 128
_HANDLERS = {"run": ("build", "run"), "regenerate": ("configure", "regenerate"), "import": ("import_cmake", "run")}
"""The module and function that run a command, where they are not both named after it."""


def _stop(number: int, _: object) -> None:
    """Exits as Ctrl-C does, so that a command ends its children and releases its claim in order."""
    raise SystemExit(_SIGNAL_STATUS + number)


def program() -> int:
    """Runs the command line as a process of its own, and returns its exit status."""
    gc.disable()  # Collecting cycles would take a fifth of a large configure, and free next to nothing.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # File names need not be valid text.
    status = main()
    gc.freeze()  # Or the interpreter would still collect as it exits.
    return status


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        with system_errors():
            return _run(arguments)
    except Error as error:
        for notice in error.notices:
            report(notice)
        return error.exit_status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return _SIGNAL_STATUS + signal.SIGINT


def _run(arguments: Namespace) -> int:
    if directory := getattr(arguments, "directory", None):
        if not os.path.isdir(directory):
            raise UsageError(f"-C names {directory}, which is not a folder")
        os.chdir(directory)
    name = arguments.command.replace("-", "_")
    module, function = _HANDLERS.get(name, (name, name))
    status: int = getattr(importlib.import_module(f"gencuda.cli.{module}"), function)(arguments)
    sys.stdout.flush()
    return status
