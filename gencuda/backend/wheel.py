"""Builds a wheel."""

import os

from gencuda.backend.archives import write_wheel
from gencuda.backend.building import configured, make, starter, wheel_tag
from gencuda.backend.contents import package_files
from gencuda.backend.distribution import read_distribution
from gencuda.backend.settings import Settings
from gencuda.cli.output import report
from gencuda.disk.layout import SCHEME
from gencuda.errors import ManifestError, shown_path
from gencuda.resolve.exporting.shipping import Shipping

NOTHING_TO_SHIP = "give a target `type: python_extension`, or a shared library or an executable `install: true`"


def build_wheel(folder: str, settings: Settings) -> str:
    distribution = read_distribution(settings.request)
    libraries = f"{distribution.name}.libs"
    settings = settings._replace(request=settings.request._replace(wheel=libraries))
    with configured(distribution, settings, "wheel") as (layout, _, project):
        shipping = Shipping(project.root)
        built = [
            file for target in project.targets if target.installation for file in shipping.files_of(target.installation)
        ]
        if not built:
            raise ManifestError("the manifest builds nothing that a wheel could hold", hint=NOTHING_TO_SHIP)
        modules = [target.extension.module for target in project.targets if target.extension]
        paths = package_files(distribution, modules, shipping)
        shipping.report_left_out(report, "to ship such a file, name it under `data`, or in pyproject.toml's `include`")
        for path, name in built:
            if (first := paths.setdefault(name, path)) != path:
                raise ManifestError(f"{shown_path(first)} and {shown_path(path)} would both be {name} in the wheel")
        make(layout, project, [layout.from_work(path) for path, _ in built if layout.is_built(path)], settings)

        programs = (target for target in project.targets if target.installation and target.kind.is_program)
        places = (f"{libraries}/{SCHEME.programs}/{os.path.basename(target.artifacts[0])}" for target in programs)
        scripts = dict(starter(distribution.name, distribution.stem, place) for place in places)
        name = write_wheel(folder, distribution, wheel_tag(project), {**paths, **scripts})
    if codes := sorted({str(source.settings.code) for source in project.sources if source.settings.code.arches}):
        print(f"{name} holds {' and '.join(codes)}")
    return name
