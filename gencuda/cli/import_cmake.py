"""`gencuda import` writes a manifest for what CMake would build, and checks it against CMake's own commands."""

import os
import shlex
import tempfile
from argparse import Namespace
from collections import defaultdict

from gencuda.disk.files import write_if_changed
from gencuda.disk.layout import Layout
from gencuda.disk.watch import Watcher
from gencuda.errors import Error, ToolError, UsageError, shown_path
from gencuda.importing.check import Check, Comparison
from gencuda.importing.cmake.project import CMakeProject
from gencuda.importing.cmake.running import configure_with_cmake, variables_in
from gencuda.importing.draft.fetched import fetched_sources
from gencuda.importing.draft.manifest import Draft
from gencuda.importing.draft.matrices import with_matrices
from gencuda.importing.draft.targets import EXTRAS, disable_broken, draft_manifest
from gencuda.importing.draft.yaml_text import comment, manifest_lines
from gencuda.importing.wanted import Wanted
from gencuda.manifest.document import NAMES, has_manifest
from gencuda.manifest.languages import is_header
from gencuda.manifest.request import Request
from gencuda.resolve.project import resolve_project
from gencuda.toolchain.machine import Machine, Observations
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain


def run(arguments: Namespace) -> int:
    source, for_cmake = os.path.realpath(arguments.folder), arguments.program_arguments
    if has_manifest(source):
        raise UsageError(
            f"the folder '{shown_path(source)}' already has a manifest", hint="move it away to import again"
        )
    if not os.path.isfile(f"{source}/CMakeLists.txt"):
        raise UsageError(f"there is no CMakeLists.txt in {shown_path(source)}", hint="without one, run `gencuda init`")
    if not os.access(source, os.W_OK):
        raise UsageError(f"a manifest cannot be written in {shown_path(source)}")
    usual = _toolchain({})
    with tempfile.TemporaryDirectory(prefix="gencuda-") as scratch:
        build = f"{os.path.realpath(scratch)}/cmake"
        project = CMakeProject(source, build, configure_with_cmake(source, build, for_cmake, usual.toolkit))
        environment = _environment(project, variables_in(for_cmake), usual)
        toolchain, fetched = _toolchain(environment), fetched_sources(project)
        try:
            draft = Draft(
                Wanted(project, toolchain, list(fetched)), {path: name for path, (name, _) in fetched.items()}
            )
            draft.top |= {"fetch": dict(fetched.values())} if fetched else {}
            draft_manifest(draft, project.tests)
            for path in filter(is_header, project.removed):
                draft.leave(f"the removal of {path} by CMake, so a compile may find that header")
            if not draft.targets:
                raise UsageError(
                    "CMake builds no program or library in this configuration", hint="pass its options after --"
                )
            options = {EXTRAS: "true"} if "options" in draft.top else {}
            request = Request(options=options, override={name: path for path, (name, _) in fetched.items()})
            agrees = _write_and_check(draft, request, Layout.of(source, f"{scratch}/ours"))
        finally:
            toolchain.machine.clean_up()
    print(f"Next: {_next_step(draft, source, environment)}")
    return 0 if agrees else 1


def _toolchain(environment: dict[str, str]) -> Toolchain:
    """Returns a toolchain without the environment's flags or arches, since CMake had none."""
    unset: dict[str, str | None] = dict.fromkeys(("CUDA_ARCHS", "CUDA_PTX_ARCHS", "GENCUDA_CUDA"))
    return Toolchain(Machine(Watcher(), Observations(unset | environment, {}, None)), Request(), lambda _: None, Spec())


def _environment(project: CMakeProject, given: dict[str, str], usual: Toolchain) -> dict[str, str]:
    environment = {
        name: os.pathsep.join(map(os.path.abspath, value.split(";")))
        for name, value in given.items()
        if name == "CMAKE_PREFIX_PATH" or (name.endswith(("_ROOT", "_DIR")) and os.path.isdir(value))
    }
    if (kind := project.compilers.get("CUDA", {}).get("id", "NVIDIA")) != "NVIDIA":
        hint = "import with nvcc; the manifest then serves --cuda-compiler clang too"
        raise ToolError(f"import reads nvcc's commands, and this configuration uses {kind}", hint=hint)
    ours = {"CXX": usual.compilers.cxx, "C": usual.compilers.c, "CUDA": usual.nvcc or ""}
    for language, variable in (("CXX", "CXX"), ("C", "CC"), ("CUDA", "CUDACXX")):
        theirs = project.compilers.get(language, {}).get("path") or project.cache.get(f"{language}_NVCC_EXECUTABLE")
        if theirs and os.path.realpath(theirs) != os.path.realpath(ours[language]):
            environment[variable] = theirs
    return environment | ({"CUDAHOSTCXX": host} if (host := project.cache.get("CMAKE_CUDA_HOST_COMPILER")) else {})


