"""`gencuda describe`."""

import json
import os
import shlex
from argparse import Namespace
from collections.abc import Iterator, Sequence

from gencuda.builddir.summary import summary_of
from gencuda.cli.configure import read_build
from gencuda.commands.describe import Description, describe_project, describe_target
from gencuda.errors import shown_path
from gencuda.manifest.kinds import KINDS


def describe(arguments: Namespace) -> int:
    _, project, _ = read_build(arguments)
    if arguments.target:
        label = summary_of(project).find(arguments.target).label
        description = describe_target(next(target for target in project.targets if target.label == label))
        lines = _target_lines(description)
    else:
        description = describe_project(project)
        lines = _project_lines(description)
    print(json.dumps(description, indent=2) if arguments.json else "\n".join(lines))
    return 0


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [min(48, max(map(len, column))) for column in zip(*rows, strict=True)]
    for row in rows:
        yield ("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))).rstrip()


def _short(text: str) -> str:
    return shown_path(text) if os.path.isabs(text) else text


def _files(paths: list[str]) -> str:
    return ", ".join(map(_short, paths[:3])) + (f" and {len(paths) - 3} more" if paths[3:] else "")


def _arches(described: Description) -> str:
    return "".join(f"; {kind.upper()} {', '.join(described[kind])}" for kind in ("sass", "ptx") if described[kind])


def _project_lines(project: Description) -> Iterator[str]:
    yield f"{project['name']} {project['version']}".rstrip() + f" ({project['profile']}{_arches(project)})"
    if project["flag_variables"]:
        yield f"Flags from {', '.join(project['flag_variables'])}"
    if project["options"]:
        yield "\nOptions"
        yield from _table(
            [
                (f"{item['name']}={item['value']}", "|".join(item["choices"]), item["help"])
                for item in project["options"]
            ]
        )
    if project["fetched"]:
        yield "\nFetched"
        for item in project["fetched"]:
            yield from (f"  {item['name']}: {item['from']}", f"    in {_short(item['folder'])}")
    if project["checks"]:
        yield "\nChecks"
        for check in project["checks"]:
            toolchain = "" if check["toolchain"] == "default" else f" (toolchain {check['toolchain']})"
            yield f"  {check['name']}={str(check['value']).lower()}{toolchain}"
            yield from (f"    {line}" for line in check["reason"].splitlines())
    yield "\nTargets"
    for target in project["targets"]:
        roles = [target["type"], *(role for role in ("test", "install") if target[role])]
        yield f"  {target['label']} ({', '.join(roles)})"
        if target["artifacts"]:
            yield f"    builds {_files(target['artifacts'])}"
        if target["deps"]:
            yield f"    needs {', '.join(target['deps'])}"


def _settings(described: Description) -> Iterator[str]:
    return _table(
        [(key, _short(item["value"]), item["origin"]) for key, items in described["settings"].items() for item in items]
    )


def _target_lines(target: Description) -> Iterator[str]:
    yield f"{target['label']} ({target['type']}, from {target['origin']})"
    yield from _table(
        [(title, _files(target[key])) for title, key in (("builds", "artifacts"), ("needs", "deps")) if target[key]]
    )
    for group in target["compiles"]:
        modes = "".join(f"; {mode}" for mode in ("rdc", "lto", "split_compile", "share_ptx") if group[mode])
        yield f"\nCompiles {_files(group['sources'])} ({group['language']}{_arches(group)}{modes})"
        yield from _settings(group)
    if target["link"] and KINDS[target["type"]].is_linked:
        yield "\nLinks " + (" ".join(map(_short, target["link"]["libraries"])) or "no libraries")
        yield from _settings(target["link"])
    if target["command"]:
        yield f"\nRuns {shlex.join(target['command'])}"
