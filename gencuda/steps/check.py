"""The check that Ninja runs before every build. It then stays on, in the background, as the build's helper.

Ninja compares times, which is quick and misses much. So the check decides: it configures again if the snapshot no
longer holds, and it withdraws each receipt that no longer does.
"""

import os
import sys
import threading

from gencuda.actions.traces import Change, Files, Trace
from gencuda.disk.files import PACKAGE_FOLDER, read_json
from gencuda.disk.locks import claiming
from gencuda.engine.receipts import Receipts
from gencuda.engine.settings import SETTINGS_FILE, SNAPSHOT_FILE, BuildSettings
from gencuda.execute.jobserver import jobserver_paths
from gencuda.execute.processes import Processes, ToolFailedError
from gencuda.inputs.compilers import Compilers
from gencuda.steps import helper
from gencuda.steps.findings import Findings

CHECK = "check"


def read_settings(state: str) -> BuildSettings | None:
    fields = read_json(f"{state}/{SETTINGS_FILE}")
    return BuildSettings(**fields) if fields else None


def current_snapshot(work: str, state: str, compilers: Compilers | None = None) -> Trace | None:
    """Returns the trace of the last configure, if nothing that it saw has changed or moved."""
    snapshot = (fields := read_json(f"{state}/{SNAPSHOT_FILE}")) and Trace.from_json(fields)
    ask = compilers.digest_of if compilers else None
    return snapshot if snapshot and not Files(work).changes(snapshot, {}, ask) else None


def _withdraw_outdated(work: str, build: Findings) -> None:
    files, variables = Files(work, build.known), build.settings.traced_variables

    def changes_of(trace: Trace) -> list[Change]:
        with build.compilers.asking(trace.answers):
            return files.changes(trace, variables, build.compilers.digest_of)

    Receipts(build.state).withdraw_outdated(changes_of, build.known)


def _regenerate() -> None:
    os.execv(sys.executable, [sys.executable, PACKAGE_FOLDER, "regenerate"])


def main(state: str, arguments: list[str]) -> int:
    work, jobserver, waited = os.getcwd(), jobserver_paths(), threading.Event()

    def say_so() -> None:
        waited.set()
        print(f"gencuda: note: waiting for another gencuda that is using the build in {work}", file=sys.stderr)

    try:
        if is_check := arguments[0] == CHECK:
            helper.stop_earlier_helper(state, arguments[1])
        with claiming(work, say_so):
            settings = read_settings(state)
            compilers = Compilers(Processes(os.environ), settings.variables if settings else {})
            # After a wait, Ninja's logs have moved on since it read them. Regenerating makes it start again.
            if is_check and (waited.is_set() or not settings):
                _regenerate()
            if not settings:
                raise ToolFailedError("gencuda: error: this build is not configured\nhint: run `gencuda configure`")
            build = Findings(state, settings, compilers, {}, jobserver)
            if not is_check:
                return helper.run_alone(build, arguments)
            with compilers.asking(settings.questions):
                if not current_snapshot(work, state, compilers):
                    _regenerate()
                _withdraw_outdated(work, build)
            if settings.focus:
                from gencuda.focus.patterns import Focus  # Only a focused build should wait for this.

                print(Focus(settings.focus).note, file=sys.stderr, flush=True)
            helper.start(build, arguments[1])
    except ToolFailedError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"gencuda: error: {error.filename or state}: {error.strerror}", file=sys.stderr)
        return 1
    return 0