def _write(path: str, draft: Draft, remarks: list[str], *, is_folded: bool = True) -> list[str]:
    """Returns the target of each line."""
    lines = manifest_lines(draft.top, with_matrices(draft.targets) if is_folded else draft.targets)
    write_if_changed(path, "".join(f"{line}\n" for line in (*(line for line, _ in lines), *remarks)))
    return [target for _, target in lines]


def _resolved(draft: Draft, path: str, request: Request, layout: Layout) -> Check | None:
    """A target that gencuda refuses is disabled, so that the others can be checked."""

    def check() -> Check:
        return Check(draft, resolve_project(layout, request, draft.wanted.toolchain.machine, lambda _: None), layout)

    while True:
        disable_broken(draft)
        owners = _write(path, draft, [], is_folded=False)  # So that an error's line belongs to one target.
        try:
            check()
            _write(path, draft, [])
            return check()
        except Error as error:
            position = error.notices[0].position
            owner = owners[position.line - 1] if position and position.document.path == path else ""
            if not owner or owner in draft.broken:
                draft.leave(f"nothing could be checked, since configuring fails: {error.args[0]}")
                return None
            draft.broken[owner] = error.args[0]


def _write_and_check(draft: Draft, request: Request, layout: Layout) -> bool:
    """Prints what it found, and returns whether everything was carried and agrees with CMake."""
    path, wanted = f"{layout.source}/{NAMES[0]}", draft.wanted
    with open(path, "x"):  # Someone may have written one while CMake ran.
        pass
    try:
        check = _resolved(draft, path, request, layout)
        compiles, links = (list(check.compiles()), list(check.links())) if check else ([], [])
        for text in check.written_files() if check else ():
            draft.leave(text)
    except BaseException:
        os.remove(path)  # It would look checked.
        raise
    for name, reason in draft.broken.items():
        draft.leave(f"the target {name}, which is disabled: {reason}")
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for item in (item for item in (*compiles, *links) if item.differences):
        alike[item.target, "; ".join(item.differences)].append(item.subject)
    lines = (f"{target}: {found}, for {', '.join(subjects)}" for (target, found), subjects in alike.items())
    differences = [draft.shown(line.replace(layout.build, "build")) for line in lines]
    remarks = [
        line
        for title, items in (("Not carried from CMake:", draft.left), ("Not as in CMake:", differences))
        if items
        for line in ("", comment(title), *(comment(f"- {item}") for item in items))
    ]
    _write(path, draft, remarks)
    print(f"wrote {shown_path(path)}")
    theirs = sum(map(len, wanted.compiles.values()))
    print(f"{_count(compiles, theirs)} compiles and {_count(links, len(wanted.links))} links agree with CMake's")
    for title, items in (("Not as in CMake:", differences), ("Not carried:", draft.left)):
        if items:
            print(title, *items, sep="\n  ")
    if unchecked := _unchecked(draft):
        print(f"Carried, and not compared: {'; '.join(unchecked)}")
    return not differences and not draft.left


def _count(comparisons: list[Comparison], theirs: int) -> str:
    return f"{sum(not item.differences for item in comparisons)} of {max(theirs, len(comparisons))}"


def _unchecked(draft: Draft) -> list[str]:
    settings = {setting for items in draft.wanted.compiles.values() for item in items for setting in item.settings}
    native = ["the arches, since `native` depends on the machine"] * any(item.words == ("native",) for item in settings)
    kinds = (("command", "generated files"), ("test", "tests"), ("install", "installs"))
    return native + [title for key, title in kinds if any(key in keys for keys in draft.targets.values())]


def _next_step(draft: Draft, folder: str, environment: dict[str, str]) -> str:
    """`environment` holds the variables under which gencuda finds the tools and packages that CMake did."""
    finish = "mend the manifest's disabled targets; then " if any("is disabled" in item for item in draft.left) else ""
    enter = f"cd {shlex.quote(os.path.relpath(folder))} && " if folder != os.getcwd() else ""
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in environment.items())
    # CMake's own build is often in `build`.
    is_taken = os.path.exists(f"{folder}/build") or os.path.exists(f"{folder}/build.ninja")
    return f"{finish}{enter}{variables}gencuda configure {'-B out && ninja -C out' if is_taken else '&& ninja'}"
