"""Imports go one way."""

import ast
import graphlib
import re
import sys

import pytest

from gencuda.graph.build import build_graph
from tests import tools

# Each may import those before it.
ORDER = [
    *(
        "errors",
        "actions",
        "disk",
        "device",
        "focus",
        "cache",
        "execute",
        "remote",
        "inputs",
        "engine",
        "staged",
        "steps",
    ),
    *("launcher", "manifest", "toolchain", "fetch", "packages", "resolve", "graph"),
    *("ninja", "ide", "exports", "report", "builddir", "testing", "importing", "commands", "api", "cli"),
    "backend",
]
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
    return ORDER.index(module.split(".")[1])


def test_no_module_imports_from_a_later_layer_or_in_a_cycle():
    pairs = [(name, other) for name, others in IMPORTS.items() for other in others if other.startswith("gencuda.")]
    assert len(pairs) > 100
    assert [(name, other) for name, other in pairs if layer(other) > layer(name)] == []
    graphlib.TopologicalSorter(IMPORTS).prepare()


@pytest.mark.parametrize(("compiler", "allowed"), [("nvcc", {"toolchain"}), ("clang", {"toolchain"})])
def test_a_gpu_compiler_is_reached_only_through_the_toolchain(compiler, allowed):
    users = {name for name, others in IMPORTS.items() if any(f".toolchain.{compiler}" in other for other in others)}
    assert {name.split(".")[1] for name in users} == allowed


def test_steps_need_only_the_standard_library():
    # Only a cache's server, a farm and a configure import the others.
    allowed = {*sys.stdlib_module_names, "requests", "obstore", "grpc", "google", "jinja2"}
    per_edge = tuple(f"gencuda.{name}" for name in ORDER[: ORDER.index("manifest")])
    imported = {other for name, others in IMPORTS.items() if name.startswith(per_edge) for other in others}
    assert {name.partition(".")[0] for name in imported if not name.startswith(per_edge)} <= allowed


def test_no_private_module_of_the_standard_library_is_used():
    assert {name for others in IMPORTS.values() for name in others if re.match("_[^_]|marshal", name)} == set()


def test_the_graph_is_built_without_looking_at_the_machine(project, monkeypatch):
    resolved = project.example("monorepo").resolve(arches="80", options={"lto": "true"})
    with monkeypatch.context() as patch:
        for name in ("os.stat", "os.lstat", "os.scandir", "os.listdir", "builtins.open", "subprocess.Popen"):
            patch.setattr(name, None)
        graph = build_graph(resolved, project.layout)
    assert len(graph.compiles) == len(resolved.sources) > 0


def test_only_the_table_of_kinds_names_a_kind():
    names = re.compile(r'"(static_library|shared_library|generated|objects)"')
    assert [name for name, path in MODULES.items() if names.search(path.read_text())] == ["gencuda.manifest.kinds"]
