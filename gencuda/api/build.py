"""The Python API's builds: `gencuda.configure`, and what it returns."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gencuda.api import refresh
from gencuda.api.ninja import building, ninja_command
from gencuda.api.summary import TargetSummary, read_summary
from gencuda.errors import Notice, system_errors
from gencuda.layout import Layout
from gencuda.request import Request

StrPath = str | os.PathLike[str]
ArchList = str | int | Iterable[str | int]

_PROGRESS = "[gencuda progress] "


@dataclass(frozen=True)
class BuildResult:
    ok: bool
    diagnostics: str
    """What the tools printed."""
    artifacts: dict[str, list[Path]]
    """The files of each target that is now up to date, under the name that it was asked for by."""


class Build:
    """A configured project. `gencuda.configure` makes one."""

    def __init__(self, layout: Layout, warnings: list[str]) -> None:
        self._layout = layout
        self.warnings = warnings

    def make(self, targets: str | Iterable[str] = (), *, jobs: int | None = None) -> BuildResult:
        """Builds the targets, or all of them, as far as it can: a failure is reported in the result."""
        layout = self._layout
        notices: list[Notice] = []
        with system_errors(), building(layout):
            refresh.regenerate(layout.work, notices.append)
            summary = read_summary(layout)
            names = [targets] if isinstance(targets, str) else list(targets)
            wanted = {name: summary.find(name) for name in names} or {item.label: item for item in summary.targets}
            labels = [target.label for target in wanted.values()]
            ok, log = self._ninja(ninja_command(layout, labels, jobs=jobs, keep_going=True))
            unfinished = set() if ok else self._unfinished(labels)
        lines = [
            line for line in log.splitlines() if not line.startswith((_PROGRESS, "ninja: Entering", "ninja: no work"))
        ]
        return BuildResult(
            ok,
            "\n".join([*map(str, notices), *lines]),
            {
                name: list(map(Path, target.artifacts))
                for name, target in wanted.items()
                if _is_done(target, unfinished)
            },
        )

    def _ninja(self, command: list[str]) -> tuple[bool, str]:
        done = subprocess.run(
            command,
            env=os.environ | {"NINJA_STATUS": _PROGRESS},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        return not done.returncode, done.stdout.decode(errors="replace")

    def _unfinished(self, labels: list[str]) -> set[str] | None:
        """The files that Ninja would still build; None if it cannot say."""
        ok, log = self._ninja([*ninja_command(self._layout, labels), "-n"])
        pending = re.findall(rf"^{re.escape(_PROGRESS)}[A-Z]+ (.*)$", log, re.MULTILINE)
        if not ok or not pending:
            return None
        return {os.path.join(self._layout.work, path) for line in pending for path in shlex.split(line)}


def _is_done(target: TargetSummary, unfinished: set[str] | None) -> bool:
    return unfinished is not None and unfinished.isdisjoint(target.artifacts)


def _joined(value: ArchList | None) -> str | None:
    if value is None or isinstance(value, (str, int)):
        return None if value is None else str(value)
    return ",".join(map(str, value))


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
    host_compiler: StrPath | None = None,
    sanitize: str | Iterable[str] | None = None,
    pipeline: str | None = None,
    launcher: str | None = None,
) -> Build:
    """Configures the project in `folder` afresh, as `gencuda configure` does with the flags of these names."""
    from gencuda.api.configure import configure_project

    request = Request(
        arches=_joined(arches),
        ptx=_joined(ptx),
        strict_arches=strict_arches,
        profile=profile,
        options={
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in (options or {}).items()
        },
        cuda=cuda,
        nvcc=os.fspath(nvcc) if nvcc else None,
        host_compiler=os.fspath(host_compiler) if host_compiler else None,
        sanitize=_joined(sanitize),
        pipeline=pipeline,
        launcher=launcher,
    )
    layout = Layout.of(os.fspath(folder), None if build_dir is None else os.fspath(build_dir))
    notices: list[Notice] = []
    with system_errors():
        configure_project(layout, request.with_absolute_paths(), notices.append)
    return Build(layout, list(map(str, notices)))
