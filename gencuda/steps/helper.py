"""The helper carries out the steps of one Ninja run, so that a step need not start Python or learn anything twice.

It has a folder that only its user can enter, named in the state folder's file `helper`. A client writes its arguments
there into a file named by its process number, and that number into the pipe `requests`. The helper answers with a
signal, after writing any messages into a second file. A client also reads the pipe `alive`, to which nothing is ever
written: its end says that the helper has died, and the client then runs the step itself.

All that a step leaves behind is written before it is answered, so a helper that is killed loses nothing.
"""

import contextlib
import os
import re
import select
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from gencuda.disk.files import read, remove, write_if_changed
from gencuda.execute.jobserver import Jobserver, inherited_descriptors
from gencuda.steps.findings import Findings

POINTER_FILE = "helper"
_POLL_SECONDS = 0.01
_STOP = b"stop"

Perform = Callable[[list[str]], tuple[bool, bytes]]
"""Carries out a step, and returns whether it succeeded and what it has to say."""


class _Process:
    """Another process. Holding its entry open means that a later one with the same number is not mistaken for it."""

    def __init__(self, number: str) -> None:
        self.number = number
        self._entry = open(f"/proc/{number}/stat", "rb", buffering=0)  # noqa: SIM115 (it lasts as long as this object)

    def is_alive(self) -> bool:
        try:
            return os.pread(self._entry.fileno(), 1000, 0).rpartition(b")")[2].split()[0] != b"Z"
        except OSError:
            return False


def stop_earlier_helper(state: str, ninja: str) -> None:
    """A Ninja that has read build.ninja again runs the check again, and its first helper would still hold the lock."""
    with contextlib.suppress(OSError, ValueError):
        _, owner, folder = os.fsdecode(read(f"{state}/{POINTER_FILE}")).rstrip("\n").split(" ", 2)
        if owner == ninja:
            os.write(os.open(f"{folder}/requests", os.O_WRONLY | os.O_NONBLOCK), _STOP + b"\n")


def run_alone(build: Findings, arguments: list[str]) -> int:
    """Runs one step without a helper, as for a command that was pasted into a shell."""
    from gencuda.steps.perform import Steps

    steps = Steps(build, len(os.sched_getaffinity(0)), Jobserver(build.jobserver[0]) if build.jobserver else None)
    succeeded, said = steps.perform(arguments)
    sys.stderr.buffer.write(said)
    return 0 if succeeded else 1


def start(build: Findings, ninja: str) -> None:
    """Returns in the check's process, once the helper can be reached. Without one, each step starts Python."""
    folder = os.path.abspath(f"{os.environ.get('TMPDIR') or '/tmp'}/gencuda-{os.urandom(8).hex()}")
    try:
        owner = _Process(ninja)
        os.mkdir(folder, 0o700)
        for name in ("requests", "alive"):
            os.mkfifo(f"{folder}/{name}", 0o600)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        return
    requests, _alive = (os.open(f"{folder}/{name}", os.O_RDWR) for name in ("requests", "alive"))
    if process := os.fork():
        write_if_changed(f"{build.state}/{POINTER_FILE}", f"{process} {ninja} {folder}\n")
        return
    _Helper(build, folder, owner).serve(requests)


class _Helper:
    def __init__(self, build: Findings, folder: str, ninja: _Process) -> None:
        self._build, self._folder, self._ninja = build, folder, ninja
        self._clients: set[_Process] = set()
        self._is_ending = False

    def serve(self, requests: int) -> NoReturn:
        os.setpgid(0, 0)  # Its tools join this group, so one signal ends them and all that they started.
        self._let_go_of_ninjas_pipes()
        for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(ending, lambda *_: setattr(self, "_is_ending", True))
        steps, unread = None, b""
        try:
            # If its folder is removed, clients run their steps themselves, and need the lock for that.
            while self._ninja.is_alive() and not self._is_ending and os.fstat(requests).st_nlink:
                if select.select([requests], [], [], _POLL_SECONDS)[0]:
                    *numbers, unread = (unread + os.read(requests, 1 << 16)).split(b"\n")
                    if _STOP in numbers or not self._ninja.is_alive():  # A pasted command then runs by itself.
                        break
                    if not steps:
                        from gencuda.steps.perform import Steps  # A build that has nothing to do never needs it.

                        steps = Steps(self._build, self._ninjas_slots(), self._jobserver())
                    for number in numbers:
                        threading.Thread(
                            target=self._answer, args=(number.decode(), steps.perform), daemon=True
                        ).start()
        finally:
            self._is_ending = True
            if steps:
                steps.session.stop()
            os.killpg(0, signal.SIGTERM)
            # If Ninja is still there, the clients that are waiting carry on by themselves.
            for client in [] if self._ninja.is_alive() else list(self._clients):
                self._signal(client, succeeded=False)
            shutil.rmtree(self._folder, ignore_errors=True)
            if steps:
                steps.session.processes.wait(seconds=1)  # The tools get that long to clean up.
            os.killpg(0, signal.SIGKILL)  # No tool may still be writing once the next build has the lock.
            os._exit(0)

    def _let_go_of_ninjas_pipes(self) -> None:
        """Ninja, and whatever reads its output, would otherwise wait for the helper to close them."""
        nothing, shared = os.open(os.devnull, os.O_RDWR), inherited_descriptors(self._build.jobserver)
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            with contextlib.suppress(OSError):
                if os.get_inheritable(descriptor) and descriptor not in shared:
                    os.dup2(nothing, descriptor, inheritable=descriptor <= 2)

    def _ninjas_slots(self) -> int:
        """Returns Ninja's `-j`, or what Ninja takes without one."""
        given = re.findall(rb"\0-[nv]*j\0?([0-9]+)(?=\0)", read(f"/proc/{self._ninja.number}/cmdline"))
        cores = len(os.sched_getaffinity(0))
        return (int(given[-1]) or sys.maxsize) if given else cores + (1 if cores <= 2 else 2)

    def _jobserver(self) -> Jobserver | None:
        if not (paths := self._build.jobserver):
            return None
        descriptors = f"/proc/{self._ninja.number}/fd"
        opened = (os.path.realpath(f"{descriptors}/{name}") for name in os.listdir(descriptors))
        return Jobserver(paths[0], each_job_has_a_slot=not paths[1:] and os.path.realpath(paths[0]) in opened)

    def _answer(self, number: str, perform: Perform) -> None:
        self._clients.add(client := _Process(number))
        try:
            arguments = os.fsdecode(read(request := f"{self._folder}/{number}")).split("\0")[:-1]
            os.remove(request)
            succeeded, said = perform(arguments)
            if said:
                write_if_changed(f"{request}.said", said)
            else:
                remove(f"{request}.said")  # An earlier client may have had the same number.
        except BaseException:
            self._is_ending = True  # The client then runs the step itself, and shows what goes wrong.
            raise
        if not self._is_ending:
            self._signal(client, succeeded=succeeded)

    def _signal(self, client: _Process, *, succeeded: bool) -> None:
        self._clients.discard(client)
        if client.is_alive():
            os.kill(int(client.number), signal.SIGUSR1 if succeeded else signal.SIGUSR2)
