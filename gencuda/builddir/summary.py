"""What the other verbs need to know of a configured project, kept so that they need not resolve it again."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any, NamedTuple

from gencuda.disk.files import read
from gencuda.disk.layout import Layout, is_within
from gencuda.errors import UsageError, suggest
from gencuda.manifest.kinds import KINDS, Kind
from gencuda.manifest.labels import TargetNames
from gencuda.resolve.delivery import Installation, Interface, Test

if TYPE_CHECKING:
    from gencuda.resolve.resolved import Project, Target


class TargetSummary(NamedTuple):
    label: str
    name: str
    kind: Kind
    is_local: bool
    """Declared in the configured folder's own manifest."""
    is_wanted: bool
    """Declared there or below, rather than only needed."""
    artifacts: list[str]
    runner: list[str] | None
    """What goes before its program; None if that cannot be run here."""
    tests: tuple[Test, ...]
    installation: Installation | None
    module: str
    """The name by which Python imports it, if it is an extension."""
    uses_torch: bool


class Summary(NamedTuple):
    name: str
    version: str
    has_stubs: bool
    is_for_python: bool
    is_focused: bool
    toolkit_programs: str
    """The folder of the toolkit's programs, if there is a toolkit."""
    globbed: list[str]
    """The folders in which a new file could become part of the build."""
    targets: list[TargetSummary]

    def find(self, name: str) -> TargetSummary:
        label = TargetNames((target.label, target.is_local) for target in self.targets).find(name)
        if label:
            return next(target for target in self.targets if target.label == label)
        known = {text for target in self.targets for text in (target.label, target.name)}
        hint = suggest(name, known)
        if not hint.startswith("did you mean"):
            hint = suggest(name, (target.label for target in self.targets))
        raise UsageError(f"unknown target '{name}'", hint=hint)

    def jobs(self, given: int | None) -> int | None:
        """Users of PyTorch limit any extension's build with MAX_JOBS."""
        value = os.environ.get("MAX_JOBS", "").strip() if self.is_for_python and not given else ""
        if value and not (value.isdecimal() and int(value)):
            raise UsageError(f"MAX_JOBS is '{value}', which is not a positive number")
        return int(value) if value else given

    def labels(self, names: list[str]) -> list[str]:
        """Returns the full labels of the named targets. An empty list means all of them."""
        everything = names == ["all"] and not any(target.name == "all" for target in self.targets)
        return [] if everything else [self.find(name).label for name in names]


def _summarise(project: Project, target: Target) -> TargetSummary:
    spec = target.spec
    return TargetSummary(
        label=target.label,
        name=target.name,
        kind=target.kind,
        is_local=target.folder == project.folder,
        is_wanted=is_within(target.folder, project.folder),
        artifacts=list(target.products),
        runner=list(spec.runner) if spec.runs_here or spec.runner else None,
        tests=target.tests,
        installation=target.installation,
        module=target.extension.module if target.extension else "",
        uses_torch=bool(target.torch),
    )


def summary_of(project: Project) -> Summary:
    targets = [_summarise(project, target) for target in project.targets]
    is_focused, programs = bool(project.build_settings.focus), project.toolkit.programs if project.toolkit else ""
    name, globbed = project.name, sorted(project.globbed)
    return Summary(
        name, project.version, project.has_stubs, project.is_for_python, is_focused, programs, globbed, targets
    )


def summary_text(project: Project) -> str:
    """Stores most records by position. No other version reads it, since a new gencuda configures again."""
    *fields, targets = summary_of(project)
    return json.dumps([*fields, [target._asdict() | {"kind": target.kind.name} for target in targets]])


def read_summary(layout: Layout) -> Summary:
    summary = Summary(*json.loads(read(layout.state("summary.json"))))
    return summary._replace(targets=list(map(_target, summary.targets)))


def _target(fields: Any) -> TargetSummary:
    if stored := fields["installation"]:
        installation = Installation(*stored)
        fields["installation"] = installation._replace(
            interface=installation.interface and Interface(*installation.interface)
        )
    tests = tuple(Test(*test) for test in fields["tests"])
    return TargetSummary(**fields | {"kind": KINDS[fields["kind"]], "tests": tests})
