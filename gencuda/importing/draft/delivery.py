"""Carries tests, installs, and the files that are copied beside a program."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gencuda.disk.layout import is_within
from gencuda.importing.cmake.ninja_file import simple_commands
from gencuda.importing.cmake.project import CMakeTarget, entries_of
from gencuda.importing.compiles import headers_below
from gencuda.importing.draft.manifest import Draft, Keys, NotCarriedError, add, add_once
from gencuda.manifest.languages import is_header

_OF_NO_CONSEQUENCE = ("LABELS", "COST", "PROCESSORS", "_BACKTRACE_TRIPLES", "DEF_SOURCE_LINE")
_DISCOVERING_TESTS = re.compile(
    r"GoogleTestAddTests|CatchAddTests|doctestAddTests|GoogleTest/LaunchTest|_discovery\.cmake"
)
_USUAL_DESTINATION = re.compile(r"(^|/)(bin|lib|lib64|lib/\w+-linux-\w+)/?$")
PACKAGE_FILES = (".pc", ".cmake")
"""`gencuda install` writes its own."""


def carry_tests(draft: Draft, listed: list[Any] | None) -> None:
    if listed is None:
        draft.leave("the tests: CTest could not list them")
    by_target: dict[str, list[Keys]] = defaultdict(list)
    for test in listed or ():
        name, command = test["name"], test.get("command", [""])
        owner = draft.project.owner_of.get(os.path.normpath(command[0]))
        # Until such a program is built, this stands for the tests that it would list.
        owner = owner or draft.project.targets.get(name.partition("_NOT_BUILT")[0] if "_NOT_BUILT" in name else "")
        try:
            if not owner or owner.name not in draft.targets:
                raise NotCarriedError("it does not run one of the project's programs")
            by_target[owner.name].append({"name": name} | _test_keys(draft, command[1:], test.get("properties", ())))
        except NotCarriedError as reason:
            draft.leave(f"the test {name}: {reason}")
    for target, tests in by_target.items():
        if tests[1:]:
            draft.targets[target]["test"] = [test | {"name": draft.text(test["name"])} for test in tests]
        elif tests:
            draft.targets[target]["test"] = {key: value for key, value in tests[0].items() if key != "name"} or True


def _test_keys(draft: Draft, arguments: list[str], properties: Any) -> Keys:
    keys: Keys = {"args": list(map(draft.text, arguments))} if arguments else {}
    for name, value in ((item["name"], item["value"]) for item in properties):
        if name == "ENVIRONMENT":
            keys["env"] = {
                variable: draft.text(text) for variable, _, text in (entry.partition("=") for entry in value)
            }
        elif name == "TIMEOUT":
            keys["timeout"] = f"{value:g}"
        elif name == "WORKING_DIRECTORY" and not is_within(value, draft.project.build):
            raise NotCarriedError(f"CTest runs it in '{value}', and gencuda in its program's folder")
        elif name not in (*_OF_NO_CONSEQUENCE, "WORKING_DIRECTORY") and (name, value) != ("SKIP_RETURN_CODE", 77):
            raise NotCarriedError(f"gencuda has nothing like its {name}")
    return keys


def carry_commands_around_the_link(draft: Draft, target: CMakeTarget) -> None:
    assert target.link
    beside = os.path.dirname(target.link.outputs[0])
    for words in (
        words for key in ("PRE_LINK", "POST_BUILD") for words in simple_commands(target.link.variables.get(key, ""))
    ):
        if words[0] == "cd" or _DISCOVERING_TESTS.search(" ".join(words)):
            continue
        *paths, destination = map(os.path.normpath, words[3:] or [""])
        is_copy = words[1:2] == ["-E"] and words[2].startswith("copy") and paths
        if is_copy and words[2].startswith("copy_directory") and destination == beside:
            paths = [f"{path}/*" for path in paths]
        if (
            is_copy
            and destination in (beside, f"{beside}/{os.path.basename(paths[0])}")
            and all(_is_data(draft, path) for path in paths)
        ):
            add(draft.targets[target.name], "data", map(draft.path, paths))
        else:
            draft.leave(
                f"{target.name}: a command around its link: {' '.join((os.path.basename(words[0]), *words[1:]))}"
            )


def _is_data(draft: Draft, path: str) -> bool:
    return os.path.isabs(path) and not draft.wanted.is_generated(path) and os.path.exists(path.removesuffix("/*"))


def carry_copy(draft: Draft, path: str, destination: str) -> bool:
    """Carries what CMake copies as it configures, and returns whether a program lies there to take it."""
    programs = (target for target in draft.wanted.targets.values() if target.type == "EXECUTABLE" and target.link)
    beside = [target for target in programs if target.link and os.path.dirname(target.link.outputs[0]) == destination]
    for target in beside if _is_data(draft, path) else ():
        add_once(draft.targets[target.name], "data", draft.path(path))
    return bool(beside) and _is_data(draft, path)


def carry_installs(draft: Draft) -> None:
    project, headers = draft.project, dict[str, str]()
    for installer in project.installers:
        if installer["type"] == "target":
            name = installer["targetId"].partition("::@")[0]
            if name in draft.targets and project.targets[name].type != "OBJECT_LIBRARY":
                draft.targets[name]["install"] = True
                if not _USUAL_DESTINATION.search(installer["destination"]):
                    draft.leave(f"that {name} is installed in {installer['destination']}: gencuda uses bin or lib")
        elif installer["type"] in ("file", "directory", "fileSet"):
            headers |= _installed_files(draft, installer)
        elif installer["type"] not in ("export", "cxxModuleBmi"):
            draft.leave(f"an install step of the kind '{installer['type']}'")
    libraries = [
        target
        for name, target in draft.wanted.targets.items()
        if name in draft.targets
        and draft.targets[name].get("install", target.type == "INTERFACE_LIBRARY")
        and target.type.endswith("_LIBRARY")
        and target.type != "MODULE_LIBRARY"
    ]
    left, taken = dict(headers), set[str]()
    for target in libraries:
        keys = draft.targets[target.name]
        spelled = keys.get("public", {}).get("include_roots", ())
        folders = map(os.path.normpath, entries_of(target.properties["INTERFACE_INCLUDE_DIRECTORIES"]))
        in_project = (root for root in folders if _is_data(draft, root) and draft.is_the_projects(root))
        roots = [root for root in in_project if draft.path(root) in spelled]
        present = {f"{root}/{name}": name for root in roots for name in headers_below(root) if is_header(name)}
        own = sorted(path for path in present if path in headers and path not in taken)
        taken.update(own)
        left = {path: name for path, name in left.items() if present.get(path) != name}
        if own or keys.get("install"):
            keys |= {"install": True} | ({} if len(own) == len(present) else {"install_headers": draft.files(own)})
    unplaced = [path for path in left if (path, left[path]) not in draft.generated_as]
    if unplaced:
        more = f" and {len(unplaced) - 3} more" if unplaced[3:] else ""
        reason = "gencuda installs headers, each at its path below a public include root"
        draft.leave(f"where CMake installs {', '.join(unplaced[:3])}{more}: {reason}")


def _installed_files(draft: Draft, installer: Any) -> Iterator[tuple[str, str]]:
    """Yields each installed file's path, and its name below the folder of headers."""
    project = draft.project
    prefix = project.cache.get("CMAKE_INSTALL_PREFIX", "")
    include = project.cache.get("CMAKE_INSTALL_INCLUDEDIR", "include")
    for entry in installer.get("paths", ()):
        source, name = (entry, os.path.basename(entry)) if isinstance(entry, str) else (entry["from"], entry["to"])
        path = os.path.normpath(os.path.join(project.source, source))
        below = os.path.relpath(os.path.join(prefix, installer["destination"], name), os.path.join(prefix, include))
        if os.path.isdir(path) and not below.startswith(".."):
            yield from (
                (f"{path}/{file}", os.path.normpath(f"{below}/{file}"))
                for file in headers_below(path)
                if is_header(file)
            )
        elif not path.endswith(PACKAGE_FILES):
            yield path, below
