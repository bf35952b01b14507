"""A real farm on loopback, and a gateway in front of it that adds TLS, a token or a fault."""

import contextlib
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc

from tests import tools

BUILDBOX = "buildstream/subprojects/buildbox"


@contextlib.contextmanager
def casd(folder, *more, jobs=2):
    """Yields the address of a buildbox-casd, whose sandbox shows an action nothing but its inputs."""
    tools.need("bwrap")
    program, runner = (tools.extra("buildstream", f"buildbox-{name}", BUILDBOX) for name in ("casd", "run"))
    folder.mkdir(exist_ok=True)
    executor = (f"--buildbox-run={runner}", "--runner-arg=--staging-mode=copy-or-link", f"--jobs={jobs}")
    command = [program, f"--bind=unix:{folder}/socket", *(more or executor), "--quota-high=2G", folder / "store"]
    with open(folder / "log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            while not (folder / "socket").exists():
                assert process.poll() is None, (folder / "log").read_text()
                time.sleep(0.02)
            yield f"unix:{folder}/socket"
        finally:
            process.kill()


class Gateway(grpc.GenericRpcHandler):
    """`faults` maps a method's name to a function of its context and of a call that gives the farm's answers."""

    def __init__(self, farm, credentials=None, token=None, **faults):
        self.calls, self.received, self.faults, self._token = Counter(), 0, faults, token
        self._channel = grpc.insecure_channel(farm)
        self._server = grpc.server(ThreadPoolExecutor(64), handlers=[self])
        if credentials:
            self.address = f"grpcs://127.0.0.1:{self._server.add_secure_port('127.0.0.1:0', credentials)}"
        else:
            self.address = f"grpc://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0)
        self._channel.close()

    def service(self, details):
        name, given = details.method.rpartition("/")[2], dict(details.invocation_metadata).get("authorization")

        def handle(requests, context):
            self.calls[name] += 1
            if self._token and given != f"Bearer {self._token}":
                context.abort(grpc.StatusCode.UNAUTHENTICATED, f"'{given}' is wrong")
            requests = list(requests)
            self.received += sum(map(len, requests))
            fault = self.faults.get(name, lambda _, forward: forward())
            try:
                yield from fault(context, lambda: self._channel.stream_stream(details.method)(iter(requests)))
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(handle)


def refusing(code):
    return lambda context, _: context.abort(code, "it cannot be done")


def waiting(*first):
    """Says these things, and then nothing until the client gives up."""

    def fault(context, _):
        yield from first
        while context.is_active():
            time.sleep(0.02)

    return fault
