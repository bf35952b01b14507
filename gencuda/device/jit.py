"""Links device code at run time, with the driver's linker."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from ctypes import string_at
from dataclasses import dataclass, field
from typing import Any

from gencuda.device.arch import parse_entry
from gencuda.device.contents import Contents, read_contents
from gencuda.device.driver import Driver
from gencuda.disk.files import read
from gencuda.errors import BuildError, Text, UsageError

Input = str | os.PathLike[str] | bytes | bytearray | memoryview

CACHE_MODES = ("none", "cg", "ca")
_LOG_BYTES = 1 << 20
_SUFFIX_BASES = {"": 0, "a": 0x10000, "f": 0x20000}
_NOT_FOR_THE_LINKER = {
    "fallback": "the driver's linker needs exact matches, and forbids a fallback strategy",
    "fast_compile": "the driver keeps fast compile for its internal use; lower optimization_level instead",
    "global_symbols": "the driver applies global symbols when it loads a module, not when it links one",
}


class Module(AbstractContextManager["Module"]):
    """Loaded device code. Close it, or use it in a `with` statement."""

    def __init__(self, image: bytes) -> None:
        self._driver = Driver()
        self._driver.use_a_context()
        self._handle = self._driver.call("loading the image", "cuModuleLoadData", image)

    def kernel(self, name: str) -> Any:
        """The kernel with this (mangled) name, as a `cuda.bindings.driver.CUfunction`."""
        if self._handle is None:
            raise UsageError("the module is closed")
        return self._driver.call(f"looking up kernel '{name}'", "cuModuleGetFunction", self._handle, name.encode())

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            self._driver.call("unloading the module", "cuModuleUnload", handle)

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class LinkedImage:
    image: bytes = field(repr=False)
    info_log: str
    wall_time_ms: float

    def load(self) -> Module:
        return Module(self.image)


def jit_link(
    inputs: Iterable[Input],
    *,
    max_registers: int | None = None,
    threads_per_block: int | None = None,
    optimization_level: int | None = None,
    target: str | int | None = None,
    debug_info: bool = False,
    line_info: bool = False,
    verbose: bool = False,
    cache_mode: str | None = None,
    fallback: str | None = None,
    fast_compile: bool = False,
    global_symbols: Mapping[str, int] | None = None,
) -> LinkedImage:
    """Links PTX, cubins and fatbins, given as paths or in memory, into a cubin for `target` or the current GPU."""
    for name, given in (("fallback", fallback), ("fast_compile", fast_compile), ("global_symbols", global_symbols)):
        if given:
            raise UsageError(f"{name} cannot be used: {_NOT_FOR_THE_LINKER[name]}")
    if target is not None and threads_per_block is not None:
        raise UsageError("the driver forbids target together with threads_per_block", hint="use max_registers instead")
    if cache_mode not in (None, *CACHE_MODES):
        raise UsageError(f"cache_mode must be one of {', '.join(CACHE_MODES)}, not {cache_mode!r}")
    options = {
        "MAX_REGISTERS": _within("max_registers", max_registers, 1, 255),
        "THREADS_PER_BLOCK": _within("threads_per_block", threads_per_block, 1, 1024),
        "OPTIMIZATION_LEVEL": _within("optimization_level", optimization_level, 0, 4),
        "GENERATE_DEBUG_INFO": int(debug_info) or None,
        "GENERATE_LINE_INFO": int(line_info) or None,
        "LOG_VERBOSE": int(verbose) or None,
    }
    arch = None if target is None else parse_entry(Text(str(target).lower()), "none, for the current GPU").arch
    single = isinstance(inputs, (str, bytes, bytearray, memoryview, os.PathLike))
    pieces = [_read(item, number) for number, item in enumerate([inputs] if single else inputs, 1)]
    if not pieces:
        raise UsageError("there is nothing to link")

    driver = Driver()
    if arch:
        try:
            options["TARGET"] = driver.api.CUjit_target(arch.number + _SUFFIX_BASES[arch.suffix])
        except ValueError:
            raise UsageError(f"this cuda-bindings does not know the target {arch}") from None
    if cache_mode:
        options["CACHE_MODE"] = driver.api.CUjit_cacheMode(CACHE_MODES.index(cache_mode))
    driver.use_a_context()
    return _link(driver, pieces, {name: value for name, value in options.items() if value is not None})


def _within(name: str, value: int | None, least: int, most: int) -> int | None:
    if value is not None and (not isinstance(value, int) or not least <= value <= most):
        raise UsageError(f"{name} must be from {least} to {most}, not {value!r}")
    return value


def _read(item: Any, number: int) -> tuple[str, bytes, Contents]:
    if isinstance(item, (bytes, bytearray, memoryview)) or (isinstance(item, str) and "\n" in item):
        name, data = f"input {number}", item.encode() if isinstance(item, str) else bytes(item)
    else:
        name = os.fspath(item)
        try:
            data = read(name)
        except OSError as error:
            raise UsageError(f"cannot read {name}: {error.strerror}") from None
    contents = read_contents(memoryview(data), name)
    if contents.kind not in ("ptx", "cubin", "fatbin"):
        raise UsageError(f"{name} is a host {contents.kind}; only PTX, cubins and fatbins can be linked")
    return name, data + b"\0" if contents.kind == "ptx" else data, contents


def _link(driver: Driver, pieces: list[tuple[str, bytes, Contents]], options: dict[str, Any]) -> LinkedImage:
    api = driver.api
    info, errors = bytearray(_LOG_BYTES), bytearray(_LOG_BYTES)
    for log, buffer in (("INFO", info), ("ERROR", errors)):
        options |= {f"{log}_LOG_BUFFER": buffer, f"{log}_LOG_BUFFER_SIZE_BYTES": _LOG_BYTES}
    names = [getattr(api.CUjit_option, f"CU_JIT_{name}") for name in options]

    def check(status: Any, what: str, hint: str = "") -> None:
        if status:
            raise BuildError(f"{what} failed: {driver.describe(status)}\n{_text(errors)}".rstrip(), hint=hint)

    # Timed here: cuda-bindings gives no way to read back the driver's own figure.
    started = time.perf_counter()
    state = driver.call("starting the linker", "cuLinkCreate", len(names), names, list(options.values()))
    try:
        for name, data, contents in pieces:
            kind = getattr(api.CUjitInputType, f"CU_JIT_INPUT_{contents.kind.upper().replace('FATBIN', 'FATBINARY')}")
            (status,) = api.cuLinkAddData(state, kind, data, len(data), os.fsencode(name), 0, [], [])
            check(status, f"adding {name}", _what_it_holds(name, contents))
        status, address, size = api.cuLinkComplete(state)
        check(status, "the link")
        # By size, as a cubin holds NUL bytes; and copied, as the linker owns it.
        image = string_at(int(address), size)
    finally:
        api.cuLinkDestroy(state)
    return LinkedImage(image, _text(info), (time.perf_counter() - started) * 1000)


def _what_it_holds(name: str, contents: Contents) -> str:
    images = ", ".join(image.name for unit in contents.units for image in unit.images)
    return f"{name} holds {images}; machine code must be relocatable (rdc: true) and made for the link's target"


def _text(log: bytearray) -> str:
    return log.partition(b"\0")[0].decode(errors="replace")
