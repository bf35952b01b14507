"""Lists a build's kernels by name, each beside its form in the build before."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.device.arch import Arch
from gencuda.device.kernels import Kernel, kernels_in
from gencuda.device.names import name_in, signatures
from gencuda.device.resources import Resources
from gencuda.disk.files import read
from gencuda.disk.layout import Layout
from gencuda.engine.earlier import earlier_path
from gencuda.focus.launches import symbols_left_out
from gencuda.resolve.resolved import Copy, Project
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


def _device_files(project: Project, kind: str) -> Iterator[tuple[str, str, str]]:
    """Yields the target, origin and path of each. Relocatable code has no final figures until its device link."""
    for target in project.targets:
        links = [step.output for step in target.device_files if isinstance(step, DeviceLink)]
        links += [target.link.device_link.output] if target.link and target.link.device_link else []
        copies = [step.destination for step in target.device_files if isinstance(step, Copy)]
        files = [(path, path) for path in (*links, *copies)]
        for source in (source for source in target.sources if source.settings.code.arches):
            if kind == "ptx" or not (links and source.settings.rdc):
                files.append((source.path, source.object))
        yield from ((target.label, os.path.relpath(origin, project.root), path) for origin, path in files)


def kernel_table(project: Project, layout: Layout, kind: str = "sass") -> list[KernelRow]:
    """`kind` is `sass` or `ptx`."""
    files = []
    for target, origin, path in _device_files(project, kind):
        if os.path.exists(path):
            earlier = earlier_path(layout.state(""), layout.from_work(path))
            files.append(
                (target, origin, _of_kind(path, kind), _of_kind(earlier, kind) if os.path.exists(earlier) else None)
            )
    named = signatures(kernel.symbol for *_, now, before in files for kernel in (*now, *(before or ())))
    objects = project.build_settings.focused_files
    left_out = {
        symbol
        for path in objects
        if os.path.exists(full := os.path.join(layout.work, path))
        for symbol in symbols_left_out(read(full))
    }
    rows = []
    for target, origin, now, before in files:
        # A static kernel's symbol can change while its signature stays.
        was = {(named[kernel.symbol], kernel.image.arch): kernel for kernel in (now if before is None else before)}
        states = [(kernel, was.get((named[kernel.symbol], kernel.image.arch))) for kernel in now]
        staying = {(named[kernel.symbol], kernel.image.arch) for kernel in now}
        for kernel, old in (*states, *((kernel, kernel) for key, kernel in was.items() if key not in staying)):
            signature, arch = named[kernel.symbol], kernel.image.arch
            if (signature, arch) not in staying:
                state = "removed"
            elif kernel.symbol in left_out:
                state = "left out"
            else:
                state = "new" if not old else "same" if before is None or old[2:] == kernel[2:] else "changed"
            rows.append(
                KernelRow(
                    name_in(signature),
                    signature,
                    target,
                    origin,
                    arch,
                    kernel,
                    old if state == "changed" else None,
                    state,
                )
            )
    return sorted(rows, key=lambda row: row[:5])


def _of_kind(path: str, kind: str) -> list[Kernel]:
    return [kernel for kernel in kernels_in(path) if kernel.image.kind == kind]
