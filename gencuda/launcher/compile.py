"""Runs one compile of another build tool as a session of its own, and writes the depfile that nvcc would have."""

import contextlib
import os
import signal
import sys
import time
from pathlib import Path

from gencuda.actions.traces import FOCUS_VARIABLE, digest
from gencuda.cache.results import Cache
from gencuda.cache.settings import Settings
from gencuda.cache.traced import Roots
from gencuda.disk.files import remove, write_if_changed
from gencuda.engine.session import Notes, Session
from gencuda.engine.settings import NVCC_VARIABLES, SEARCH_VARIABLES, BuildSettings
from gencuda.engine.step import Step
from gencuda.execute.executor import Limits
from gencuda.execute.jobserver import Jobserver, jobserver_paths
from gencuda.execute.processes import Processes, ToolFailedError
from gencuda.focus.patterns import LEFT_OUT_MARK, split_patterns
from gencuda.inputs.compilers import Compilers
from gencuda.staged.command import CompileCommand, NotStagedError, Reason
from gencuda.staged.compile import StagedCompile
from gencuda.staged.plan import FOLDER_SUFFIX

_SIGNAL_STATUS = 128
_REMEMBERED_SECONDS = 60
"""There is no telling where another tool's build ends."""


class _SharedNotes(Notes):
    """Lets the compiles of one build remember for one another that a server has failed."""

    def __init__(self, cache_folder: str) -> None:
        super().__init__()
        # Other settings, such as a new token, get another try.
        settings = sorted(
            f"{name}={value}"
            for name, value in os.environ.items()
            if name.startswith(("GENCUDA_CACHE", "GENCUDA_REMOTE"))
        )
        self._prefix = f"{cache_folder}/notes-2/{digest(*settings)[:16]}-"

    def has_noted(self, topic: str) -> bool:
        with contextlib.suppress(OSError):
            return 0 <= time.time() - os.path.getmtime(self._prefix + topic) < _REMEMBERED_SECONDS
        return super().has_noted(topic)

    def note_once(self, topic: str, message: str) -> None:
        if not self.has_noted(topic):
            super().note_once(topic, message)
            with contextlib.suppress(OSError):
                write_if_changed(self._prefix + topic, str(time.time()))


def run_compile(wanted: CompileCommand, settings: Settings) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(_SIGNAL_STATUS + number))
    variables = {name: os.environ.get(name) for name in (*SEARCH_VARIABLES, *NVCC_VARIABLES)}
    compilers, notes = Compilers(Processes(os.environ), variables), _SharedNotes(settings.folder)
    focus = split_patterns(os.environ.get(FOCUS_VARIABLE, ""))
    session = Session(BuildSettings(variables, focus=focus), _limits(wanted), compilers, "", notes)
    with session.executor.job(wanted.output) as job:
        step = Step(session, job, wanted.output + FOLDER_SUFFIX)
        try:
            step.begin(wanted.output)
            remove(wanted.output)
            compiled = StagedCompile(step, wanted, Cache(settings, notes), _roots(wanted.source)).run()
            write_if_changed(os.path.abspath(wanted.output), compiled.object)
            _write_depfile(wanted, os.fsdecode(compiled.header_list))
            if focus and LEFT_OUT_MARK in compiled.object:
                hint = f"once {FOCUS_VARIABLE} changes or ends, touch {wanted.source} so that it is compiled again"
                step.remarks.append(f"{session.focus.note}\nhint: {hint}")
        except ToolFailedError as error:
            step.remarks += filter(None, [str(error)])
        except OSError:
            raise NotStagedError(Reason.SYSTEM) from None
        finally:
            session.stop()
    sys.stderr.buffer.write(step.messages())
    return 0 if os.path.exists(wanted.output) else 1


def _limits(wanted: CompileCommand) -> Limits:
    """Arches run side by side only as far as `--threads` and the build's jobserver allow."""
    paths, cores, threads = jobserver_paths(), len(os.sched_getaffinity(0)), wanted.options.get("-t")
    slots = (int(threads) or cores) if threads else cores if paths else 1
    return Limits(slots, cores, jobserver=Jobserver(paths[0]) if paths else None)


def _roots(source: str) -> Roots:
    """Returns the build's folder and the top of the sources, which CMake spells in full."""
    work, above = os.getcwd(), list(Path(os.path.abspath(source)).parents)
    checkouts = (folder for folder in above if (folder / ".git").exists())
    projects = (folder for folder in reversed(above) if (folder / "CMakeLists.txt").exists())
    top = str(next(checkouts, None) or next(projects, None) or os.path.commonpath([work, above[0]]))
    return Roots(tuple(folder for folder in sorted({work, top}, key=len, reverse=True) if folder != "/"))


def _write_depfile(wanted: CompileCommand, header_list: str) -> None:
    options = wanted.options
    if "-MD" not in options and "-MMD" not in options:
        return
    listed = (line[1:] for line in header_list.splitlines() if "-MD" in options or not line.startswith("s"))
    source, *headers = (path.replace(" ", "\\ ") for path in dict.fromkeys((wanted.source, *listed)))
    text = " \\\n    ".join([f"{options.get('-MT', wanted.output)} : {source}", *headers]) + "\n"
    text += "".join(f"\n{header}:\n" for header in headers if "-MP" in options)
    with open(options.get("-MF", f"{os.path.splitext(wanted.output)[0]}.d"), "wb") as file:
        file.write(os.fsencode(text))
