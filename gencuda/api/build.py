"""The Python API's builds: `gencuda.configure`, and what it returns."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gencuda.api.arguments import check_arguments
from gencuda.builddir.claim import claimed
from gencuda.builddir.configuration import Record, read_record
from gencuda.builddir.summary import TargetSummary, read_summary
from gencuda.commands import refresh
from gencuda.disk.layout import Layout
from gencuda.errors import Notice, system_errors
from gencuda.manifest.request import Request
from gencuda.ninja.run import read_graph, run_ninja
from gencuda.resolve.targets.cycles import dependencies_first

StrPath = str | os.PathLike[str]
ArchList = str | int | Iterable[str | int]


@dataclass(frozen=True)
class BuildResult:
    ok: bool
    diagnostics: str
    """What the tools printed."""
    artifacts: dict[str, list[Path]]
    """The files of each target that is now up to date, under the name that it was asked for by."""


class Build:
    """A configured project. `gencuda.configure` makes one."""

    def __init__(self, record: Record, warnings: list[str]) -> None:
        self._record = record
        self.warnings = warnings

    def make(self, targets: str | Iterable[str] = (), *, jobs: int | None = None) -> BuildResult:
        """Builds the targets, or all of them, as far as it can: a failure is reported in the result."""
        check_arguments(targets=targets, jobs=jobs)
        layout = self._record.layout
        notices: list[Notice] = []
        with system_errors(), claimed(layout, lambda _: None), tempfile.TemporaryFile() as log:
            # With its own configuration, even if the folder has since been given another.
            refresh.bring_up_to_date(self._record, notices.append)
            self._record = read_record(layout.work) or self._record
            summary = read_summary(layout)
            names = [targets] if isinstance(targets, str) else list(targets)
            wanted = {name: summary.find(name) for name in names} or {item.label: item for item in summary.targets}
            labels = [target.label for target in wanted.values()]
            status = run_ninja(layout, ["-k0", "--quiet", *labels], summary.jobs(jobs), log)
            finished = _finished(layout, summary.targets, labels) if status else labels
            log.seek(0)
            lines = log.read().decode(errors="replace").splitlines()
        return BuildResult(
            not status,
            "\n".join([*map(str, notices), *(line for line in lines if line != "ninja: no work to do.")]),
            {name: list(map(Path, target.artifacts)) for name, target in wanted.items() if target.label in finished},
        )


def _finished(layout: Layout, targets: list[TargetSummary], labels: list[str]) -> list[str]:
    """Returns the labels that a failed build did finish. A failed step leaves no output, and all else is built."""
    names, inputs = read_graph(layout.work)
    # Ninja spells a fetched target's label as it would a path, with one slash.
    phony = {"all", *(os.path.normpath(name) for target in targets for name in (target.label, target.name))}
    nodes = {name: node for node, name in names.items()}

    def is_whole(label: str) -> bool:
        needed = dependencies_first([nodes[os.path.normpath(label)]], inputs.__getitem__)
        files = (names[node] for node in needed if node in names and names[node] not in phony)
        return all(os.path.exists(os.path.join(layout.work, file)) for file in files)

    whole = [label for label in labels if os.path.normpath(label) in nodes and is_whole(label)]
    return whole if whole != labels else []  # With nothing missing, Ninja itself failed.


def _as_flag(name: str, value: Any) -> Any:
    """Returns an argument of `configure` as the command line would give it."""
    if name == "options":
        return {key: str(item).lower() if isinstance(item, bool) else str(item) for key, item in (value or {}).items()}
    if name == "override":
        return {key: os.fspath(path) for key, path in value.items()}
    if name in ("arches", "ptx", "sanitize"):
        return str(value) if isinstance(value, (str, int)) else ",".join(map(str, value))
    if name == "focus" and not isinstance(value, str):
        return "\n".join(value)
    if name == "remote_jobs":
        return str(value)
    if name == "memory" and isinstance(value, int):
        return f"{value}B"
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def configure(
    folder: StrPath = ".",
    *,
    build_dir: StrPath | None = None,
    arches: ArchList | None = None,
    ptx: ArchList | None = None,
    strict_arches: bool = False,
    profile: str | None = None,
    options: Mapping[str, str | int | bool] | None = None,
    cuda: str | None = None,
    nvcc: StrPath | None = None,
    cuda_compiler: StrPath | None = None,
    host_compiler: StrPath | None = None,
    sanitize: str | Iterable[str] | None = None,
    pipeline: str | None = None,
    launcher: str | None = None,
    cache: StrPath | None = None,
    remote: str | None = None,
    remote_jobs: int | None = None,
    remote_platform: str | None = None,
    memory: str | int | None = None,
    focus: str | Iterable[str] | None = None,
    offline: bool = False,
    override: Mapping[str, StrPath] | None = None,
) -> Build:
    """Configures the project in `folder` afresh, as `gencuda configure` does with the flags of these names."""
    check_arguments(**(given := dict(locals())))
    from gencuda.commands.configure import configure_claimed

    flags = {
        name: _as_flag(name, value) for name, value in given.items() if name in Request._fields and value is not None
    }
    request = Request(**flags)
    layout = Layout.of(os.fspath(folder), None if build_dir is None else os.fspath(build_dir))
    notices: list[Notice] = []
    with system_errors(), claimed(layout, lambda _: None):
        configure_claimed(layout, request.with_absolute_paths(), None, notices.append)
        record = read_record(layout.work)
    assert record
    return Build(record, list(map(str, notices)))
