"""Builds a wheel."""

import sysconfig

from gencuda.backend.archives import Files, write_wheel
from gencuda.backend.building import configured, make, starters, wheel_tag
from gencuda.backend.distribution import read_distribution
from gencuda.backend.python_code import with_built_files
from gencuda.backend.settings import Settings
from gencuda.backend.torch_version import guards, require_torch
from gencuda.cli.output import report
from gencuda.disk.watch import Watcher
from gencuda.errors import ManifestError
from gencuda.resolve.exporting.shipping import Shipping


def build_wheel(folder: str, settings: Settings) -> str:
    distribution = read_distribution(settings.request)
    build_dir = settings.build_dir or f"build/wheel-cp{sysconfig.get_config_var('SOABI').split('-')[1]}"
    with configured(distribution, settings.request, build_dir) as (layout, project):
        shipping = Shipping(project.root)
        code = distribution.code.files(project.modules, shipping, Watcher())
        paths = with_built_files(code, (target.installation for target in project.targets), shipping)
        if not paths:
            hint = "enable a target, or name the Python code in `packages` under [tool.gencuda]"
            raise ManifestError("the wheel would be empty", hint=hint)
        shipping.report_left_out(report, "to ship such a file, name it under `data`, or in pyproject.toml's `include`")
        require_torch(distribution, project)
        make(layout, project, [layout.from_work(path) for path in paths.values() if layout.is_built(path)], settings)
        files: Files = {**paths, **starters(distribution, project), **guards(distribution, project, paths)}
        name = write_wheel(folder, distribution, wheel_tag(project, paths), files)
    if codes := sorted({str(source.settings.code) for source in project.sources if source.settings.code.arches}):
        print(f"{name} holds {' and '.join(codes)}")
    return name
