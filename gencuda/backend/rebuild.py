"""Brings an editable install's build and tree up to date, for `finder.py`, which gives it the install as its input."""

import contextlib
import json
import os
import shutil
import sys
from typing import Any

from gencuda.actions.built import RECORD, Built, read_built
from gencuda.actions.traces import A_FOLDER, FOCUS_VARIABLE
from gencuda.backend.finder import TREE, TREE_RECORD, follows_its_own_link
from gencuda.backend.python_code import PythonCode, with_built_files
from gencuda.backend.reporting import reporting
from gencuda.builddir.claim import claimed
from gencuda.builddir.configuration import Record, read_record
from gencuda.builddir.summary import Summary, read_summary
from gencuda.cli.output import report
from gencuda.commands.for_import import build_quietly, record_of
from gencuda.commands.refresh import bring_up_to_date
from gencuda.disk.files import holds, link_if_changed, read, read_json, remove, replacing, write_if_changed
from gencuda.disk.layout import Layout
from gencuda.disk.leases import locked
from gencuda.disk.watch import Watcher
from gencuda.errors import UsageError
from gencuda.manifest.request import Request
from gencuda.resolve.exporting.shipping import Shipping
from gencuda.toolchain.machine import Observations


def goals_of(summary: Summary) -> list[str]:
    return [target.label for target in summary.targets if target.installation]


def lay_out(layout: Layout, summary: Summary, install: dict[str, Any]) -> dict[str, str]:
    """Makes the tree, and returns the paths that it leads to, by their names in it."""
    watcher, shipping, tree = Watcher(), Shipping(layout.source), f"{layout.build}/{TREE}"
    modules = [target.module for target in summary.targets if target.module]
    code = PythonCode(*install["code"]).files(modules, shipping, watcher)
    paths = with_built_files(code, (target.installation for target in summary.targets), shipping)
    owner, earlier, _ = read_json(f"{layout.build}/{TREE_RECORD}") or ("", {}, None)
    if owner != install["id"]:
        remove(f"{layout.build}/{RECORD}")  # It was built with another install's settings.
    for name in earlier.keys() - paths.keys():
        remove(f"{tree}/{name}")
        with contextlib.suppress(OSError):  # An empty folder could still be imported.
            os.removedirs(os.path.dirname(f"{tree}/{name}"))
    os.makedirs(tree, exist_ok=True)
    for name, path in paths.items():
        if name not in code or not name.endswith(".py") or not follows_its_own_link(path):
            link_if_changed(f"{tree}/{name}", path)
        elif watcher.file(path) and (os.path.islink(f"{tree}/{name}") or not holds(f"{tree}/{name}", read(path))):
            with replacing(f"{tree}/{name}") as copy:
                os.chmod(shutil.copyfile(path, copy), 0o444)  # An editor then warns whoever opens the copy.
    watcher.files([f"{layout.source}/.gitignore", *(f"{os.path.dirname(path)}/.gitignore" for path in code.values())])
    watcher.trace.files[tree] = "", A_FOLDER
    write_if_changed(f"{layout.build}/{TREE_RECORD}", json.dumps([install["id"], paths, watcher.trace.as_json()]))
    return paths


def write_record(layout: Layout, summary: Summary, focus_note: str) -> Built:
    built = record_of(layout, summary, [layout.source], focus_note)
    built.trace.variables = built.own.variables = {FOCUS_VARIABLE: os.environ.get(FOCUS_VARIABLE, "")}
    write_if_changed(f"{layout.build}/{RECORD}", built.as_text())
    return built


def _wanted(layout: Layout, install: dict[str, Any], *, is_its_own: bool) -> Record:
    """Returns the configuration to build with: the build folder's if it is this install's, or else the install's."""
    record = read_record(layout.work) if is_its_own else None
    environment, tools, gpus = record.observations if record else install["observations"]
    # Some tools may have been in an isolated build's environment.
    tools = {name: path for name, path in tools.items() if os.path.exists(path)}
    environment = environment | {FOCUS_VARIABLE: os.environ.get(FOCUS_VARIABLE) or None}
    return Record(
        layout, record.request if record else Request(**install["request"]), Observations(environment, tools, gpus)
    )


@reporting()
def main() -> None:
    try:
        build, install = json.load(sys.stdin.buffer)
    except ValueError:
        raise UsageError("another release of gencuda made this install", hint="run `pip install -e .` again") from None
    layout = Layout.of(install["source"], build)
    with locked(layout.state("held")), claimed(layout, report):
        is_its_own = _belongs_to(install, layout.build)
        if is_its_own and (built := read_built(layout.build)) and built.is_current():
            lay_out(layout, read_summary(layout), install)
            return
        bring_up_to_date(_wanted(layout, install, is_its_own=is_its_own), report)
        lay_out(layout, summary := read_summary(layout), install)  # A generator may import the package.
        goals = goals_of(summary)
        write_record(layout, summary, build_quietly(layout, goals, summary.jobs(install["jobs"])) if goals else "")
    # The install's own build was for an isolated build's environment, and nothing else would ever remove it.
    is_left_over = install["build"] != layout.build and not os.path.exists(install["built_under"])
    if is_left_over and _belongs_to(install, install["build"]):
        shutil.rmtree(install["build"], ignore_errors=True)


def _belongs_to(install: dict[str, Any], build: str) -> bool:
    return bool((read_json(f"{build}/{TREE_RECORD}") or [""])[0] == install["id"])
