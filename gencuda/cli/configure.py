"""`gencuda configure`, and the configuration that the other commands start from."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gencuda.builddir.claim import check_folders, claimed
from gencuda.cli.output import report
from gencuda.commands import refresh
from gencuda.device.arch import listed
from gencuda.disk.layout import Layout
from gencuda.manifest.request import Request

if TYPE_CHECKING:
    from gencuda.resolve.resolved import Project
    from gencuda.toolchain.machine import Machine

_TARGETS_SHOWN = 8
_ARCHES_WORTH_STAGING = 3


def request_from(arguments: Namespace) -> Request:
    options = {}
    for option in arguments.options:
        name, has_value, value = option.partition("=")
        options[name] = value if has_value else "true"
    given = {name: value for name, value in vars(arguments).items() if name in Request._fields}
    given["focus"] = "\n".join(arguments.focus or ()) or None
    return Request(**given)._replace(options=options, override=dict(arguments.override)).with_absolute_paths()


def configure(arguments: Namespace) -> int:
    from gencuda.commands.configure import configure_claimed

    layout = Layout.of(arguments.folder, arguments.build_dir)
    with claimed(layout, report):
        project = configure_claimed(layout, request_from(arguments), None, report)
    print(*summary_lines(project), _line("Next", _next_command(layout)), sep="\n")
    return 0


def regenerate(_: Namespace) -> int:
    refresh.regenerate(".", report)
    return 0


@contextlib.contextmanager
def open_build(arguments: Namespace) -> Iterator[Layout]:
    """Gives the configured build, which no other command changes until this one is done with it."""
    layout = refresh.find_layout(".", arguments.build_dir)
    with claimed(layout, report):
        if project := refresh.update(layout, request_from(arguments), report):
            print(*summary_lines(project), sep="\n", file=sys.stderr)
        yield layout


def read_build(arguments: Namespace) -> tuple[Layout, Project, Machine]:
    """Resolves the build without writing anything, for a command that only reads."""
    check_folders(layout := refresh.find_layout(".", arguments.build_dir))
    return layout, *refresh.resolve_only(layout, request_from(arguments), report)


def _line(title: str, text: str) -> str:
    return f"{title:<9}{text}"


def summary_lines(project: Project) -> Iterator[str]:
    from gencuda.commands.describe import flag_variables

    if project.root != project.folder:
        yield _line("Root", project.root)
    if project.toolkit:
        yield _line("Toolkit", f"CUDA {project.toolkit.version} ({project.toolkit.nvcc})")
    yield from (_line("CUDA", description) for description in project.other_cuda_compilers)
    for spec, description in project.host_compilers.items():
        yield _line("Tools" if spec.name else "Host", description)
    if project.toolkit and all(project.toolkit.host.compiler not in text for text in project.host_compilers.values()):
        yield _line("Host", f"{project.toolkit.host.compiler}, for nvcc")
    if variables := flag_variables(project):
        yield _line("Flags", f"from {', '.join(variables)}")
    if project.launcher:
        yield _line("Launcher", f"{project.launcher.command[0]}, with the plain pipeline")
    if project.has_stubs:
        yield _line("CUDA", "none: this build is made from stubs")
    if project.arches:
        code, explanation = project.arches
        yield _line("SASS", listed(code.sass) + (f" ({explanation})" if explanation else ""))
        yield _line("PTX", listed(code.ptx) if code.ptx else "none, so newer GPUs cannot run this build")
        if project.pipeline == "staged":
            yield _line("Pipeline", "staged")
        elif len(code.arches) >= _ARCHES_WORTH_STAGING and not project.launcher and not project.other_cuda_compilers:
            yield _line("Pipeline", f"nvcc; with {len(code.arches)} arches, --pipeline staged is usually faster")
    yield _line(
        "Profile", ", ".join([project.profile, *(f"{item.name.value}={item.value}" for item in project.options)])
    )
    yield from (_line("Focus", pattern) for pattern in project.build_settings.focus)
    for fetched in project.fetched:
        yield _line("Fetched", f"{fetched.source.name}: {fetched}")
    if project.checks:
        failed = list(dict.fromkeys(check.name.value for check in project.checks if check.complaint))
        holding = f"{sum(not check.complaint for check in project.checks)} of {len(project.checks)} hold"
        yield _line("Checks", holding + (f"; `gencuda describe` says why not {', '.join(failed)}" if failed else ""))
    labels = [target.name for target in project.targets]
    more = f", and {len(labels) - _TARGETS_SHOWN} more" if len(labels) > _TARGETS_SHOWN else ""
    yield _line("Targets", ", ".join(labels[:_TARGETS_SHOWN]) + more)


def _next_command(layout: Layout) -> str:
    command = "ninja" if shutil.which("ninja") else "gencuda build"
    return command if layout.work == os.getcwd() else f"{command} -C {shlex.quote(os.path.relpath(layout.work))}"
