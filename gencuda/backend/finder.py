"""Finds the modules of an editable install, after bringing its build up to date.

Each such install holds a copy of this file, which runs whenever Python starts, with or without gencuda.
"""

import os
import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder


class Finder:
    def __init__(self, packages: dict[str, str], modules: list[str], tools: list[str], install: dict[str, str]) -> None:
        """`editable.py` gives the arguments, and `rebuild.py` gets `install`."""
        self._packages, self._tools, self._install = packages, tools, install
        self._tops = {name.partition(".")[0] for name in (*packages, *modules)}
        self._extensions: dict[str, str] | None = None

    def add(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._tops:
            return None
        if self._extensions is None:
            self._extensions = self._built_extensions()
        if file := self._extensions.get(name):
            spec = ModuleSpec(name, ExtensionFileLoader(name, file), origin=file)
            spec.has_location = True
            return spec
        if package := self._packages.get(name):
            return PathFinder.find_spec(name, [os.path.dirname(package)])
        # A package that holds nothing but an extension has no folder among the sources.
        is_parent = any(module.startswith(f"{name}.") for module in self._extensions)
        if is_parent and not PathFinder.find_spec(name, path if isinstance(path, list) else None):
            return ModuleSpec(name, None, is_package=True)
        return None

    def _last_build(self) -> tuple[dict[str, str], object, str]:
        """Returns the extensions, the trace and the note of any focus, from this environment's last good build."""
        import json  # This and the other late imports would slow every start of Python.

        try:
            with open(self._install["record"], "rb") as file:
                prefix, extensions, trace, focus_note = json.load(file)
        except (OSError, ValueError):
            return {}, None, ""
        return (extensions, trace, focus_note) if prefix == sys.prefix else ({}, None, "")

    def _built_extensions(self) -> dict[str, str]:
        build, traces = self._install["build"], import_module(f"{__name__}.traces")
        extensions, trace, focus_note = self._last_build()
        is_current = trace and not traces.Files(build).changes(traces.Trace.from_json(trace), os.environ)
        # A generator of this very build may import the package.
        if not is_current and os.environ.get("GENCUDA_CLAIMED") != build:
            self._rebuild()
            extensions, _, focus_note = self._last_build()
        if focus_note:
            print(focus_note, file=sys.stderr)
        return extensions

    def _rebuild(self) -> None:
        import json
        import subprocess

        # The program's own packages come first, and never its folder, where a module could hide one of gencuda's.
        own = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([*own, *self._tools]),
            "PATH": f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{os.path.dirname(self._tools[0])}/bin",
        }
        done = subprocess.run(
            [sys.executable, "-c", _REBUILD],
            input=json.dumps(self._install).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd="/",
            check=False,
        )
        if done.returncode:
            said = done.stdout.decode(errors="replace").rstrip()
            raise ImportError(f"cannot rebuild {self._install['source']}\n{said}")


_REBUILD = """
try:
    from gencuda.backend.rebuild import main
except ImportError as error:
    raise SystemExit(f"gencuda: error: {error}\\nhint: the build tools are gone, so install the project again")
main()
"""
