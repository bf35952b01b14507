"""Chooses the files of the source tree that go into an sdist."""

import os

from gencuda.actions.traces import LOCK_NAME
from gencuda.backend.build_inputs import build_inputs
from gencuda.backend.distribution import Distribution
from gencuda.cli.output import report
from gencuda.disk.layout import is_within
from gencuda.disk.watch import Watcher
from gencuda.errors import Error, ManifestError, Notice
from gencuda.manifest.request import Request
from gencuda.resolve.exporting.shipping import Shipping, listed

HOW_TO_SHIP = "to ship such a file, name it in `include` under [tool.gencuda] in pyproject.toml"

_PYTHON_CODE = (".py", ".pyi", "/py.typed")


def sdist_files(distribution: Distribution, request: Request) -> dict[str, str]:
    """Returns what git tracks, what the build reads and what pyproject.toml names, by name in the archive."""
    root, metadata, code, shipping = (
        distribution.folder,
        distribution.metadata,
        distribution.code,
        Shipping(distribution.folder),
    )
    named = [LOCK_NAME, "pyproject.toml", *distribution.files_read, *(metadata.license_files or ())]
    named += (file for part in (metadata.readme, metadata.license) if (file := getattr(part, "file", None)))
    paths = {os.path.normpath(os.path.join(root, name)) for name in named} | set(code.included(shipping))

    tracked = (path for path in shipping.tracked if is_within(path, root))
    candidates = {*code.candidates(root, Watcher()), *code.without_excluded(tracked)}
    if empty := [path for path in candidates if os.path.isdir(path) and not os.path.islink(path)]:
        hint = "run `git submodule update --init --recursive`, or name it in `exclude` under [tool.gencuda]"
        raise ManifestError(f"the sdist would lack a submodule that is not checked out: {listed(empty)}", hint=hint)
    allowed = {path for path in candidates if os.path.isfile(path) and shipping.allows(path, root)}
    paths.update(path for path in allowed if not shipping.git_answers or os.path.realpath(path) in shipping.tracked)
    try:
        inputs, modules = build_inputs(root, request, shipping)
    except Error as error:
        # An sdist is often made where there is no toolkit, and git's files are then nearly always enough.
        inputs, modules = set(), []
        if candidates - paths:
            message = f"cannot tell which untracked or ignored files the build reads: {error.args[0]}"
            report(Notice("note", message, hint=HOW_TO_SHIP))
    if beyond := [path for path in inputs if not is_within(path, root)]:
        hint = "move pyproject.toml and the manifest up to a folder that holds them, or build only wheels"
        raise ManifestError(f"the build reads files outside the sdist's folder: {listed(beyond)}", hint=hint)
    inputs = set(code.without_excluded(inputs)) - paths
    if outside := [path for path in inputs if not shipping.is_inside(path, path)]:
        message = f"the build reads files through a link that leaves the project: {listed(outside)}"
        raise ManifestError(message, hint=HOW_TO_SHIP)
    if ignored := [path for path in inputs if not shipping.allows(path, root)]:
        message = f"the sdist holds files that git ignores, since the build may read them: {listed(ignored)}"
        report(Notice("warning", message, hint="name each in `include` or `exclude` under [tool.gencuda]"))
    paths |= inputs
    packaged = code.files(modules, shipping, Watcher()).values()
    # Tracked files count here too, since a package may hold them through a link to their folder.
    paths.update(path for path in packaged if path.endswith(_PYTHON_CODE) or os.path.realpath(path) in shipping.tracked)
    if untracked := allowed - paths:
        message = f"the sdist leaves out files that git does not track: {listed(untracked)}"
        report(Notice("warning", message, hint="`git add` those that belong to the project, and ignore the rest"))
    if linked := [path for path in candidates - paths if path in shipping.tracked and os.path.isfile(path)]:
        message = f"the sdist leaves out links to ignored or outside files: {listed(linked)}"
        report(Notice("warning", message, hint=HOW_TO_SHIP))
    return {os.path.relpath(path, root): path for path in paths if is_within(path, root) and os.path.isfile(path)}
