"""Builds the wheel of an editable install, which holds only a finder that leads to the sources and the build."""

import os
import sys
from typing import Any

from gencuda.backend.archives import write_wheel
from gencuda.backend.building import configured, make, starters, wheel_tag
from gencuda.backend.distribution import read_distribution
from gencuda.backend.finder import build_folder
from gencuda.backend.keeping import keep, with_their_needs
from gencuda.backend.rebuild import goals_of, lay_out, write_record
from gencuda.backend.settings import Settings, clients_needed
from gencuda.builddir.configuration import read_record
from gencuda.builddir.summary import summary_of
from gencuda.disk.files import PACKAGE_FOLDER, read
from gencuda.focus.patterns import Focus
from gencuda.toolchain.ninja_program import find_ninja


def build_editable(folder: str, settings: Settings) -> str:
    distribution = read_distribution(settings.request)
    # What the program runs with is also what to build against. Everything else may vanish with an isolated build.
    at_run_time = with_their_needs(["torch", *map(str, distribution.metadata.dependencies)])
    tools = with_their_needs(distribution.build_requirements, but=at_run_time) | with_their_needs(
        ["gencuda", *clients_needed(settings.request)]
    )
    build = settings.build_dir or build_folder(distribution.folder)
    with configured(distribution, settings.request._replace(editable=True), build) as (layout, project):
        record, summary = read_record(layout.work), summary_of(project)
        assert record
        install: dict[str, Any] = {
            "id": os.urandom(8).hex(),
            "source": layout.source,
            "build": layout.build,
            "built_under": sys.prefix,
            "build_is_chosen": bool(settings.build_dir),
            "request": {name: value for name, value in record.request._asdict().items() if value},
            "observations": list(record.observations),
            "jobs": settings.jobs,
            "code": list(distribution.code),
            "packages": distribution.code.packages(project.modules),
            "modules": project.modules,
            "tools": [keep(tools, [find_ninja()]), os.path.dirname(PACKAGE_FOLDER)],
        }
        paths = lay_out(layout, summary, install)
        make(layout, project, goals_of(summary), settings)
        focus = project.build_settings.focus
        install["compilers"] = write_record(layout, summary, Focus(focus).note if focus else "").compilers

    name = f"_{distribution.name}_editable"
    copies = {"__init__": "backend/finder", "traces": "actions/traces", "built": "actions/built"}
    files = {
        f"{name}/{copy}.py": read(f"{PACKAGE_FOLDER}/{module}.py").replace(b"from gencuda.actions.", b"from .")
        for copy, module in copies.items()
    }
    files[f"{name}/__init__.py"] += f"\n\nFINDER = Finder({install!a})\nFINDER.add()\n".encode()
    files |= {f"{name}.pth": f"import {name}\n".encode(), **starters(distribution, project, name)}
    return write_wheel(folder, distribution, wheel_tag(project, paths), files)
