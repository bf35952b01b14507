"""Gathers the facts about the last build: its timeline, its critical path, and what costs most."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator

from gencuda.api.critical_path import critical_path
from gencuda.api.ninja_deps import headers_read
from gencuda.api.ninja_log import Run, compile_seconds, last_build, object_of, read_log
from gencuda.device.contents import read_file
from gencuda.device.elf import ELF_MAGIC, DamagedError
from gencuda.device.resources import kernels
from gencuda.emit.report import Facts, HeaderCost, KernelRow, SourceCost, Step
from gencuda.errors import UsageError
from gencuda.layout import Layout
from gencuda.resolve.records import Project

_ROWS = 30


def gather(project: Project, layout: Layout) -> Facts:
    log = read_log(layout.build)
    runs = last_build(log)
    if not runs:
        raise UsageError("there is no build to report on", hint="run `gencuda build` first")
    sources = {layout.from_work(item.object): item for target in project.targets for item in target.sources}
    names = {built: os.path.relpath(source.path, project.root) for built, source in sources.items()}
    steps = {run.output: _step(run, names) for run in runs}
    stages: dict[str, list[Step]] = defaultdict(list)
    for output, step in steps.items():
        if object_of(output) in sources:
            stages[object_of(output)].append(step)
    costs = [SourceCost(names[built], built, sum(step.seconds for step in own), own) for built, own in stages.items()]
    rows, compressed = _kernels(project)
    return Facts(
        name=project.name,
        steps=sorted(steps.values(), key=lambda step: step.start),
        critical_path=[steps[run.output] for run in critical_path(layout.work, runs)],
        sources=sorted(costs, key=lambda cost: -cost.seconds)[:_ROWS],
        headers=_header_costs(project, layout, compile_seconds(log), set(sources))[:_ROWS],
        kernels=rows,
        compressed_images=compressed,
    )


def _step(run: Run, names: dict[str, str]) -> Step:
    built = object_of(run.output)
    if built not in names:
        return Step(run.output, "link or other", "", run.start, run.end)
    arch, _, kind = run.output[len(f"{built}.stages/") :].partition(".")
    kind = {"text": "preprocess", "device": "cicc and ptxas"}.get(kind, kind) or ("cudafe++" if arch else "compile")
    return Step(names[built], kind, arch if arch[:1].isdigit() else "", run.start, run.end)


def _header_costs(project: Project, layout: Layout, seconds: dict[str, float], objects: set[str]) -> list[HeaderCost]:
    compiled = {source.path for target in project.targets for source in target.sources}
    users: dict[str, set[str]] = defaultdict(set)
    for output, headers in headers_read(layout).items():
        if object_of(output) in objects:
            for header in headers:
                if header.startswith(f"{project.root}/") and header not in compiled and "/site-packages/" not in header:
                    users[header].add(object_of(output))
    costs = [
        HeaderCost(os.path.relpath(header, project.root), len(own), sum(seconds.get(built, 0) for built in own))
        for header, own in users.items()
    ]
    return sorted(costs, key=lambda cost: (-cost.seconds, cost.path))


def _finished_device_code(project: Project) -> Iterator[tuple[str, str]]:
    """Relocatable code has no final figures until its device link."""
    for target in project.targets:
        finished = [source.object for source in target.sources if source.settings.code.sass and not source.settings.rdc]
        finished += (file.output for file in target.device_files if file.action != "pack")
        if target.link and target.link.device_link:
            finished.append(target.link.device_link.object)
        yield from ((target.label, path) for path in finished if os.path.exists(path))


def _kernels(project: Project) -> tuple[list[KernelRow], int]:
    rows: list[KernelRow] = []
    compressed = 0
    for label, path in _finished_device_code(project):
        with contextlib.suppress(UsageError, DamagedError):  # A build may be writing it.
            for image in (image for unit in read_file(path).units for image in unit.images if image.kind == "sass"):
                if image.data[:4] == ELF_MAGIC:
                    rows += (KernelRow(label, kernel.name, image.arch, *kernel[1:]) for kernel in kernels(image.data))
                else:
                    compressed += 1
    if rows and (demangler := shutil.which("c++filt")):
        mangled = "".join(f"{row.name}\n" for row in rows)
        plain = subprocess.run(
            [demangler], input=mangled, capture_output=True, text=True, check=False
        ).stdout.splitlines()
        rows = (
            [row._replace(name=name) for row, name in zip(rows, plain, strict=True)]
            if len(plain) == len(rows)
            else rows
        )
    return sorted(rows, key=lambda row: row[:3]), compressed
