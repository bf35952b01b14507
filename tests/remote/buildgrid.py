"""A real BuildGrid with PostgreSQL and two workers, all on loopback or on Unix sockets."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from tests import tools
from tests.remote.farms import BUILDBOX

DEADLINE_SECONDS = 180
WORKERS = ("first", "second")
EXECUTING_JOBS = "select name from jobs where stage = 3"
CONFIGURATION = """
server:
  - !channel
    address: "127.0.0.1:{port}"
    insecure-mode: true
connections:
  - !sql-connection &sql
    connection-string: "{database}"
storages:
  - !disk-storage &storage
    path: "{folder}/storage"
caches:
  - !lru-action-cache &cache
    storage: *storage
    max-cached-refs: 256
schedulers:
  - !sql-scheduler &scheduler
    sql: *sql
    storage: *storage
    action-cache: *cache
    poll-interval: 0.1
    bot-poll-interval: 0.1
    assigners:
      - !priority-age-assigner
        count: 1
        interval: 0.1
        failure-backoff: 0.1
instances:
  - name: ""
    services:
      - !action-cache
        cache: *cache
      - !execution
        scheduler: *scheduler
      - !cas
        storage: *storage
      - !bytestream
        storage: *storage
thread-pool-size: 100
"""


class BuildGrid(contextlib.ExitStack):
    """Its servers keep their files in `folder`, whose path must be short, and they all end with the `with` block."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._running = Path(folder), {}
        self._bgd, self._initdb, self._postgres, self._psql = (
            tools.extra("buildgrid", name) for name in ("bgd", "initdb", "postgres", "psql")
        )
        self._casd, self._runner = (
            tools.extra("buildstream", f"buildbox-{name}", BUILDBOX) for name in ("casd", "run")
        )
        self._worker = _worker_command()
        tools.need("bwrap")

    def start(self):
        """Returns the farm's address, once both workers have joined it."""
        self._start_postgresql()
        tools.output(self._bgd, "migrate", "apply", self._database, timeout=DEADLINE_SECONDS)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        configuration = self._folder / "server.yml"
        configuration.write_text(CONFIGURATION.format(port=port, database=self._database, folder=self._folder))
        self._start("server", self._bgd, "server", "start", configuration)
        self._wait_for("BuildGrid to listen", lambda: _is_listening(port))
        for name in WORKERS:
            self._start_worker(name, f"http://127.0.0.1:{port}")
        self._wait_for("the workers to join", lambda: self.query("select count(*) from bots") == [str(len(WORKERS))])
        return f"grpc://127.0.0.1:{port}"

    def query(self, statement):
        """Returns the rows that BuildGrid's database gives."""
        command = [self._psql, "--no-psqlrc", "--tuples-only", "--no-align", "--command", statement, self._database]
        return tools.output(*command, timeout=DEADLINE_SECONDS).splitlines()

    def kill_workers_once_one_is_busy(self):
        """BuildGrid is not told, so it goes on believing that the stage is running."""
        self._wait_for("a worker to start a stage", lambda: self.query(EXECUTING_JOBS))
        for name in WORKERS:
            _kill(self._running.pop(name))

    def _start_postgresql(self):
        # PostgreSQL refuses root. In a user namespace root has another id, and can still read its own files.
        user = [tools.need("unshare"), "--map-user=1", "--map-group=1"] if os.geteuid() == 0 else []
        data = self._folder / "database"
        options = ("--username=grid", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8")
        tools.output(*user, self._initdb, *options, data, timeout=DEADLINE_SECONDS)
        self._database = f"postgresql://grid@/postgres?host={self._folder}&port=5432"
        listening = ("-h", "", "-k", self._folder, "-p", "5432")  # The port only names the socket.
        server = self._start("postgresql", *user, self._postgres, "-D", data, *listening, "-F")
        self.callback(_ask_to_quit, server)
        log = self._folder / "postgresql.log"
        self._wait_for("PostgreSQL to start", lambda: "ready to accept connections" in log.read_text())

    def _start_worker(self, name, grid):
        own = self._folder / f"{name}.socket"
        storage = (f"--bind=unix:{own}", f"--cas-remote={grid}", "--quota-high=2G", self._folder / name)
        self._start(f"{name}-casd", self._casd, *storage)
        self._wait_for(f"the {name} worker's casd to listen", own.exists)
        remotes = (f"--bots-remote={grid}", f"--cas-remote=unix:{own}")
        runner = (f"--buildbox-run={self._runner}", "--runner-arg=--staging-mode=copy-or-link")
        self._start(name, *self._worker, *remotes, *runner, "--platform", "OSFamily=linux", name)

    def _start(self, name, *command):
        with open(self._folder / f"{name}.log", "w") as log:
            process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, start_new_session=True)
        self._running[name] = process
        self.callback(_kill, process)
        return process

    def _wait_for(self, what, has_happened):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not has_happened():
            ended = [name for name, process in self._running.items() if process.poll() is not None]
            assert not ended, f"{ended} ended during the wait for {what}\n{self._logs()}"
            assert time.monotonic() < deadline, f"the wait for {what} took too long\n{self._logs()}"
            time.sleep(0.05)

    def _logs(self):
        return "\n".join(f"{log.name}:\n{log.read_text()[-2000:]}" for log in sorted(self._folder.glob("*.log")))


def _worker_command():
    """Debian testing's worker needs a newer C library than most machines have, so it starts through its own loader."""
    program = Path(tools.extra("buildbox-worker", "buildbox-worker", "usr/bin"))
    (loader,) = program.parent.parent.glob("lib/*-linux-gnu/ld-linux*")
    return [loader, "--library-path", loader.parent, program]


def _is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def _ask_to_quit(postgresql):
    """Only then does it end its children, which leave its process group, and free its shared memory."""
    postgresql.send_signal(signal.SIGQUIT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        postgresql.wait(30)


def _kill(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait(DEADLINE_SECONDS)
