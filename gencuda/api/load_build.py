"""Builds for `load`, in one process at a time."""

import os
import sys
import tempfile
import warnings
from collections.abc import Callable

from gencuda.api.load_record import Built, write_built
from gencuda.api.one_target import blaming_arguments, pass_on
from gencuda.builddir.claim import claimed
from gencuda.builddir.configuration import read_record
from gencuda.builddir.summary import summary_of
from gencuda.commands.configure import configure_claimed
from gencuda.disk.files import digest, read, signature, write_if_changed
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.locks import locked
from gencuda.errors import BuildError, Notice
from gencuda.manifest.document import NAMES
from gencuda.manifest.request import Request
from gencuda.ninja.deps import headers_read
from gencuda.ninja.dry_run import is_up_to_date
from gencuda.ninja.run import run_ninja
from gencuda.packages.python.environment import site_folders
from gencuda.packages.python.torch import EXTENSION_MACRO
from gencuda.resolve.resolved import Project
from gencuda.toolchain.ninja_program import find_ninja


def build(
    folder: str, files: dict[str, str], profile: str | None, arches: object, up_to_date: Callable[[str], Built | None]
) -> Built:
    """Nothing is recorded of a failed build, so whoever waited for it tries too, and gets the compiler's text."""
    with locked(f"{folder}/.lock"):
        if built := up_to_date(folder):
            return built
        for name, text in files.items():
            write_if_changed(f"{folder}/{name}", text)
        layout = Layout.of(folder, f"{folder}/build")
        manifest, notices = f"{layout.source}/{NAMES[0]}", list[Notice]()
        # The arches are the project's too, so that the machine's GPUs are not asked for in vain.
        listed = ",".join(map(str, arches)) if isinstance(arches, list) else str(arches) if arches else None
        request = Request(arches=listed, profile=profile, for_python=True)
        with blaming_arguments(manifest, arches), claimed(layout, notices.append):
            project = configure_claimed(layout, request, None, notices.append)
            for notice in notices:
                if not pass_on(str(notice), manifest, files[NAMES[0]]):
                    warnings.warn(str(notice), stacklevel=4)
            build_quietly(layout, [], summary_of(project).jobs(None))
            write_built(folder, built := _record(layout, project))
        return built


def build_quietly(layout: Layout, goals: list[str], jobs: int | None) -> None:
    with tempfile.TemporaryFile() as log:
        if run_ninja(layout, ["--quiet", *goals], jobs, log):
            log.seek(0)
            raise BuildError(f"the build failed\n{log.read().decode(errors='replace')}".rstrip())


def _record(layout: Layout, project: Project) -> Built:
    (target,) = project.targets
    contents = read(target.artifacts[0])
    # Beside the extension, where its data is.
    library = f"{os.path.dirname(target.artifacts[0])}/{digest(contents)[:16]}.so"
    write_if_changed(library, contents)

    others = ["/usr/include", "/usr/lib", f"{sys.base_prefix}/include", layout.source, *site_folders()]
    others += project.toolkit.include_roots if project.toolkit else ()
    inputs = {path for paths in headers_read(layout).values() for path in paths if not path.startswith(layout.source)}
    # A new header in one of these folders may hide another.
    roots = (root.value for source in target.sources for root in source.settings.include_roots)
    inputs.update([*roots, *map(os.path.dirname, inputs), *(copy.source for copy in target.data)])
    own = (path for path in inputs if not any(is_within(path, other) for other in others))
    files = {path: signature(path, with_change_time=True) for path in own}
    if not is_up_to_date(ninja := find_ninja(), layout.work, []):  # A file may have changed during the build.
        files[library] = "unknown"

    record = read_record(layout.work)
    assert record
    environment = {name: value for name, value in record.observations.environment.items() if name != "PATH"}
    uses_torch = any(layer.package and layer.package.module_macro == EXTENSION_MACRO for layer in target.layers)
    return Built(library, ninja, files, environment, uses_torch)
