"""Keeps the list of the paths in a build folder that are gencuda's, since users keep files of their own there too.

A configure claims each path that its build will write, and is refused if something else already lies there. Nothing
that is missing from the list is ever overwritten or removed.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from gencuda.disk.files import holds, write_if_changed
from gencuda.disk.layout import Layout
from gencuda.errors import UsageError, shown_path
from gencuda.graph.edges import Graph
from gencuda.ninja.log import outputs_logged
from gencuda.resolve.resolved import Project

_OWNED, _PRODUCTS = "owned.json", "products.json"
"""Both list paths from the build folder. One that ends in a slash is a generator's folder, with all that is in it."""


def claim_outputs(layout: Layout, project: Project, graph: Graph, written: Mapping[str, str | bytes]) -> None:
    """Makes room for the graph's outputs and their folders. `written` holds the files that configure itself writes."""
    products = _from_build(layout, [*written, *_products(project)])
    edges = (edge for section in graph.sections for edge in section.edges)
    wanted = products | _from_build(
        layout, (os.path.join(layout.work, path) for edge in edges for path in edge.outputs)
    )
    earlier_products = set(layout.recall(_PRODUCTS) or ())
    owned = set(layout.recall(_OWNED) or _built_by_ninja(layout, wanted)) | earlier_products
    # Writing the same bytes again loses nothing.
    owned |= _from_build(layout, (path for path, text in written.items() if holds(path, text)))

    folders = {os.path.dirname(path.rstrip("/")) for path in wanted}
    obstacles = [path for path in wanted - owned if os.path.lexists(f"{layout.build}/{path.rstrip('/')}")]
    obstacles += filter(None, (_file_on_the_way_to(layout, folder) for folder in folders))
    for path in sorted(obstacles):
        _check_is_ours(layout, path.rstrip("/"), owned)

    # A library that is no longer built could still be loaded, and an old program still run. An old object is kept
    # for a return to its configuration.
    removed = (earlier_products - products).union(obstacles)
    for path in sorted(removed):
        _remove(f"{layout.build}/{path.rstrip('/')}", with_contents=path.endswith("/") or path in obstacles)
    kept = {path for path in owned - removed - wanted if os.path.lexists(f"{layout.build}/{path}")}
    write_if_changed(layout.state(_OWNED), json.dumps(sorted(kept | wanted)))
    write_if_changed(layout.state(_PRODUCTS), json.dumps(sorted(products)))
    for folder in folders:  # So that a command from compile_commands.json runs before Ninja ever has.
        os.makedirs(f"{layout.build}/{folder}", exist_ok=True)


def _products(project: Project) -> Iterable[str]:
    for target in project.targets:
        yield from (*target.products, *(copy.destination for copy in target.data))
        if target.generator:
            yield f"{target.generator.out_dir}/"


def _from_build(layout: Layout, paths: Iterable[str]) -> set[str]:
    """Leaves out `.gencuda`, all of which is gencuda's."""
    start, state = f"{layout.build}/", layout.state("")
    return {path[len(start) :] for path in paths if path.startswith(start) and not path.startswith(state)}


def _built_by_ninja(layout: Layout, wanted: set[str]) -> set[str]:
    """Makes the list again where it has been lost, from Ninja's log."""
    built = _from_build(layout, (os.path.join(layout.work, output) for output in outputs_logged(layout.build)))
    folders = {f"{folder}/" for path in built for folder in PurePath(path).parents}
    return built | (folders & wanted)


def _file_on_the_way_to(layout: Layout, folder: str) -> str:
    while folder and not os.path.lexists(f"{layout.build}/{folder}"):
        folder = os.path.dirname(folder)
    return "" if os.path.isdir(f"{layout.build}/{folder}") else folder


def _check_is_ours(layout: Layout, path: str, owned: set[str]) -> None:
    full = f"{layout.build}/{path}"
    if path in owned or any(f"{folder}/" in owned for folder in (path, *PurePath(path).parents)):
        return
    if os.path.islink(full) or not os.path.isdir(full):
        message = f"{shown_path(full)} is in the way of this build, and gencuda did not make it"
        raise UsageError(message, hint="move it away, or build elsewhere with -B")
    for name in sorted(os.listdir(full)):
        if not name.endswith(".stages"):  # Such a folder belongs to the object beside it.
            _check_is_ours(layout, f"{path}/{name}", owned)


def _remove(path: str, *, with_contents: bool) -> None:
    with contextlib.suppress(OSError):
        if with_contents and os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.remove(path)
    with contextlib.suppress(OSError):
        os.removedirs(os.path.dirname(path))  # Only those that are now empty.
