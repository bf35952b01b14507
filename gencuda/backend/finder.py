"""Finds the modules of an editable install, after bringing its build up to date.

Each such install holds a copy of this file, which runs whenever Python starts, with or without gencuda.
"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


class Finder:
    def __init__(self, install: "dict[str, Any]") -> None:
        """`editable.py` makes `install`."""
        self._install = install
        self._tops = {name.partition(".")[0] for name in (*install["packages"], *install["modules"])}
        self._extensions: dict[str, str] | None = None

    def add(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name.partition(".")[0] not in self._tops:
            return None
        from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder

        if self._extensions is None:
            self._extensions = self._built_extensions()
        if file := self._extensions.get(name):
            spec = ModuleSpec(name, ExtensionFileLoader(name, file), origin=file)
            spec.has_location = True
            return spec
        if package := self._install["packages"].get(name):
            return PathFinder.find_spec(name, [os.path.dirname(package)])
        # A package that holds nothing but an extension has no folder among the sources.
        is_parent = any(module.startswith(f"{name}.") for module in self._extensions)
        if is_parent and not PathFinder.find_spec(name, path if isinstance(path, list) else None):
            return ModuleSpec(name, None, is_package=True)
        return None

    def _record(self) -> "dict[str, Any]":
        """What `rebuild.py` wrote after the last good build; empty if there is none for this environment."""
        try:
            with open(self._install["record"], "rb") as file:
                record: dict[str, Any] = marshal.load(file)
        except (OSError, EOFError, ValueError):
            return {}
        return record if record["prefix"] == sys.prefix else {}

    def _built_extensions(self) -> dict[str, str]:
        build, record = self._install["build"], self._record()
        # A generator of this very build may import the package.
        if os.environ.get("GENCUDA_CLAIMED") != build:
            dry_run = __import__(f"{__name__}.dry_run", fromlist=["is_up_to_date"])
            if not record or _has_changes(record) or not dry_run.is_up_to_date(record["ninja"], build, record["goals"]):
                self._rebuild()
                record = self._record()
        return dict(record.get("extensions", {}))

    def _rebuild(self) -> None:
        import subprocess

        # The program's own packages come first, and never its folder, where a module could hide one of gencuda's.
        own = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
        tools = self._install["tools"]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([*own, *tools]),
            "PATH": f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{os.path.dirname(tools[0])}/bin",
        }
        done = subprocess.run(
            [sys.executable, "-c", _REBUILD],
            input=marshal.dumps(self._install),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd="/",
            check=False,
        )
        if done.returncode:
            said = done.stdout.decode(errors="replace").rstrip()
            raise ImportError(f"cannot rebuild {self._install['source']}\n{said}")


def _has_changes(record: "dict[str, Any]") -> bool:
    try:
        return any(os.stat(path).st_ctime_ns != seen for path, seen in record["change times"].items())
    except OSError:
        return True


_REBUILD = """
try:
    from gencuda.backend.rebuild import main
except ImportError as error:
    raise SystemExit(f"gencuda: error: {error}\\nhint: the build tools are gone, so install the project again")
main()
"""
