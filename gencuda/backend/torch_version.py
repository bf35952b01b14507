"""Ties a wheel to the torch that it was built against: in its metadata, and by a check when it is imported."""

import ast
import contextlib
import os

from packaging.requirements import Requirement

from gencuda.backend.distribution import Distribution
from gencuda.disk.files import read
from gencuda.disk.layout import Layout
from gencuda.disk.templates import render
from gencuda.disk.watch import Watcher
from gencuda.errors import Error, ToolError
from gencuda.manifest.request import Request
from gencuda.manifest.versions import numbers
from gencuda.packages.provider import Package
from gencuda.packages.python.torch import installed_torch
from gencuda.resolve.project import resolve_project
from gencuda.resolve.resolved import Project
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.toolchain.machine import Machine

_GUARD = "_gencuda_torch_check"


def _uses(project: Project) -> list[Package]:
    shipped = dependencies_first([target for target in project.targets if target.installation], lambda part: part.deps)
    return [target.torch for target in shipped if target.torch]


def with_torch(distribution: Distribution, request: Request) -> Distribution:
    """Adds the requirement without building, for an installer that asks for the metadata first."""
    if installed_torch(Watcher())[0]:
        # A tool that only locks dependencies may run where the project does not configure.
        with contextlib.suppress(Error):
            layout, wanted = Layout.of(distribution.folder, None), distribution.request_from(request)
            require_torch(distribution, resolve_project(layout, wanted, Machine(Watcher()), lambda _: None))
    return distribution


def require_torch(distribution: Distribution, project: Project) -> None:
    if not (uses := _uses(project)):
        return
    version, requirements = installed_torch(Watcher())[0], distribution.metadata.dependencies
    if all(use.stable_since for use in uses):
        requirements.append(Requirement(f"torch>={max((use.stable_since for use in uses), key=numbers)}"))
        return
    for own in (own for own in requirements if own.name == "torch" and (not own.marker or own.marker.evaluate())):
        if not own.specifier.contains(".".join(map(str, numbers(version)[:3]))) and version not in own.specifier:
            hint = "ask for the same torch under `requires` in pyproject.toml, or pass --no-build-isolation"
            raise ToolError(f"the project requires {own}, but is being built against torch {version}", hint=hint)
    requirements.append(Requirement("torch=={}.{}.*".format(*numbers(version))))


def guards(distribution: Distribution, project: Project, paths: dict[str, str]) -> dict[str, bytes]:
    """Returns the files that make the check. It must come before the loader sees an extension, so it is Python code."""
    if all(use.stable_since for use in _uses(project)):
        return {}
    version, cuda = installed_torch(Watcher())
    values = {"name": distribution.name, "version": repr(version), "cuda": repr(cuda), "needs_cuda": bool(cuda)}
    files = {}
    for extension in (target.extension for target in project.targets if target.extension):
        parts = extension.module.split(".")
        above = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
        if package := next((folder for folder in above if f"{folder}/__init__.py" in paths), None):
            files[f"{package}/{_GUARD}.py"] = render("torch_guard.py.j2", **values, extension="").encode()
            files[f"{package}/__init__.py"] = _importing_the_guard(paths[f"{package}/__init__.py"])
        else:  # Python prefers a package to an extension of the same name, so this one checks and then loads it.
            text = render("torch_guard.py.j2", **values, extension=repr(os.path.basename(extension.file)))
            files[f"{'/'.join(parts)}/__init__.py"] = text.encode()
    return files


def _importing_the_guard(path: str) -> bytes:
    """Adds the import after what must stand first: comments, the docstring and imports from `__future__`."""
    lines = read(path).removeprefix(b"\xef\xbb\xbf").splitlines()
    try:
        module = ast.parse(b"\n".join(lines), path)
    except SyntaxError as error:
        raise ToolError(f"{path}:{error.lineno}: {error.msg}") from None
    first = module.body[: ast.get_docstring(module) is not None]
    first += (node for node in module.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    comments = next((number for number, line in enumerate(lines) if line.strip()[:1] not in b"#"), len(lines))
    lines.insert(max([comments, *(node.end_lineno or 0 for node in first)]), f"from . import {_GUARD}".encode())
    return b"\n".join(lines) + b"\n"
