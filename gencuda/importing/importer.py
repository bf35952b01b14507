"""Has CMake configure a project for release and for debugging, drafts one manifest from both, and compares."""

import contextlib
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gencuda.disk.layout import Layout
from gencuda.disk.watch import Watcher
from gencuda.errors import Error, ToolError, UsageError
from gencuda.importing.check import Check, Comparison
from gencuda.importing.cmake.project import CMakeProject
from gencuda.importing.cmake.running import Run, configure_with_cmake, variables_in
from gencuda.importing.delivered import other_differences
from gencuda.importing.draft.fetched import fetched_sources
from gencuda.importing.draft.manifest import Draft, Keys, some_of
from gencuda.importing.draft.profiles import joined, joined_targets
from gencuda.importing.draft.repeats import with_anchors, with_matrices
from gencuda.importing.draft.targets import EXTRAS, disable_broken, draft_manifest
from gencuda.importing.draft.yaml_text import manifest_lines
from gencuda.importing.frozen import with_stamps
from gencuda.importing.wanted import Wanted
from gencuda.manifest.document import NAMES
from gencuda.manifest.request import Request
from gencuda.resolve.project import resolve_project
from gencuda.resolve.resolved import Project
from gencuda.toolchain.machine import Machine, Observations
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain


class Verdict(NamedTuple):
    counts: str
    differences: list[str]


def _toolchain(environment: dict[str, str]) -> Toolchain:
    """Returns a toolchain without the environment's flags or arches, since CMake had none."""
    unset: dict[str, str | None] = dict.fromkeys(("CUDA_ARCHS", "CUDA_PTX_ARCHS", "GENCUDA_CUDA", "GENCUDA_FOCUS"))
    return Toolchain(Machine(Watcher(), Observations(unset | environment, {}, None)), Request(), lambda _: None, Spec())


def _environment(project: CMakeProject, usual: Toolchain) -> dict[str, str]:
    """Returns the variables under which gencuda finds the tools and packages that CMake did."""
    environment = {
        name: os.pathsep.join(map(os.path.abspath, value.split(";")))
        for name, value in project.given.items()
        if name == "CMAKE_PREFIX_PATH" or (name.endswith(("_ROOT", "_DIR")) and os.path.isdir(value))
    }
    if (kind := project.compilers.get("CUDA", {}).get("id", "NVIDIA")) != "NVIDIA":
        hint = "import with nvcc; the manifest then serves --cuda-compiler clang too"
        raise ToolError(f"import reads nvcc's commands, and this configuration uses {kind}", hint=hint)
    ours = {"CXX": usual.compilers.cxx, "C": usual.compilers.c, "CUDA": usual.nvcc or ""}
    for language, variable in (("CXX", "CXX"), ("C", "CC"), ("CUDA", "CUDACXX")):
        theirs = project.compilers.get(language, {}).get("path") or project.cache.get(f"{language}_NVCC_EXECUTABLE")
        if theirs and os.path.realpath(theirs) != os.path.realpath(ours[language]):
            environment[variable] = theirs
    return environment | ({"CUDAHOSTCXX": host} if (host := project.cache.get("CMAKE_CUDA_HOST_COMPILER")) else {})


@contextlib.contextmanager
def importing(source: str, arguments: Sequence[str]) -> Iterator["Import"]:
    """A build type among the arguments takes the place of Release."""
    usual, named = _toolchain({}), variables_in(arguments).get("CMAKE_BUILD_TYPE") or os.environ.get("CMAKE_BUILD_TYPE")
    kinds = {"debug": "Debug", "release": named if named and named.lower() != "debug" else "Release"}
    run, projects, failure = Run(source, list(arguments), usual.toolkit, int(time.time()), set(), set()), {}, None
    with contextlib.ExitStack() as stack:
        for profile, kind in kinds.items():
            scratch = os.path.realpath(stack.enter_context(tempfile.TemporaryDirectory(prefix="gencuda-")))
            try:
                copy = configure_with_cmake(run, f"{scratch}/cmake", kind)
            except ToolError as error:
                if profile == "release":
                    raise
                failure = error
            else:
                projects[profile] = CMakeProject(source, f"{scratch}/cmake", copy, variables_in(arguments))
        toolchain = _toolchain(environment := _environment(projects["release"], usual))
        stack.callback(toolchain.machine.clean_up)
        drafts = {profile: _draft(projects[profile], toolchain, profile) for profile in reversed(projects)}
        if not drafts["release"].targets:
            raise UsageError(
                "CMake builds no program or library in this configuration", hint="pass its options after --"
            )
        if failure:
            drafts["release"].leave(f"the configuration Debug: {' '.join(failure.args[0].split())}")
        os.makedirs(f"{scratch}/ours")
        yield Import(drafts, Layout.of(source, f"{scratch}/ours"), environment)


def _draft(project: CMakeProject, toolchain: Toolchain, profile: str) -> Draft:
    fetched = fetched_sources(project)
    draft = Draft(
        Wanted(project, toolchain, list(fetched)), {path: name for path, (name, _) in fetched.items()}, profile
    )
    draft.top |= {"fetch": dict(fetched.values())} if fetched else {}
    draft_manifest(draft)
    return draft


