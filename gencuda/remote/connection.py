"""The calls to a farm, over gRPC. Each raises FarmError if it fails."""

import contextlib
import fcntl
import io
import os
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import grpc

from gencuda.cache.server import trusted_certificates
from gencuda.disk.files import read
from gencuda.remote.blobs import Blob, FarmError
from gencuda.remote.messages import MESSAGES, Message, message
from gencuda.remote.settings import AUTHORITY_VARIABLE, TOKEN_VARIABLE, FarmSettings

_API, _BYTE_STREAM = "/build.bazel.remote.execution.v2.", "/google.bytestream.ByteStream/"
_PIECE_BYTES = 1 << 20
_MOST_BATCHED_BYTES = 200_000
"""A larger blob is streamed. An action has fewer than twenty, so a batch stays below gRPC's limit of 4 MB."""
_TRANSFERS_AT_ONCE = 8
_CALL_SECONDS, _SLOWEST_BYTES_PER_SECOND = 30, 100_000
_EXECUTING = 3
_DENIED = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class Connection:
    def __init__(self, settings: FarmSettings) -> None:
        self._settings, self._instance = settings, settings.instance
        self._prefix = f"{settings.instance}/" if settings.instance else ""
        self._metadata = [("authorization", f"Bearer {settings.token}")] if settings.token else []
        self._transfers = threading.Semaphore(_TRANSFERS_AT_ONCE)
        # gRPC would otherwise log to the user's terminal, and pause whenever a tool is started.
        os.putenv("GRPC_VERBOSITY", "NONE")
        os.putenv("GRPC_ENABLE_FORK_SUPPORT", "0")
        options = [("grpc.enable_http_proxy", 0), ("grpc.service_config_disable_resolution", 1)]
        if settings.is_secure:
            self._channel = grpc.secure_channel(settings.target, grpc.ssl_channel_credentials(_authorities()), options)
        else:
            self._channel = grpc.insecure_channel(settings.target, options)

    def close(self) -> None:
        """Ends every call that is under way."""
        self._channel.close()

    def cached_result(self, action: Blob) -> Message | None:
        request = message("ResultRequest", instance=self._instance, action=action.digest)
        with self._errors_in_words(ignoring=grpc.StatusCode.NOT_FOUND):
            return self._call("ActionCache/GetActionResult", request, "ActionResult")
        return None

    def store_result(self, action: Blob, result: Message) -> None:
        request = message("ResultRequest", instance=self._instance, action=action.digest, result=result)
        with self._errors_in_words():
            self._call("ActionCache/UpdateActionResult", request, "ActionResult")

    def upload(self, blobs: Iterable[Blob], *, even_if_there: bool = False) -> None:
        """Sends those that the farm lacks. It is asked each time, since it may have evicted any."""
        with self._errors_in_words():
            missing = list(blobs) if even_if_there else self._missing(blobs)
            if small := [blob for blob in missing if blob.size <= _MOST_BATCHED_BYTES]:
                batch = [{"digest": blob.digest, "data": blob.contents()} for blob in small]
                request = message("Blobs", instance=self._instance, blobs=batch)
                for answer in self._call(
                    "ContentAddressableStorage/BatchUpdateBlobs", request, "BlobStatuses"
                ).responses:
                    self._check(answer.status)
            for blob in (blob for blob in missing if blob.size > _MOST_BATCHED_BYTES):
                self._stream(blob, even_if_there=even_if_there)

    def download(self, digest: Message) -> bytes:
        if not digest.size:
            return b""
        request, received = message("Named", name=f"{self._prefix}blobs/{digest.hash}/{digest.size}"), bytearray()
        with self._transfers, self._errors_in_words():
            method = self._method(self._channel.unary_stream, _BYTE_STREAM + "Read", "Piece")
            for piece in method(request, timeout=_seconds_for(digest.size), metadata=self._metadata):
                received += piece.data
                if len(received) > digest.size:
                    break
        if Blob.of(contents := bytes(received))[:2] != (digest.hash, digest.size):
            raise FarmError("sent a file that does not match its digest")
        return contents

    def execute(self, action: Blob, on_call: Callable[[Any], None], on_start: Callable[[], None]) -> Message:
        """Runs the action. `on_call` is given a handle that cancels it, and `on_start` hears that a worker began."""
        name, request = (
            "Execute",
            message("ExecuteRequest", instance=self._instance, action=action.digest, skip_cache_lookup=True),
        )
        with self._errors_in_words():
            while True:
                method = self._method(self._channel.unary_stream, f"{_API}Execution/{name}", "Operation")
                on_call(call := method(request, metadata=self._metadata))
                operation = None
                for operation in call:
                    if operation.done:
                        self._check(operation.error)
                        self._check(operation.response.value.status)
                        return operation.response.value.result
                    if operation.metadata.value.stage == _EXECUTING:
                        on_start()
                if operation is None:
                    raise FarmError("gave no answer")
                # A server may end the stream early, and is then asked again by the operation's name.
                name, request = "WaitExecution", message("Named", name=operation.name)

    def _missing(self, blobs: Iterable[Blob]) -> list[Blob]:
        by_hash = {blob.hash: blob for blob in blobs}
        request = message("Digests", instance=self._instance, digests=[blob.digest for blob in by_hash.values()])
        missing = {
            digest.hash
            for digest in self._call("ContentAddressableStorage/FindMissingBlobs", request, "Digests").digests
        }
        return [blob for blob in by_hash.values() if blob.hash in missing]

    def _stream(self, blob: Blob, *, even_if_there: bool) -> None:
        """Stages that start together all lack the same tool, so a lock on its file lets only the first one send it."""
        name = f"{self._prefix}uploads/{uuid.uuid4()}/blobs/{blob.hash}/{blob.size}"
        with open(blob.source, "rb") if isinstance(blob.source, str) else io.BytesIO(blob.source) as file:
            with contextlib.suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            pieces = (
                message(
                    "Piece", name=name, offset=at, is_last=at + _PIECE_BYTES >= blob.size, data=file.read(_PIECE_BYTES)
                )
                for at in range(0, blob.size, _PIECE_BYTES)
            )
            with self._transfers:
                if even_if_there or self._missing([blob]):
                    method = self._method(self._channel.stream_unary, _BYTE_STREAM + "Write", "Written")
                    method(pieces, timeout=_seconds_for(blob.size), metadata=self._metadata)

    def _call(self, name: str, request: Message, answer: str) -> Message:
        method = self._method(self._channel.unary_unary, _API + name, answer)
        return method(request, timeout=_seconds_for(request.ByteSize()), metadata=self._metadata)

    @staticmethod
    def _method(of_its_kind: Callable[..., Any], path: str, answer: str) -> Any:
        return of_its_kind(path, lambda request: request.SerializeToString(), MESSAGES[answer].FromString)

    def _check(self, status: Message) -> None:
        if status.code:
            raise self._error(_CODES.get(status.code, grpc.StatusCode.UNKNOWN), status.message)

    @contextlib.contextmanager
    def _errors_in_words(self, ignoring: object = None) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            if error.code() != ignoring:
                raise self._error(error.code(), error.details() or "") from None
        except ValueError:  # gRPC says so of a channel that was closed.
            raise FarmError("was not asked") from None

    def _error(self, code: Any, details: str) -> FarmError:
        """A server's text may repeat the token, or hold control characters."""
        details = details.replace(self._settings.token, "...") if self._settings.token else details
        details = "".join(filter(str.isprintable, details.rpartition("last error: ")[2]))[:300]
        what = "cannot be reached" if code == grpc.StatusCode.UNAVAILABLE else f"answered {code.name}"
        hints = [details, f"check {TOKEN_VARIABLE}" * (code in _DENIED)]
        hints += [f"a private authority's certificate goes into {AUTHORITY_VARIABLE}"] * (
            "CERTIFICATE" in details.upper() or "handshaker" in details
        )
        return FarmError(f"{what} ({'; '.join(filter(None, hints))})" if any(hints) else what)


def _seconds_for(size: int) -> float:
    return _CALL_SECONDS + size / _SLOWEST_BYTES_PER_SECOND


def _authorities() -> bytes | None:
    if own := os.environ.get(AUTHORITY_VARIABLE):
        try:
            return read(os.path.expanduser(own))
        except OSError as error:
            raise FarmError(
                f"cannot be trusted, since {AUTHORITY_VARIABLE} cannot be read ({error.strerror})"
            ) from None
    system = trusted_certificates()
    return read(system) if isinstance(system, str) and os.path.isfile(system) else None
