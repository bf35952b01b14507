"""Builds for `load`, in one process at a time."""

import contextlib
import os
import warnings

from gencuda.actions.built import RECORD, Built, read_built
from gencuda.actions.traces import digest
from gencuda.api.load_folders import cache_settings
from gencuda.api.one_target import blaming_arguments, pass_on
from gencuda.builddir.claim import claimed
from gencuda.builddir.configuration import read_record
from gencuda.builddir.summary import summary_of
from gencuda.cache.folder import LOCK_NAME, SIZE, Folder, size_below
from gencuda.cache.settings import LOCATION_VARIABLE
from gencuda.commands.configure import configure_claimed
from gencuda.commands.for_import import build_quietly, record_of
from gencuda.disk.files import read, remove, write_if_changed
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.leases import locked
from gencuda.errors import Notice, UsageError
from gencuda.manifest.document import NAMES
from gencuda.manifest.request import Request

_COPIES_KEPT = 3
"""This many of a module's earlier builds stay, since another process may be about to import one."""


def build(
    folder: str, files: dict[str, str], request: Request, arches: list[object], jobs: int | None, *, verbose: bool
) -> Built:
    """Builds the modules unless another process just has. After a failure each process tries, and sees the error."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(f"{folder}/{LOCK_NAME}"))
        except OSError as error:
            hint = f"set {LOCATION_VARIABLE} to a folder that can be written"
            raise UsageError(f"cannot build in {folder}: {error.strerror}", hint=hint) from None
        layout = Layout.of(folder, f"{folder}/build")
        if (built := read_built(layout.build)) and built.is_current():
            return built
        stack.callback(_count, folder, size_below(folder))
        for name, text in files.items():
            write_if_changed(f"{folder}/{name}", text)
        manifest, notices = f"{layout.source}/{NAMES[0]}", list[Notice]()
        # The arches are the project's too, so that the machine's GPUs are not asked for in vain.
        first = arches[0] if all(arches) else None
        listed = ",".join(map(str, first)) if isinstance(first, list) else str(first) if first else None
        request = request._replace(arches=listed, for_python=True)
        with blaming_arguments(manifest, first), claimed(layout, notices.append):
            project = configure_claimed(layout, request, None, notices.append)
            for notice in notices:
                if not pass_on(str(notice), manifest, files[NAMES[0]]):
                    warnings.warn(str(notice), stacklevel=4)
            summary = summary_of(project)
            focus_note = build_quietly(layout, [], summary.jobs(jobs), verbose=verbose)
            named = {os.path.dirname(item.path) for item in project.sources if not is_within(item.path, layout.source)}
            roots = (root for item in project.sources for root in item.settings.include_roots)
            named |= {root.value for root in roots if not layout.is_built(root.value)}
            built = record_of(layout, summary, named, focus_note)
        record = read_record(layout.work)
        assert record
        variables = record.observations.environment.items()
        built.trace.variables = built.own.variables = {name: was or "" for name, was in variables if name != "PATH"}
        built = built._replace(extensions={name: _lasting_copy(path) for name, path in built.extensions.items()})
        write_if_changed(f"{layout.build}/{RECORD}", built.as_text())
        return built


def _lasting_copy(path: str) -> str:
    """Returns another name for the extension, made from its bytes, which no later build touches."""
    folder, stem = os.path.dirname(path), os.path.basename(path).partition(".")[0]
    copy = f"{folder}/{stem}-{digest(read(path))[:16]}.so"  # It lies beside the extension, where its data is.
    earlier = [entry for entry in os.scandir(folder) if entry.name.startswith(f"{stem}-") and entry.name[-3:] == ".so"]
    for entry in sorted(earlier, key=lambda entry: entry.stat().st_mtime_ns)[:-_COPIES_KEPT]:
        if entry.path != copy:
            remove(entry.path)
    write_if_changed(copy, read(path))
    return copy


def _count(folder: str, size_before: int) -> None:
    settings = cache_settings()
    with contextlib.suppress(OSError):  # The totals may be another user's.
        Folder(settings.folder, settings.most_bytes).count(SIZE, size_below(folder) - size_before)
