"""`gencuda install` installs built targets, their public headers and their package files."""

import os
import re
import shutil
from argparse import Namespace
from collections.abc import Iterator, Sequence

from gencuda.builddir.summary import Summary, TargetSummary, read_summary
from gencuda.cli.build import make
from gencuda.cli.configure import open_build
from gencuda.cli.output import report
from gencuda.disk.files import link_if_changed, read, replacing, write_if_changed
from gencuda.disk.layout import SCHEME, is_within
from gencuda.disk.watch import Watcher
from gencuda.errors import UsageError, shown_path
from gencuda.exports.cmake import cmake_texts
from gencuda.exports.pkg_config import pkg_config_text
from gencuda.focus.patterns import END_THE_FOCUS
from gencuda.manifest.languages import is_header
from gencuda.resolve.delivery import RUNTIME_FOLDER, Installation, Interface
from gencuda.resolve.evaluate.globs import Globs
from gencuda.resolve.exporting.relocation import SHARED_FOLDER, in_environment
from gencuda.resolve.exporting.shipping import Shipping

_NOT_HEADERS = re.compile(r"Makefile|README|LICENSE|COPYING|BUILD|WORKSPACE|Dockerfile")
_DIRECTIVE = re.compile(rb'#[ \t]*(include[ \t]*[<"]|pragma once|ifndef \w)|#define \w')


def install(arguments: Namespace) -> int:
    with open_build(arguments) as layout:
        summary = read_summary(layout)
        if summary.is_focused:
            raise UsageError(
                "this build has a --focus, and what is installed must hold every kernel", hint=END_THE_FOCUS
            )
        targets = [target for target in summary.targets if target.installation]
        if not targets:
            raise UsageError("there is nothing to install", hint="give a target `install: true`")
        files = (path for target in targets if target.installation for path, _ in target.installation.files)
        built = [layout.from_work(path) for path in files if layout.is_built(path)]
        make(layout, [*(target.label for target in targets), *built], arguments)
        prefix = os.path.abspath(os.path.expanduser(arguments.prefix))
        for path in _install(summary, targets, os.path.abspath(os.environ.get("DESTDIR", "") + prefix)):
            print(f"installed {path}")
        return 0


def _install(summary: Summary, targets: Sequence[TargetSummary], destination: str) -> list[str]:
    """Returns the paths written. Clashes are found before anything is."""
    installations = [target.installation for target in targets if target.installation]
    sources: dict[str, str] = {}
    shipping = Shipping(installations[0].project)
    for item in installations:
        for source, name in (*shipping.files_of(item), *_headers(item, shipping, destination)):
            first = sources.setdefault(name, source)
            # Each toolchain has a stub of the driver, and any of them will do.
            if os.path.realpath(first) != os.path.realpath(source) and not name.startswith(RUNTIME_FOLDER):
                raise UsageError(f"{shown_path(first)} and {shown_path(source)} would both be installed as {name}")
    symlinks = {name: linked for item in installations for name, linked in item.symlinks}
    texts = _package_files(summary, targets, {*sources, *symlinks})
    shipping.report_left_out(report, "to install such a file, name it under `install_headers` or `data`")

    for name, source in sources.items():
        with replacing(os.path.join(destination, name)) as temporary:
            shutil.copyfile(source, temporary)
            os.chmod(temporary, 0o755 if os.access(source, os.X_OK) else 0o644)
    for name, linked in symlinks.items():
        link_if_changed(os.path.join(destination, name), linked)
    for name, text in texts.items():
        write_if_changed(os.path.join(destination, name), text)
    return [os.path.join(destination, name) for name in (*sources, *symlinks, *texts)]


def _headers(installation: Installation, shipping: Shipping, destination: str) -> Iterator[tuple[str, str]]:
    installed = [os.path.realpath(f"{destination}/{folder}") for folder in (*SCHEME, SHARED_FOLDER)]
    for root in installation.header_roots:
        # What an earlier install put below the root is not the project's.
        earlier = [folder for folder in installed if is_within(folder, root) and root != os.path.realpath(destination)]
        for path in Globs(Watcher(), root).files_below(root):
            if in_environment(os.path.dirname(path), root) or any(is_within(path, folder) for folder in earlier):
                continue
            is_screened = root in installation.screened
            is_untracked = is_screened and shipping.git_answers and os.path.realpath(path) not in shipping.tracked
            if _is_header(path, is_untracked) and (not is_screened or shipping.allows(path, root)):
                yield path, f"{SCHEME.headers}/{os.path.relpath(path, root)}"


def _is_header(path: str, is_untracked: bool) -> bool:
    """A header may have no extension, as in <cuda/atomic>, but so may a script, a project file or a private key."""
    stem, extension = os.path.splitext(os.path.basename(path))
    if extension:
        return is_header(extension)
    if _NOT_HEADERS.match(stem) or os.access(path, os.X_OK):
        return False
    return not is_untracked or (os.path.isfile(path) and bool(_DIRECTIVE.search(read(path))))


def _package_files(summary: Summary, targets: Sequence[TargetSummary], files: set[str]) -> dict[str, str]:
    interfaces: dict[str, Interface] = {}
    for target in targets:
        if target.installation and target.installation.interface:
            name = _package_name(target.name)
            if name in interfaces:
                raise UsageError(f"two installed libraries are named '{name}'", hint="rename one")
            interfaces[name] = target.installation.interface
    if not interfaces:
        return {}
    package, version = _package_name(summary.name), summary.version or "0"
    texts = {
        f"{SCHEME.pkg_config}/{name}.pc": pkg_config_text(name, version, interface, files)
        for name, interface in interfaces.items()
    }
    paths = {
        name: own.cmake_package or f"{SCHEME.cmake}/{package}/{package}Config.cmake" for name, own in interfaces.items()
    }
    for path in dict.fromkeys(paths.values()):
        texts |= cmake_texts(path, version, {name: own for name, own in interfaces.items() if paths[name] == path})
    return texts


def _package_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.+-]", "_", name)
