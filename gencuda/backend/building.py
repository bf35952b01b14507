"""What building a wheel and building for an editable install have in common."""

import contextlib
import os
import sys
from collections.abc import Iterator

from gencuda.backend.compiler import with_lasting_nvcc
from gencuda.backend.distribution import Distribution
from gencuda.backend.settings import Settings
from gencuda.builddir.claim import claimed
from gencuda.builddir.summary import summary_of
from gencuda.cli.configure import summary_lines
from gencuda.cli.output import report
from gencuda.commands.configure import configure_claimed
from gencuda.disk.layout import SCHEME, Layout
from gencuda.disk.templates import render
from gencuda.errors import BuildError, ToolError
from gencuda.manifest.request import Request
from gencuda.manifest.versions import numbers
from gencuda.ninja.run import run_ninja
from gencuda.resolve.resolved import Project

_PROCESSORS = {3: "i686", 21: "ppc64le", 40: "armv7l", 62: "x86_64", 183: "aarch64", 243: "riscv64", 5632: "s390x"}
"""Wheels' names for processors, by the two bytes of an ELF header that say which, read with the lower one first."""


@contextlib.contextmanager
def configured(distribution: Distribution, request: Request, build_dir: str) -> Iterator[tuple[Layout, Project]]:
    """Configures in a folder that stays, so that the next build has little to do."""
    layout = Layout.of(".", build_dir)
    with claimed(layout, report):
        project = configure_claimed(layout, distribution.request_from(with_lasting_nvcc(request)), None, report)
        print(*summary_lines(project), sep="\n", flush=True)
        yield layout, project


def make(layout: Layout, project: Project, goals: list[str], settings: Settings) -> None:
    if goals and run_ninja(layout, goals, summary_of(project).jobs(settings.jobs)):
        raise BuildError("the build failed")


def _processor_of(path: str) -> str:
    with open(path, "rb") as file:
        header = file.read(20)
    return _PROCESSORS.get(int.from_bytes(header[18:], "little"), "") if header.startswith(b"\x7fELF") else ""


def wheel_tag(project: Project, paths: dict[str, str]) -> str:
    """The platform is read off the binaries, since a compiler need not build for the machine that it runs on."""
    from packaging import tags

    shipped = [target for target in project.targets if target.installation]
    if not shipped:
        return "py3-none-any"
    extensions = [target.extension for target in shipped if target.extension]
    names = {os.path.basename(target.artifacts[0]) for target in shipped}
    processors = {_processor_of(path) for name, path in paths.items() if os.path.basename(name) in names}
    processors |= {_processor_of(sys.executable)} if extensions else set()
    if len(processors) > 1 or "" in processors:
        found = " and ".join(sorted(processor or "an unknown system" for processor in processors))
        hint = "an extension is built for the Python that runs the build, so run that on the other platform"
        raise ToolError(
            f"a wheel is for one Linux platform, but this would be for {found}", hint=hint * bool(extensions)
        )
    platform = f"linux_{processors.pop()}"
    if not extensions:
        return f"py3-none-{platform}"
    if all(extension.abi3 for extension in extensions):
        major, minor = max(numbers(extension.abi3) for extension in extensions)
        return f"cp{major}{minor}-abi3-{platform}"
    own = next(iter(tags.sys_tags()))
    return f"{own.interpreter}-{own.abi}-{platform}"


def starters(distribution: Distribution, project: Project, finder: str = "") -> dict[str, bytes]:
    """Returns the scripts that put the programs on PATH. A program itself must stay beside its libraries."""
    scripts = {}
    for target in (target for target in project.targets if target.installation and target.kind.is_program):
        name = os.path.basename(target.artifacts[0])
        place = repr(f"{distribution.libraries}/{SCHEME.programs}/{name}")
        text = render("starter.py.j2", distribution=repr(distribution.name), program=place, finder=finder)
        scripts[f"{distribution.stem}.data/scripts/{name}"] = text.encode()
    return scripts
