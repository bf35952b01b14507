"""Lists a build's kernels by name, each beside its form in the build before."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gencuda.device.arch import Arch
from gencuda.device.kernels import Kernel, kernels_in
from gencuda.device.names import name_in, signatures
from gencuda.device.resources import Resources
from gencuda.disk.files import read
from gencuda.disk.layout import Layout
from gencuda.engine.earlier import earlier_path
from gencuda.focus.launches import symbols_left_out
from gencuda.resolve.resolved import Copy, Project, Target
from gencuda.toolchain.interface import DeviceLink


class KernelRow(NamedTuple):
    name: str
    signature: str
    target: str
    origin: str
    """The source, or else the built file."""
    arch: Arch
    kernel: Kernel
    """For one that the last build removed, this is its earlier form."""
    earlier: Kernel | None
    """It is None unless the last build changed it."""
    state: str
    """It is `same`, `changed`, `new`, `removed` or `left out`."""

    @property
    def resources(self) -> Resources | None:
        return None if self.state in ("removed", "left out") else self.kernel.resources


class _DeviceFile(NamedTuple):
    target: str
    origin: str
    now: list[Kernel]
    before: list[Kernel]
    left_out: set[str]
    """The symbols of the kernels that a focus left out."""


def kernel_table(project: Project, layout: Layout, kind: str = "sass") -> list[KernelRow]:
    """`kind` is `sass` or `ptx`."""
    files = list(_device_files(project, layout, kind))
    named = signatures(kernel.symbol for file in files for kernel in (*file.now, *file.before))
    rows = (row for file in files for row in _rows(file, named))
    return sorted(rows, key=lambda row: (row.name, row.signature, row.target, row.origin, row.arch))


def _device_files(project: Project, layout: Layout, kind: str) -> Iterator[_DeviceFile]:
    focused = (os.path.join(layout.work, path) for path in project.build_settings.focused_files)
    left_out_anywhere = _left_out_of(focused)
    for target in project.targets:
        for origin, path in _origins_and_paths(target, kind):
            if not os.path.exists(path):
                continue
            now = before = _kernels_of_kind(path, kind)
            if os.path.exists(earlier := earlier_path(layout.state(""), layout.from_work(path))):
                lacked = _left_out_of([earlier])
                before = [kernel for kernel in _kernels_of_kind(earlier, kind) if kernel.symbol not in lacked]
            # The marks are in host code, so a device link has none of its own.
            is_device_link = target.link and target.link.device_link and path == target.link.device_link.output
            left_out = left_out_anywhere if is_device_link else left_out_anywhere and _left_out_of([path])
            yield _DeviceFile(target.label, os.path.relpath(origin, project.root), now, before, left_out)


def _origins_and_paths(target: Target, kind: str) -> Iterator[tuple[str, str]]:
    """Relocatable code has no final figures until its device link, which therefore stands for its sources."""
    links = [step.output for step in target.device_files if isinstance(step, DeviceLink)]
    if target.link and target.link.device_link:
        links.append(target.link.device_link.output)
    copies = [step.destination for step in target.device_files if isinstance(step, Copy)]
    yield from ((path, path) for path in (*links, *copies))
    for source in target.sources:
        is_in_a_link = kind == "sass" and links and source.settings.rdc
        if source.settings.code.arches and not is_in_a_link:
            yield source.path, source.object


def _kernels_of_kind(path: str, kind: str) -> list[Kernel]:
    return [kernel for kernel in kernels_in(path) if kernel.image.kind == kind]


def _left_out_of(paths: Iterable[str]) -> set[str]:
    return {symbol for path in paths if os.path.exists(path) for symbol in symbols_left_out(read(path))}


def _rows(file: _DeviceFile, named: dict[str, str]) -> Iterator[KernelRow]:
    for now, before in _pairs(file, named):
        if not now:
            state = "removed"
        elif now.symbol in file.left_out:
            state = "left out"
        elif not before:
            state = "new"
        else:
            state = "same" if now is before or _substance(now) == _substance(before) else "changed"
        kernel = now or before
        assert kernel
        signature, earlier = named[kernel.symbol], before if state == "changed" else None
        yield KernelRow(
            name_in(signature), signature, file.target, file.origin, kernel.image.arch, kernel, earlier, state
        )


def _pairs(file: _DeviceFile, named: dict[str, str]) -> Iterator[tuple[Kernel | None, Kernel | None]]:
    """Yields each kernel with its form before.

    A static kernel's symbol can change while its signature stays, and in a device link several can share a signature.
    """
    now = {(kernel.symbol, kernel.image.arch): kernel for kernel in file.now}
    before = {(kernel.symbol, kernel.image.arch): kernel for kernel in file.before}
    gone = defaultdict(list)
    for (symbol, arch), kernel in before.items():
        if (symbol, arch) not in now:
            gone[named[symbol], arch].append(kernel)
    for (symbol, arch), kernel in now.items():
        namesakes = gone[named[symbol], arch]
        yield kernel, before.get((symbol, arch)) or (namesakes.pop(0) if namesakes else None)
    yield from ((None, kernel) for kernels in gone.values() for kernel in kernels)


def _substance(kernel: Kernel) -> tuple[object, ...]:
    return kernel.code, kernel.constants, kernel.resources
