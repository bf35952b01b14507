"""Imports extensions for `load`, even if earlier versions of them are in this process."""

import contextlib
import faulthandler
import importlib.machinery
import importlib.util
import json
import os
import re
import resource
import shutil
import signal
import tempfile
import warnings
from collections import Counter
from types import ModuleType
from typing import Any, NamedTuple

from gencuda.actions.built import Built
from gencuda.disk.files import read, read_json
from gencuda.errors import BuildError


class _Registrant(NamedTuple):
    """A module that registered PyTorch operators as it was imported."""

    module: ModuleType
    library: str
    operators: set[str]


_PATIENCE_SECONDS = 10
_imports: Counter[str] = Counter()
_opened: set[str] = set()
_registrants: dict[str, _Registrant] = {}
_retired: list[ModuleType] = []
_anchors: dict[str, object] = {}
_latest: dict[str, tuple[str, ModuleType]] = {}
"""For each module's name, its latest file and what that was imported as."""
_shared_libraries: dict[str, str] = {}
"""The digests that the user's shared libraries had when a module first needed them."""


def is_still_usable(module: ModuleType) -> bool:
    return module not in _retired


def import_extensions(built: Built) -> dict[str, ModuleType]:
    _check_shared_libraries(built)
    for name, file in built.extensions.items():
        earlier = _latest.get(name)
        # A file is named after its bytes, but its data lies in its folder.
        if not earlier or earlier[0] != file or not is_still_usable(earlier[1]):
            _latest[name] = (
                file,
                _import(name, file, importlib.import_module("torch") if name in built.with_torch else None),
            )
    return {name: _latest[name][1] for name in built.extensions}


def _check_shared_libraries(built: Built) -> None:
    """A process loads a shared library once, so a new module would run the earlier one's code."""
    for path in (path for path in built.own.paths_read() if re.search(r"\.so(\.[0-9.]+)?$", path)):
        contents, path = built.own.files[path][1], os.path.normpath(os.path.join(built.trace.folder, path))
        was_replaced = os.fsencode(f"{os.path.realpath(path)} (deleted)\n") in read("/proc/self/maps")
        # The loader knows a library by its soname, which a copy in another folder has too.
        stem = re.escape(os.fsencode(os.path.basename(path).partition(".so")[0]))
        soname = re.search(rb"\0(%s\.so[.0-9]*)\0" % stem, read(path)) if os.path.isfile(path) else None
        if (
            _shared_libraries.setdefault(
                os.fsdecode(soname[1]) if soname else path, "another" if was_replaced else contents
            )
            != contents
        ):
            message = (
                f"{path} has changed since this process loaded it, or another of its name, and cannot be loaded again"
            )
            raise BuildError(message, hint="start a new process, or link the library statically")


def _import(name: str, file: str, torch: ModuleType | None) -> ModuleType:
    if torch and (earlier := _registrants.pop(name, None)):
        _retire(torch, earlier)
    # Listing all of torch's operators takes longer than the rest of a warm load, so a library's own are remembered.
    listed = read_json(f"{file}.operators") if torch else []
    operators = None if listed is None else set(listed)
    before = set(torch._C._dispatch_get_all_op_names()) if torch and operators is None else set()
    # Python and pybind11 remember a module by its full name, and call the entry point of its last part.
    full_name = f"_gencuda_reload_{_imports[name]}.{name}" if _imports[name] else name
    _imports[name] += 1
    if torch and _registrants and operators != set():
        _check_fits_beside_the_others(name, file)
    library = _unopened(file)
    loader = importlib.machinery.ExtensionFileLoader(full_name, library)
    spec = importlib.machinery.ModuleSpec(full_name, loader, origin=library)
    spec.has_location = True
    try:
        loader.exec_module(module := importlib.util.module_from_spec(spec))
    except ImportError as error:
        raise BuildError(f"'{name}' was built, but cannot be imported: {error}") from error
    finally:
        if library != file:
            os.remove(library)
    if torch:
        known = earlier.operators if earlier else set()
        if operators is None:
            operators = set(torch._C._dispatch_get_all_op_names()) - before | known
            # It is written in place, since all ranks write the same, and half a list cannot be read.
            with contextlib.suppress(OSError), open(f"{file}.operators", "w") as record:
                json.dump(sorted(operators), record)
        if operators or known:
            _registrants[name] = _Registrant(module, library, operators | known)
    return module


def _check_fits_beside_the_others(name: str, library: str) -> None:
    """PyTorch ends a process that registers an operator or a namespace twice, so a copy of this one tries first."""
    import ctypes

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Of threads, whose locks the alarm below sees to.
        child = os.fork()
    if not child:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_PATIENCE_SECONDS)
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            ctypes.PyDLL(library)
        finally:
            os._exit(0)
    if -os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (signal.SIGABRT, signal.SIGSEGV):
        others = " or ".join(f"'{other}'" for other in _registrants)
        message = f"importing '{name}' would end this process: it seems to register the same operators as {others}"
        raise BuildError(message, hint="load it under that name to replace them, or give it another namespace")


def _unopened(library: str) -> str:
    """The loader opens a file only once, so going back to earlier code takes a copy."""
    if library not in _opened:
        _opened.add(library)
        return library
    folder = os.path.dirname(library)
    descriptor, copy = tempfile.mkstemp(".so", ".copy-", folder if os.access(folder, os.W_OK) else None)
    os.close(descriptor)
    return shutil.copyfile(library, copy)


def _retire(torch: Any, registrant: _Registrant) -> None:
    """PyTorch ends the process if a namespace is registered twice, so the earlier version must withdraw first."""
    import ctypes

    for operator in registrant.operators:
        namespace, _, name = operator.partition("::")
        if operator not in _anchors:
            # Keeps PyTorch's entry for the operator, to which Python objects may still point.
            anchor = _anchors[operator] = torch.library.Library(namespace, "IMPL")
            anchor.impl(name, torch.library.fallthrough_kernel, "PrivateUse3")
        vars(getattr(torch.ops, namespace)).pop(name.partition(".")[0], None)  # Its schema may change.
    ctypes.PyDLL(registrant.library).gencuda_finalize()
    _retired.append(registrant.module)
