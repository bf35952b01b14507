"""Imports go one way."""

import ast
import graphlib
import sys

from tests import tools

# Each may import those before it; the modules beside `__init__` come first of all.
ORDER = ["steps", "", "manifest", "toolchain", "device", "resolve", "graph", "emit", "api", "cli"]
PACKAGE = tools.REPOSITORY / "gencuda"
MODULES = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
IMPORTS = {
    name: {
        imported
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, (ast.Import, ast.ImportFrom))
        for alias in node.names
        for base in [getattr(node, "module", alias.name)]
        for imported in [f"{base}.{alias.name}" if f"{base}.{alias.name}" in MODULES else base]
    }
    for name, path in MODULES.items()
    if name not in ("gencuda.__init__", "gencuda.__main__")
}


def layer(module):
    part = module.split(".")[1]
    return ORDER.index(part if part in ORDER else "")


def test_no_module_imports_from_a_later_layer_or_in_a_cycle():
    pairs = [(name, other) for name, others in IMPORTS.items() for other in others if other.startswith("gencuda.")]
    assert len(pairs) > 100
    assert [(name, other) for name, other in pairs if layer(other) > layer(name)] == []
    graphlib.TopologicalSorter(IMPORTS).prepare()


def test_steps_need_only_the_standard_library():
    imported = {other for name, others in IMPORTS.items() if layer(name) == 0 for other in others}
    assert {name for name in imported if not name.startswith("gencuda.steps")} <= sys.stdlib_module_names
