"""Installs built targets, their public headers and their package files."""

from __future__ import annotations

import os
import re
import shutil
import struct
from collections.abc import Iterator, Sequence

from gencuda.api.summary import Summary, TargetSummary
from gencuda.device import elf
from gencuda.emit.packages import cmake_texts, pkg_config_text
from gencuda.errors import UsageError, shown_path
from gencuda.extensions import is_header
from gencuda.plans import Interface
from gencuda.resolve.globs import Globs
from gencuda.steps.files import Replacement, link_if_changed, write_if_changed
from gencuda.watch import Watcher

_NOT_HEADERS = re.compile(r"Makefile|README|LICENSE|COPYING|BUILD|WORKSPACE|Dockerfile")


def install(summary: Summary, targets: Sequence[TargetSummary], destination: str) -> list[str]:
    """Returns the paths written. Clashes are found before anything is."""
    plans = [target.installation for target in targets if target.installation]
    sources: dict[str, str] = {}
    for plan in plans:
        for source, name in (*plan.files, *_headers(plan.header_roots)):
            if (first := sources.setdefault(name, source)) != source:
                raise UsageError(f"{shown_path(first)} and {shown_path(source)} would both be installed as {name}")
    texts = _package_files(summary, targets)
    run_paths = {name: kept for plan in plans for name, kept in plan.run_paths.items()}
    symlinks = {name: linked for plan in plans for name, linked in plan.symlinks}

    for name, source in sources.items():
        with Replacement(os.path.join(destination, name)) as temporary:
            shutil.copyfile(source, temporary)
            if name in run_paths:
                _shorten_run_path(temporary, run_paths[name])
            os.chmod(temporary, 0o755 if os.access(source, os.X_OK) else 0o644)
    for name, linked in symlinks.items():
        link_if_changed(os.path.join(destination, name), linked)
    for name, text in texts.items():
        write_if_changed(os.path.join(destination, name), text)
    return [os.path.join(destination, name) for name in (*sources, *symlinks, *texts)]


def _headers(roots: Sequence[str]) -> Iterator[tuple[str, str]]:
    for root in roots:
        for path in Globs(Watcher(), root).files_below(root):
            stem, extension = os.path.splitext(os.path.basename(path))
            # Without an extension, as in <cuda/atomic>, unless it is a script or a project file.
            bare = not extension and not _NOT_HEADERS.match(stem) and not os.access(path, os.X_OK)
            if bare or is_header(extension):
                yield path, f"include/{os.path.relpath(path, root)}"


def _package_files(summary: Summary, targets: Sequence[TargetSummary]) -> dict[str, str]:
    interfaces: dict[str, Interface] = {}
    for target in targets:
        if target.installation and target.installation.interface:
            name = _package_name(target.name)
            if name in interfaces:
                raise UsageError(f"two installed libraries are named '{name}'", hint="rename one")
            interfaces[name] = target.installation.interface
    if not interfaces:
        return {}
    package, version = _package_name(summary.name), summary.version or "0"
    texts = {f"lib/pkgconfig/{name}.pc": pkg_config_text(name, version, item) for name, item in interfaces.items()}
    return texts | {
        f"lib/cmake/{package}/{file}": text for file, text in cmake_texts(package, version, interfaces).items()
    }


def _package_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.+-]", "_", name)


def _shorten_run_path(path: str, kept: str) -> None:
    """The entries for the build folder come first, so dropping them only moves the string's start."""
    with open(path, "r+b") as file:
        data = memoryview(file.read())
        for entry in elf.dynamic_strings(data) if data[:6] == elf.ELF_MAGIC + b"\x02\x01" else ():
            if entry.tag in (elf.RUNPATH, elf.RPATH) and (start := entry.text.find(b":" + os.fsencode(kept))) >= 0:
                (index,) = struct.unpack_from("<Q", data, entry.entry_offset)
                file.seek(entry.entry_offset)
                file.write(struct.pack("<Q", index + start + 1))
