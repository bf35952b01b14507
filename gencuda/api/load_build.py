"""Builds for `load`, in one process at a time."""

import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable

from gencuda.actions.traces import Trace, digest
from gencuda.api.load_record import Built, write_built
from gencuda.api.one_target import blaming_arguments, pass_on
from gencuda.builddir.claim import claimed
from gencuda.builddir.configuration import read_record
from gencuda.builddir.snapshot import trace_of_build
from gencuda.builddir.summary import summary_of
from gencuda.commands.configure import configure_claimed
from gencuda.disk.files import PACKAGE_FOLDER, read, write_if_changed
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.locks import locked
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.errors import BuildError, Notice
from gencuda.manifest.document import NAMES
from gencuda.manifest.request import Request
from gencuda.ninja.run import run_ninja
from gencuda.packages.python.environment import site_folders
from gencuda.packages.python.torch import EXTENSION_MACRO
from gencuda.resolve.resolved import Project

_ABOUT_A_FOCUS = re.compile(r"^gencuda: note: this build is focused|: warning: (the machine code|so may that) of ")


def build(
    folder: str, files: dict[str, str], request: Request, arches: object, up_to_date: Callable[[str], Built | None]
) -> Built:
    """Nothing is recorded of a failed build, so whoever waited for it tries too, and gets the compiler's text."""
    with locked(f"{folder}/.lock"):
        if built := up_to_date(folder):
            return built
        for name, text in files.items():
            write_if_changed(f"{folder}/{name}", text)
        layout = Layout.of(folder, f"{folder}/build")
        manifest, notices = f"{layout.source}/{NAMES[0]}", list[Notice]()
        # The arches are the project's too, so that the machine's GPUs are not asked for in vain.
        listed = ",".join(map(str, arches)) if isinstance(arches, list) else str(arches) if arches else None
        request = request._replace(arches=listed, for_python=True)
        with blaming_arguments(manifest, arches), claimed(layout, notices.append):
            project = configure_claimed(layout, request, None, notices.append)
            for notice in notices:
                if not pass_on(str(notice), manifest, files[NAMES[0]]):
                    warnings.warn(str(notice), stacklevel=4)
            focus_note = build_quietly(layout, [], summary_of(project).jobs(None))
            write_built(folder, built := _record(layout, project, focus_note))
        return built


def build_quietly(layout: Layout, goals: list[str], jobs: int | None) -> str:
    """Returns what the build said about a focus, which must not go unnoticed."""
    with tempfile.TemporaryFile() as log:
        status = run_ninja(layout, ["--quiet", *goals], jobs, log)
        log.seek(0)
        printed = log.read().decode(errors="replace").rstrip()
    if status:
        raise BuildError(f"the build failed\n{printed}".rstrip())
    return "\n".join(line for line in printed.split("\n") if _ABOUT_A_FOCUS.search(line))


def _record(layout: Layout, project: Project, focus_note: str) -> Built:
    (target,) = project.targets
    contents = read(target.artifacts[0])
    # Beside the extension, where its data is.
    library = f"{os.path.dirname(target.artifacts[0])}/{digest(contents)[:16]}.so"
    write_if_changed(library, contents)

    record, trace, own = read_record(layout.work), trace_of_build(layout), Trace()
    assert record
    own.doubts = trace.doubts
    environment = record.observations.environment
    own.variables = trace.variables = {name: value or "" for name, value in environment.items() if name != "PATH"}
    others = ["/usr", "/lib", "/lib64", sys.base_prefix, sys.prefix, PACKAGE_FOLDER, TEMPLATE_FOLDER, *site_folders()]
    others += [layout.source, *([project.toolkit.root] if project.toolkit else [])]
    named = [os.path.dirname(source.path) for source in target.sources if not is_within(source.path, layout.source)]

    def is_own(path: str) -> bool:
        real = os.path.realpath(os.path.join(layout.work, path))
        return any(is_within(real, folder) for folder in named) or not any(is_within(real, top) for top in others)

    own.files = {path: state for path, state in trace.files.items() if is_own(path)}
    own.absent = {folder: names for folder, names in trace.absent.items() if is_own(folder)}
    uses_torch = any(layer.package and layer.package.module_macro == EXTENSION_MACRO for layer in target.layers)
    return Built(library, trace, own, uses_torch, focus_note)