class Import:
    def __init__(self, drafts: dict[str, Draft], layout: Layout, environment: dict[str, str]) -> None:
        self.release, self.environment, self._drafts, self._layout = drafts["release"], environment, drafts, layout
        self._debug = drafts.get("debug", self.release)
        self._frozen: list[str] = []
        self._projects: dict[str, Project] = {}
        self.text = self._text_that_configures()

    def _lines(self, *, is_folded: bool) -> list[tuple[str, str]]:
        for draft in self._drafts.values():
            draft.broken.update(self.release.broken | self._debug.broken)
            disable_broken(draft)
        targets = joined_targets(self.release.targets, self._debug.targets)
        keys: Keys = {"top": joined(self.release.top, self._debug.top), "targets": list(targets.values())}
        keys, self._frozen = with_stamps(self.release.project, keys)
        targets = dict(zip(targets, keys["targets"], strict=True))
        return manifest_lines(keys["top"], *(with_anchors(with_matrices(targets)) if is_folded else ({}, targets)))

    def _resolve(self, text: str, options: dict[str, str]) -> dict[str, Project]:
        """An empty text stands for the manifest on the disk."""
        projects = {}
        for profile, draft in self._drafts.items():
            request = Request(profile=profile, options=options, override=draft.fetched_folders if text else {})
            projects[profile] = resolve_project(
                self._layout, request, draft.wanted.toolchain.machine, lambda _: None, text=text
            )
        return projects

    def _text_that_configures(self) -> str:
        """A target that gencuda refuses is disabled, so that the others can be checked."""
        options, is_folded = {EXTRAS: "true"} if "options" in self.release.top | self._debug.top else {}, True
        while True:
            lines = self._lines(is_folded=is_folded)
            text = "".join(f"{line}\n" for line, _ in lines)
            try:
                projects = self._resolve(text, options)
            except Error as error:
                position = error.notices[0].position
                owner = (
                    lines[position.line - 1][1]
                    if position and position.document.path.endswith(NAMES[0]) and not is_folded
                    else ""
                )
                if is_folded:
                    is_folded = False  # An error's line then belongs to one target.
                elif not owner or owner in self.release.broken:
                    self.release.leave(f"nothing could be checked, since configuring fails: {error.args[0]}")
                    return text
                else:
                    self.release.broken[owner], is_folded = error.args[0], True
            else:
                self._projects = projects
                return text

    def left(self, *, with_targets: bool = True) -> list[str]:
        """Returns what could not be carried."""
        disabled = (
            f"the target {name}, which is disabled: {self.release.shown(self._debug.shown(why))}"
            for name, why in self.release.broken.items()
        )
        return list(
            dict.fromkeys(
                (
                    *self.release.left_lines(),
                    *self._debug.left_lines(but=self.release.left),
                    *(disabled if with_targets else ()),
                    *self._frozen,
                )
            )
        )

    def compare_draft(self) -> Verdict:
        return self._compare(self._projects, [])

    def compare_manifest(self, has_extras: bool) -> Verdict:
        own = self._resolve("", {EXTRAS: "true"} if has_extras else {})
        found: list[str] = []
        for profile, draft in self._drafts.items():
            names = {target.name for target in own[profile].targets}
            found += (
                f"only CMake has the target {name}"
                for name, items in draft.wanted.compiles.items()
                if (items or name in draft.wanted.links) and name not in names
            )
            found += other_differences(self._projects[profile], own[profile]) if self._projects else ()
        theirs = {name for draft in self._drafts.values() for name in draft.wanted.targets}
        found += (
            f"only gencuda has the target {target.name}"
            for target in own["release"].targets
            if target.sources and target.name not in theirs
        )
        return self._compare(own, list(dict.fromkeys(found)))

    def _compare(self, projects: dict[str, Project], others: list[str]) -> Verdict:
        compiles: dict[tuple[str, str], list[str]] = defaultdict(list)
        links: dict[tuple[str, str], list[str]] = defaultdict(list)
        for profile, project in projects.items():
            draft = self._drafts[profile]
            check = Check(draft.wanted, project, self._layout)
            self._add(compiles, check.compiles(), draft)
            self._add(links, check.links(), draft)
        alike: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for (target, subject), found in (pair for pair in (*compiles.items(), *links.items()) if pair[1]):
            alike["; ".join(found)][target].append(subject)
        lines = [
            f"{some_of(targets)}: {found}, for {some_of(subject for own in targets.values() for subject in own)}"
            for found, targets in alike.items()
        ]
        wanted = self.release.wanted
        counts = [
            f"{sum(not found for found in compared.values())} of {max(theirs, len(compared))}"
            for compared, theirs in ((compiles, sum(map(len, wanted.compiles.values()))), (links, len(wanted.links)))
        ]
        return Verdict("{} compiles and {} links agree with CMake's".format(*counts), [*lines, *others])

    def _add(self, compared: dict[tuple[str, str], list[str]], items: Iterator[Comparison], draft: Draft) -> None:
        for item in items:
            subject, *found = (
                draft.shown(text.replace(self._layout.build, "build")) for text in (item.subject, *item.differences)
            )
            known = compared[item.target, subject]
            known += (text if draft is self.release else f"in Debug, {text}" for text in found if text not in known)
