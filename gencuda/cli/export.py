"""`gencuda export` builds one library for a Cargo build script."""

import os
import sys
from argparse import Namespace

from gencuda.builddir.claim import claimed
from gencuda.builddir.configuration import read_record
from gencuda.builddir.snapshot import trace_of_build
from gencuda.cli.configure import request_from
from gencuda.cli.output import report
from gencuda.commands.configure import configure_claimed
from gencuda.disk.files import PACKAGE_FOLDER
from gencuda.disk.layout import Layout, is_within
from gencuda.disk.templates import TEMPLATE_FOLDER
from gencuda.disk.watch import Watcher
from gencuda.errors import BuildError, Notice, Report, UsageError
from gencuda.exports.cargo import cargo_directives
from gencuda.exports.triples import check_triple
from gencuda.ninja.run import run_ninja
from gencuda.resolve.resolved import Project
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec


def export(arguments: Namespace) -> int:
    # A build script may write nowhere but in OUT_DIR, and an export must not replace the project's own build.
    out_dir = os.environ.get("OUT_DIR")
    if not arguments.build_dir and not out_dir:
        raise UsageError("an export needs a build folder of its own", hint="pass -B, or run it from a build script")
    layout = Layout.of(".", arguments.build_dir or f"{out_dir}/gencuda")
    request = request_from(arguments)._replace(export="\n".join(arguments.libraries))
    warnings = []

    def also_tell_cargo(notice: Notice) -> None:
        report(notice)
        if notice.level == "warning":
            warnings.append(notice.message)

    jobs = os.environ.get("NUM_JOBS", "")
    with claimed(layout, report):
        project = configure_claimed(layout, request, None, also_tell_cargo)
        _check_cargo_target(project, also_tell_cargo)
        if run_ninja(layout, [], int(jobs) if jobs.isdecimal() else None, sys.stderr):
            raise BuildError("the build failed")
        read = (os.path.join(layout.work, path) for path in trace_of_build(layout).paths_read())
        paths = {*project.inputs, *map(os.path.realpath, read)}
    # Only the directives go to stdout. Cargo shows the rest on failure.
    watched, variables = _paths_to_watch(project, layout, paths), _variables_to_watch(project, layout)
    print(cargo_directives(project.export, watched, variables, warnings, project.has_stubs), end="")
    return 0


def _check_cargo_target(project: Project, report: Report) -> None:
    """Outside a build script, TARGET could mean anything."""
    wanted = os.environ.get("TARGET", "")
    if "-" not in wanted or not {"OUT_DIR", "CARGO_CFG_TARGET_ARCH"} & os.environ.keys():
        return
    library, here = project.targets[-1], Spec()
    assert library.link
    made = f"{library.spec.cpu}-{library.spec.os}"
    if (library.spec.cpu, library.spec.os) == (here.cpu, here.os):
        # CXX or --host-compiler may name a cross compiler.
        made = Machine(Watcher()).run([library.link.linker, "-dumpmachine"]).stdout.strip() or made
    check_triple(library.label, made, wanted, report)


def _paths_to_watch(project: Project, layout: Layout, read: set[str]) -> list[str]:
    """Leaves out gencuda's own files, since a new or moved gencuda changes nothing in the crate."""
    own = (PACKAGE_FOLDER, TEMPLATE_FOLDER, sys.executable)
    paths = {path for path in read if not any(is_within(path, place) for place in own)}
    for target in project.targets:
        paths.update(source.path for source in target.sources)
        paths.update(copy.source for copy in target.data)
        paths.update(target.generator.inputs if target.generator else ())
    # A new header there may hide another. Cargo looks at everything below a folder, so not one that holds its output.
    roots = {root.value for source in project.sources for root in source.settings.include_roots}
    for root in (root for root in roots if is_within(root, project.root) and os.path.isdir(root)):
        if not is_within(layout.source, root) and not is_within(layout.build, root):
            paths.add(root)
    # To Cargo, a file that does not exist has always changed.
    always = any(target.generator and target.generator.always for target in project.targets)
    return [*(path for path in paths if not layout.is_built(path)), *([layout.state("never-exists")] if always else [])]


def _variables_to_watch(project: Project, layout: Layout) -> list[str]:
    """An editor and a shell differ in PATH, and would rebuild the crate in turn. It matters only if nvcc is missing."""
    record = read_record(layout.work)
    if not record:
        return []
    environment = record.observations.environment
    lacks_nvcc = project.has_stubs and (record.request.cuda or environment.get("GENCUDA_CUDA") or "").lower() != "off"
    return [name for name in environment if name != "PATH" or lacks_nvcc]
