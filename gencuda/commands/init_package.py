"""Starts a Python package, as a copy of one of the examples under a new name."""

import json
import keyword
import os
import re
import sys
from importlib import metadata
from pathlib import Path

from gencuda.disk.files import write_if_changed
from gencuda.disk.templates import TEMPLATE_FOLDER, render
from gencuda.disk.watch import Watcher
from gencuda.errors import UsageError, shown_path
from gencuda.resolve.evaluate.globs import Globs

_EXAMPLES = {"torch": "torch_axpy", "nanobind": "nanobind_sum"}
_ON_FINDING_GENCUDA = re.compile(r'^# gencuda is not on an index.*\n(requires = \[)"gencuda==[^"]*"', re.MULTILINE)


def start_package(folder: str, template: str) -> list[str]:
    """Returns the files written."""
    folder, example = os.path.abspath(folder), _EXAMPLES[template]
    name = re.sub(r"[^a-z0-9]+", "_", os.path.basename(folder).lower()).strip("_")
    if not name.isidentifier() or keyword.iskeyword(name) or name in (*sys.stdlib_module_names, template, "gencuda"):
        hint = "the package is named after its folder, so choose one such as my_kernels"
        raise UsageError(f"'{os.path.basename(folder)}' cannot be a Python package's name", hint=hint)
    # Among the templates in a wheel; beside them in a checkout.
    source = next(filter(os.path.isdir, (f"{TEMPLATE_FOLDER}/{example}", f"{TEMPLATE_FOLDER}/../projects/{example}")))
    source = os.path.normpath(source)
    files = {
        os.path.relpath(path, source).replace(example, name): Path(path).read_text("utf-8").replace(example, name)
        for path in Globs(Watcher(), source).files_below(source)
        if not {"__pycache__", "dist"} & set(os.path.relpath(path, source).split("/"))
    }
    if url := _where_gencuda_came_from():
        requirement = json.dumps(f"gencuda @ {url}")
        files["pyproject.toml"] = _ON_FINDING_GENCUDA.sub(lambda found: found[1] + requirement, files["pyproject.toml"])
    if taken := next((path for file in files if os.path.lexists(path := f"{folder}/{file}")), None):
        raise UsageError(f"{shown_path(taken)} already exists", hint="start the package in a new folder")
    if not os.path.lexists(f"{folder}/.gitignore"):
        files[".gitignore"] = render("init/gitignore.j2") + "dist/\n__pycache__/\n"
    for file, text in files.items():
        write_if_changed(f"{folder}/{file}", text)
    return [f"{folder}/{file}" for file in files]


def _where_gencuda_came_from() -> str:
    """As pip recorded it; empty if it was not installed from a path or a URL."""
    texts = (found.read_text("direct_url.json") for found in metadata.distributions(name="gencuda"))
    origin = json.loads(next(filter(None, texts), "{}"))
    if checkout := origin.get("vcs_info"):
        return f"{checkout['vcs']}+{origin['url']}@{checkout['commit_id']}"
    return str(origin.get("url", ""))
