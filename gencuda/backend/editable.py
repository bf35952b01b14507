"""Builds the wheel of an editable install, which holds only a finder that leads to the sources and the build."""

import os

from gencuda.backend.archives import write_wheel
from gencuda.backend.building import configured, make, starter, wheel_tag
from gencuda.backend.contents import python_packages
from gencuda.backend.distribution import read_distribution
from gencuda.backend.keeping import keep, with_their_needs
from gencuda.backend.rebuild import goals_of
from gencuda.backend.settings import Settings
from gencuda.builddir.summary import summary_of
from gencuda.disk.files import PACKAGE_FOLDER, read, remove
from gencuda.toolchain.ninja_program import find_ninja


def build_editable(folder: str, settings: Settings) -> str:
    distribution = read_distribution(settings.request)
    with configured(distribution, settings, "editable") as (layout, request, project):
        remove(record := layout.state("editable-2.json"))
        make(layout, project, goals_of(summary_of(project)), settings)

    # What the program runs with is also what to build against. Everything else may vanish with an isolated build.
    at_run_time = with_their_needs(["torch", *map(str, distribution.metadata.dependencies)])
    tools = with_their_needs(distribution.build_requirements, but=at_run_time) | with_their_needs(["gencuda"])
    modules = [target.extension.module for target in project.targets if target.extension]
    install = {
        "source": layout.source,
        "build": layout.build,
        "record": record,
        "request": {name: value for name, value in request._asdict().items() if value},
        "jobs": settings.jobs,
    }
    tool_folders = [keep(tools, [find_ninja()]), os.path.dirname(PACKAGE_FOLDER)]
    arguments = python_packages(distribution, modules), modules, tool_folders, install
    name = f"_{distribution.name}_editable"
    files = {
        f"{name}/__init__.py": read(f"{PACKAGE_FOLDER}/backend/finder.py")
        + f"\n\nFinder{arguments!a}.add()\n".encode(),
        f"{name}/traces.py": read(f"{PACKAGE_FOLDER}/actions/traces.py"),
        f"{name}.pth": f"import {name}\n".encode(),
    }
    programs = (target for target in project.targets if target.installation and target.kind.is_program)
    files.update(starter(distribution.name, distribution.stem, target.artifacts[0]) for target in programs)
    return write_wheel(folder, distribution, wheel_tag(project), files)
