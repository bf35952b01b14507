"""`gencuda init` starts a project: a small one in an empty folder, or a manifest for the sources that are there."""

import os
import re
import shlex
from argparse import Namespace

from gencuda.commands.init_package import start_package
from gencuda.disk.files import write_if_changed
from gencuda.disk.templates import render
from gencuda.disk.watch import Watcher
from gencuda.errors import UsageError, shown_path
from gencuda.importing.guess import guessed_manifest
from gencuda.manifest.document import NAMES, has_manifest
from gencuda.manifest.languages import LANGUAGE_BY_EXTENSION, is_header
from gencuda.resolve.evaluate.globs import Globs

_OTHER_BUILDS = re.compile(r"(^|/)(CMakeFiles|build|target|node_modules|site-packages)/")
_FOR_A_PACKAGE = "pip install -e . pytest && pytest"


def init(arguments: Namespace) -> int:
    template = arguments.template
    for path in start_package(arguments.folder, template) if template else _initialise(arguments.folder):
        print(f"wrote {shown_path(path)}")
    enter = f"cd {shlex.quote(arguments.folder)} && " if arguments.folder != "." else ""
    print(f"Next: {enter}{_FOR_A_PACKAGE if template else 'gencuda configure && ninja'}")
    if not template and os.path.isfile(os.path.join(arguments.folder, "CMakeLists.txt")):
        print(
            "This manifest is a guess from the sources. For one that matches CMakeLists.txt, delete it and run: "
            f"{enter}gencuda import cmake"
        )
    return 0


def _initialise(folder: str) -> list[str]:
    """Returns the files written."""
    folder = os.path.abspath(folder)
    if has_manifest(folder):
        raise UsageError(f"{shown_path(folder)} already has a manifest", hint="run `gencuda configure`")
    found = (os.path.relpath(path, folder) for path in Globs(Watcher(), folder).files_below(folder))
    names = [name for name in found if not _OTHER_BUILDS.search(name)]
    sources = [name for name in names if os.path.splitext(name)[1] in LANGUAGE_BY_EXTENSION]
    if sources:
        headers = list(filter(is_header, names))
        files = {NAMES[0]: guessed_manifest(folder, sources, headers)}
    else:
        files = {"src/main.cu": render("init/main.cu.j2"), NAMES[0]: render("init/new.yaml.j2")}
    files[".gitignore"] = render("init/gitignore.j2")
    written = []
    for name, text in files.items():
        if not os.path.lexists(path := os.path.join(folder, name)):
            write_if_changed(path, text)
            written.append(path)
    return written
