"""What building a wheel and building for an editable install have in common."""

import contextlib
import os
import sysconfig
from collections.abc import Iterator

from gencuda.backend.compiler import with_lasting_nvcc
from gencuda.backend.distribution import Distribution, version_of_sdist
from gencuda.backend.settings import Settings
from gencuda.builddir.claim import claimed
from gencuda.builddir.summary import summary_of
from gencuda.cli.configure import summary_lines
from gencuda.cli.output import report
from gencuda.commands.configure import configure_claimed
from gencuda.disk.layout import Layout
from gencuda.disk.templates import render
from gencuda.errors import BuildError
from gencuda.manifest.request import Request
from gencuda.manifest.versions import numbers
from gencuda.ninja.run import run_ninja
from gencuda.resolve.resolved import Project

_OWN_ABI = sysconfig.get_config_var("SOABI").split("-")[1]
"""Such as 311, or 313t for a free-threaded Python."""


@contextlib.contextmanager
def configured(
    distribution: Distribution, settings: Settings, purpose: str
) -> Iterator[tuple[Layout, Request, Project]]:
    """In a folder that stays, so that the next build has little to do."""
    layout = Layout.of(".", settings.build_dir or f"build/{purpose}-cp{_OWN_ABI}")
    request = with_lasting_nvcc(settings.request)
    if distribution.metadata.dynamic:  # The version is the manifest's, which an sdist has already worked out.
        request = request._replace(version=version_of_sdist(distribution.metadata.name))
    with claimed(layout, report):
        project = configure_claimed(layout, request, None, report)
        print(*summary_lines(project), sep="\n", flush=True)
        yield layout, request, project


def make(layout: Layout, project: Project, goals: list[str], settings: Settings) -> None:
    if goals and run_ninja(layout, goals, summary_of(project).jobs(settings.jobs)):
        raise BuildError("the build failed")


def wheel_tag(project: Project) -> str:
    from packaging import tags

    extensions = [target.extension for target in project.targets if target.extension]
    platform = sysconfig.get_platform().replace("-", "_")
    if not extensions:
        return f"py3-none-{platform}"
    if all(extension.abi3 for extension in extensions):
        major, minor = max(numbers(extension.abi3) for extension in extensions)
        return f"cp{major}{minor}-abi3-{platform}"
    own = next(iter(tags.sys_tags()))
    return f"{own.interpreter}-{own.abi}-{platform}"


def starter(distribution: str, stem: str, program: str) -> tuple[str, bytes]:
    """The script that puts a program on PATH. The program itself must stay beside its libraries."""
    text = render("starter.py.j2", distribution=repr(distribution), program=repr(program))
    return f"{stem}.data/scripts/{os.path.basename(program)}", text.encode()
