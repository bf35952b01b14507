"""Works out where a wheel holds each built file, and the run paths that lead from there to all that it loads.

An extension lies where its name says. Libraries and programs lie in `lib` and `bin` of one folder, as under a prefix.
"""

import itertools
import os
import re
from collections.abc import Mapping

from gencuda.disk.layout import SCHEME, Layout, is_within
from gencuda.errors import Notice, Text
from gencuda.packages.libraries import Library
from gencuda.packages.nvidia.catalogue import wheel_with
from gencuda.packages.python.environment import site_folders
from gencuda.resolve.delivery import Installation
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.exporting.relocation import Relocation
from gencuda.resolve.resolved import Link, Target
from gencuda.resolve.settings.link_order import one_option_each
from gencuda.resolve.settings.merge import unique
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.resolve.targets.dependencies import Closure
from gencuda.resolve.targets.outlines import Outline
from gencuda.toolchain.options import in_place_of

_ABSOLUTE_RUN_PATH = re.compile(r"-Wl,(?:--?rpath[,=]|-R,?)(/.*)")


def _place(target: Target, wheel: str) -> str:
    if target.extension:
        return target.extension.file
    folder = SCHEME.programs if target.kind.is_program else SCHEME.libraries
    return f"{wheel}/{folder}/{os.path.basename(target.artifacts[0])}"


def _home(scope: Scope, relocation: Relocation, library: str) -> str:
    """The folder below site-packages in which a user will have a library; empty if that is not known."""
    folder = os.path.dirname(library)
    if site := next((site for site in site_folders() if is_within(folder, site)), None):
        return os.path.relpath(folder, site)
    if relocation.toolkit and (found := wheel_with(os.path.basename(library), relocation.toolkit)):
        return found[1]
    return f"{scope.wheel}/{SCHEME.libraries}" if relocation.is_ours(library) else ""


def wheel_link(outline: Outline, target: Target, link: Link, layout: Layout) -> Link | None:
    if not target.kind.is_linked or outline.scope.editable:
        return None
    scope, relocation = outline.scope, Relocation(outline.scope, layout, target)
    homes = [f"{scope.wheel}/{SCHEME.libraries}"] if Closure.of(target.deps).shared_libraries else []
    homes += (_home(scope, relocation, library) for library in relocation.loaded(link))
    here = os.path.dirname(_place(target, scope.wheel)) or "."
    installed = relocation.installed_link(link)
    # The linker also follows run paths, to find what the libraries on its line need.
    only_for_linking = (path for path in link.installed_run_paths if path.startswith("/"))
    return installed._replace(
        flags=tuple(
            word for flag in _whole_options(installed.flags) for word in in_place_of(flag, _for_linking(flag.value))
        ),
        libraries=tuple(map(_without_run_paths, installed.libraries)),
        installed_run_paths=tuple(f"$ORIGIN/{os.path.relpath(home, here)}" for home in unique(homes) if home),
        indirect_folders=(*link.indirect_folders, *only_for_linking),
    )


def _whole_options(flags: tuple[Text, ...]) -> list[Text]:
    """Each flag keeps its origin, which decides its place on the line."""
    runs = itertools.groupby(flags, lambda flag: (type(flag), getattr(flag, "variable", "")))
    return [word for _, (*run,) in runs for word in in_place_of(run[0], one_option_each(flag.value for flag in run))]


def _for_linking(word: str) -> list[str]:
    found = _ABSOLUTE_RUN_PATH.fullmatch(word)
    return [f"-Wl,-rpath-link,{found[1]}" if found else word]


def _without_run_paths(library: Library) -> Library:
    words = one_option_each(library.arguments)
    if not any(map(_ABSOLUTE_RUN_PATH.fullmatch, words)):
        return library
    return library._replace(arguments=tuple(new for word in words for new in _for_linking(word)))


def resolve_wheel_files(
    outline: Outline, target: Target, targets: Mapping[str, Target], layout: Layout
) -> Installation | None:
    """A wheel holds no symlinks, so each library is there under the name that is loaded."""
    scope, wheel = outline.scope, outline.scope.wheel
    is_installed = target.kind.is_linked and outline.install
    if not target.extension and not is_installed:
        return None
    copied = [targets[need.declaration.label] for need in outline.needs if need.how == "file"]
    reached = dependencies_first([target, *(dep for other in copied for dep in other.deps)], lambda dep: dep.deps)
    relinked = {part.artifacts[0]: part.link.for_install for part in (*reached, *copied) if part.link}
    files = []
    for part in unique((target, *(dep for dep in reached if dep.kind.is_shared_library))):
        place, built_in = _place(part, wheel), os.path.dirname(part.artifacts[0])
        files.append((part.artifacts[0], place))
        for copy in part.data:
            files.append(
                (copy.source, os.path.join(os.path.dirname(place), os.path.relpath(copy.destination, built_in)))
            )
        files += _prebuilt(scope, part, layout)
    files = unique((relinked.get(path) or path, name) for path, name in files)
    screened = {copy.source: copy.named for part in reached for copy in part.data if copy.named}
    return Installation(tuple(files), (), (), None, scope.root, screened)


def _prebuilt(scope: Scope, target: Target, layout: Layout) -> list[tuple[str, str]]:
    """Returns the project's prebuilt libraries, which the wheel carries, and notes any that users may lack."""
    assert target.link
    relocation = Relocation(scope, layout, target)
    brought_by_torch = any(layer.package and layer.package.needs_shared_cudart for layer in target.layers)
    for library in relocation.loaded(target.link):
        name, home = os.path.basename(library), _home(scope, relocation, library)
        from_nvidia = relocation.toolkit and wheel_with(name, relocation.toolkit)
        if home.startswith(f"{scope.wheel}/"):
            relocation.library(library)
        elif scope.editable:
            continue
        elif from_nvidia and not brought_by_torch:
            hint = f"list {from_nvidia[0]} under `dependencies` in pyproject.toml, unless users have the toolkit"
            scope.report(Notice("note", f"the wheel needs {name} to run", hint=hint))
        elif not home:
            hint = f"users must have it, or bundle it: LD_LIBRARY_PATH={os.path.dirname(library)} auditwheel repair"
            scope.report(Notice("note", f"the wheel needs {name} to run, and has no run path to it", hint=hint))
    real = {name: path for path, name in relocation.files}
    links = {name: real[f"{os.path.dirname(name)}/{linked}"] for name, linked in relocation.symlinks.items()}
    return [(path, f"{scope.wheel}/{name}") for name, path in (real | links).items()]
