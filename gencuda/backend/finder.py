"""Finds the modules of an editable install, and brings its build up to date before the first one is loaded.

They are found in the *tree*: a folder with a link for each file that the wheel would hold, in the wheel's layout.
Each install holds a copy of this file, which runs whenever Python starts, with or without gencuda. So whatever
only an import of the package needs is imported late.
"""

from __future__ import annotations

import os
import sys
import zlib
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

TREE, TREE_RECORD = "site", ".gencuda/tree-1.json"
"""Both are below the build folder."""
_REBUILDING = "--gencuda-is-rebuilding"


def build_folder(source: str) -> str:
    """Returns this Python environment's build folder. An isolated build runs in another one than it is for."""
    environment = zlib.crc32(os.fsencode(os.path.realpath(sys.prefix)))
    return f"{source}/build/editable-cp{sys.version_info.major}{sys.version_info.minor}-{environment:08x}"


def follows_its_own_link(path: str) -> bool:
    """Tells whether a module may resolve `__file__`. A link would then lead it out of the tree, so it is copied."""
    with open(path, "rb") as file:
        text = file.read()
    return b"__file__" in text and (b"realpath" in text or b".resolve(" in text)


class _FromCheckout(SourceFileLoader):
    """Runs the checkout's file, so that tracebacks and breakpoints name that, while `__file__` is in the tree."""

    source = ""

    def get_code(self, fullname: str) -> CodeType | None:
        return SourceFileLoader(fullname, self.source).get_code(fullname)


class _AfterUpdate:
    """Stands in for a module's loader until that is used, since merely finding a module must build nothing."""

    def __init__(self, finder: Finder, spec: ModuleSpec, path: Any) -> None:
        self._finder, self._spec, self._path = finder, spec, path

    def __getattr__(self, attribute: str) -> Any:
        name = self._spec.name
        try:
            self._finder.update()
        except ImportError:
            # Other distributions' parts of a namespace package must stay within reach.
            if self._spec.origin or self._spec.submodule_search_locations is None:
                raise
        if not (real := self._finder.in_tree(name) or PathFinder.find_spec(name, self._path)):
            raise ModuleNotFoundError(f"No module named '{name}'", name=name)
        vars(self._spec).update(vars(real))
        return real.loader and getattr(real.loader, attribute)


class Finder:
    def __init__(self, install: dict[str, Any]) -> None:
        """`install` holds the folders, settings and modules that `build_editable` recorded at install time."""
        self._install = install
        self._tops = {name.partition(".")[0] for name in (*install["packages"], *install["modules"])}
        self._build = install["build"] if install["build_is_chosen"] else build_folder(install["source"])
        if not os.path.isdir(self._build) and not all(map(os.path.exists, install["compilers"])):
            self._build = install["build"]
        self.tree = f"{self._build}/{TREE}"
        self._sources: dict[str, str] = {}
        self._is_current: bool | None = None
        self._focus_note = ""

    def add(self) -> None:
        sys.path.append(self.tree)
        # gencuda itself may import the package as it rebuilds, which must not start another rebuild.
        if _REBUILDING not in sys.orig_argv:
            sys.meta_path.insert(0, self)  # The checkout itself may be on Python's path, and has no extensions.

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._tops:
            return None
        if self._is_current is None:
            self._is_current = self._check()
        spec = self.in_tree(name)
        if not spec and (spec := self._in_checkout(name)):
            self._is_current = self._is_current and self._check_tree()  # It may be new, or one that a wheel leaves out.
            spec = None if self._is_current else spec
        elif spec and spec.origin and spec.origin.endswith(".py") and os.path.islink(spec.origin):
            self._is_current = self._is_current and not follows_its_own_link(spec.origin)
        if spec and (not self._is_current or self._focus_note):
            spec.loader = _AfterUpdate(self, spec, path)  # type: ignore[assignment]
        return spec

    def in_tree(self, name: str) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, [os.path.join(self.tree, *name.split(".")[:-1])])
        if spec and spec.origin and spec.origin.endswith(".py"):
            loader = spec.loader = _FromCheckout(name, spec.origin)
            loader.source = self._sources.get(spec.origin[len(self.tree) + 1 :], spec.origin)
        return spec if spec and spec.origin else None

    def _in_checkout(self, name: str) -> ModuleSpec | None:
        parts, modules = name.split("."), self._install["modules"]
        package = self._install["packages"].get(parts[0])
        if name in modules:
            return ModuleSpec(name, None)
        if package and (spec := PathFinder.find_spec(name, [os.path.join(os.path.dirname(package), *parts[:-1])])):
            return spec
        return ModuleSpec(name, None, is_package=True) if any(own.startswith(f"{name}.") for own in modules) else None

    def _check_tree(self) -> bool:
        import json

        from gencuda.actions.traces import Files, Trace

        try:
            with open(f"{self._build}/{TREE_RECORD}", "rb") as file:
                owner, self._sources, trace = json.load(file)
        except (OSError, ValueError):
            return False
        return owner == self._install["id"] and not Files("/").changes(Trace.from_json(trace), {})

    def _check(self) -> bool:
        from gencuda.actions.built import read_built

        has_tree, built = self._check_tree(), read_built(self._build)
        if os.environ.get("GENCUDA_CLAIMED") == self._build:  # A generator of this very build imports the package.
            return True
        self._focus_note = built.focus_note if built else ""
        return bool(has_tree and built and built.is_current(has_gencuda=self._has_gencuda()))

    def _has_gencuda(self) -> bool:
        return any(os.path.isdir(f"{folder}/gencuda/backend") for folder in self._tool_path())

    def _tool_path(self) -> list[str]:
        """The program's own packages come first, and never its folder, where a module could hide one of gencuda's."""
        own = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
        return [*own, *self._install["tools"]]

    def update(self) -> None:
        if not (self._check() if self._is_current is None else self._is_current):
            import importlib

            self._rebuild()
            importlib.invalidate_caches()
            self._check()
        self._is_current = True
        if self._focus_note:
            print(self._focus_note, file=sys.stderr)
            self._focus_note = ""

    def _rebuild(self) -> None:
        import json
        import subprocess

        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(self._tool_path()),
            "PATH": f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{os.path.dirname(self._install['tools'][0])}/bin",
        }
        done = subprocess.run(
            [sys.executable, "-c", _REBUILD, _REBUILDING],
            input=json.dumps([self._build, self._install]).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd="/",
            check=False,
        )
        said = done.stdout.decode(errors="replace")
        if done.returncode:
            said = f"cannot rebuild {self._install['source']}\n{said}"
        print(said, end="", file=sys.stderr)  # The caller may take the ImportError for an optional package's absence.
        if done.returncode:
            raise ImportError(said.rstrip())


_REBUILD = """
try:
    from gencuda.backend.rebuild import main
except ImportError as error:
    raise SystemExit(f"gencuda: error: {error}\\nhint: the build tools are gone, so install the project again")
main()
"""
