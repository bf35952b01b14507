"""Builds extensions that a running program is about to import, for `load` and for editable installs."""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterable

from gencuda.actions.built import Built
from gencuda.actions.traces import Trace
from gencuda.builddir.snapshot import trace_of_build
from gencuda.builddir.summary import Summary
from gencuda.disk.files import PACKAGE_FOLDER
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.errors import BuildError
from gencuda.ninja.run import run_ninja
from gencuda.packages.python.environment import site_folders

_ABOUT_A_FOCUS = re.compile(r"^gencuda: note: this build is focused|: warning: (the machine code|so may that) of ")
_CLIMBING_PATH = re.compile(r"(?m)(^|^[\w ]* (?:from|of) )((?:\.\./)+)")
"""Tools name a source as it is seen from the build folder, which the reader is not in."""


def build_quietly(layout: Layout, goals: list[str], jobs: int | None, *, verbose: bool = False) -> str:
    """Shows what the tools printed, or raises it. Returns what was said about a focus, which the caller repeats."""
    with tempfile.TemporaryFile() as log:
        status = run_ninja(layout, ["--verbose" if verbose else "--quiet", *goals], jobs, log)
        log.seek(0)
        printed = log.read().decode(errors="replace")
    printed = _CLIMBING_PATH.sub(lambda found: f"{found[1]}{os.path.normpath(f'{layout.work}/{found[2]}')}/", printed)
    lines = [line for line in printed.splitlines() if not line.startswith(("ninja: no work", "ninja: Entering"))]
    if status:
        raise BuildError("\n".join([f"the build in {layout.work} failed", *lines]))
    sys.stderr.writelines(f"{line}\n" for line in lines if not _ABOUT_A_FOCUS.search(line))
    return "\n".join(filter(_ABOUT_A_FOCUS.search, lines))


def record_of(layout: Layout, summary: Summary, own_folders: Iterable[str], focus_note: str) -> Built:
    """Describes a build that has just ended. `own_folders` hold the user's files, wherever those folders lie."""
    trace, own = trace_of_build(layout), Trace()
    others = ["/usr", "/lib", "/lib64", "/etc", sys.base_prefix, sys.prefix, PACKAGE_FOLDER, TEMPLATE_FOLDER]
    others += [layout.build, *site_folders(), os.path.dirname(summary.toolkit_programs) or "/usr"]
    owners = dict.fromkeys(map(os.path.realpath, others), False) | dict.fromkeys(
        map(os.path.realpath, own_folders), True
    )
    innermost_first = sorted(owners, key=len, reverse=True)

    def is_own(path: str) -> bool:
        real = os.path.realpath(os.path.join(layout.work, path))
        return next((owners[folder] for folder in innermost_first if is_within(real, folder)), True)

    # An extension stops working under another torch, so its version counts even where nothing could be built.
    own.files = {path: was for path, was in trace.files.items() if is_own(path) or path.endswith("/torch/version.py")}
    own.absent = {folder: names for folder, names in trace.absent.items() if is_own(folder)}
    own.listings = {folder: was for folder, was in trace.listings.items() if folder in summary.globbed}
    own.doubts = trace.doubts
    compilers = sorted({program for question in trace.answers if (program := shlex.split(question)[0])[:1] == "/"})
    extensions = {target.module: target.artifacts[0] for target in summary.targets if target.module}
    with_torch = [target.module for target in summary.targets if target.module and target.uses_torch]
    return Built(trace, own, compilers, extensions, with_torch, focus_note)
