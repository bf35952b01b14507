"""Carries CTest's tests."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gencuda.disk.files import read
from gencuda.disk.layout import is_within
from gencuda.importing.draft.generated import Generated, is_on_path
from gencuda.importing.draft.manifest import Draft, Keys, NotCarriedError
from gencuda.manifest.kinds import KIND_BY_CMAKE_TYPE

_AS_IN_CTEST = {"skip_status": "none", "googletest": False}
_OF_NO_CONSEQUENCE = (
    "COST",
    "PROCESSORS",
    "PROCESSOR_AFFINITY",
    "MEASUREMENT",
    "ATTACHED_FILES",
    "ATTACHED_FILES_ON_FAIL",
)
_SWITCHES = {"WILL_FAIL": "fails", "RUN_SERIAL": "alone", "DISABLED": "disabled"}
_LISTS = {"LABELS": "labels", "RESOURCE_LOCK": "locks"}
_PATTERNS = {
    "PASS_REGULAR_EXPRESSION": "matches",
    "FAIL_REGULAR_EXPRESSION": "must_not_match",
    "SKIP_REGULAR_EXPRESSION": "skip_matches",
}
_ABOUT_ORDER = ("DEPENDS", "FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP")
_DISCOVERY_KEYWORD = re.compile(r"EXTRA_ARGS|WORKING_DIRECTORY|PROPERTIES|(TEST|DISCOVERY|NO_PRETTY|XML)_[A-Z_]+")


def carry_tests(draft: Draft, generated: Generated) -> None:
    project = draft.project
    if project.tests is None:
        draft.leave("the tests: CTest could not list them")
    listed = [
        (test["name"], test.get("command", []), {item["name"]: item["value"] for item in test.get("properties", ())})
        for test in project.tests or ()
    ]
    discovered = list(_discovered(draft))
    programs = {os.path.normpath(command[0]) for _, command, _ in discovered}
    by_target: dict[str, list[Keys]] = defaultdict(list)
    carried: list[tuple[str, Keys, dict[str, Any]]] = []
    for name, command, properties in (*listed, *discovered):
        # Until a program is built, this stands for the tests that it would list.
        if "_NOT_BUILT" in name and (target := project.targets.get(name.partition("_NOT_BUILT")[0])) and target.link:
            if (command := target.link.outputs[:1])[0] in programs:
                continue
            name = target.name
        try:
            owner, keys = _Test(draft, generated, command, properties).keys()
        except NotCarriedError as reason:
            draft.leave(f"the test {{}}: {reason}", name or os.path.basename(command[0]))
            continue
        keys |= {"name": draft.text(name)} if name else {"googletest": True}
        by_target[owner].append(keys)
        carried.append((owner, keys, properties))
    scripts = (
        draft.new_target("tests", {"type": KIND_BY_CMAKE_TYPE["INTERFACE_LIBRARY"].name}) if "" in by_target else ""
    )
    _carry_order([(owner or scripts, keys, properties) for owner, keys, properties in carried])
    for owner, tests in by_target.items():
        draft.targets[owner or scripts]["test"] = tests if tests[1:] else tests[0]
        draft.top["test_defaults"] = {"timeout": _usual_timeout(draft), **_AS_IN_CTEST}
    _list_what_their_folders_hold(draft, [properties for _, _, properties in carried])


def _usual_timeout(draft: Draft) -> str:
    path = f"{draft.project.build}/DartConfiguration.tcl"
    found = re.search(rb"(?m)^TimeOut: *([1-9][0-9]*)", read(path)) if os.path.isfile(path) else None
    return found[1].decode() if found else "1500"


def _folder_of(draft: Draft, properties: dict[str, Any]) -> str:
    return os.path.normpath(os.path.join(draft.project.build, _one(properties.get("WORKING_DIRECTORY", ""))))


def _list_what_their_folders_hold(draft: Draft, tests: list[dict[str, Any]]) -> None:
    """A test that ran in CMake's build folder runs beside its program here, where it may miss files that lay there."""
    project, by_fixture = draft.project, defaultdict[str, set[str]](set)
    folders = {folder for test in tests if is_within(folder := _folder_of(draft, test), project.build)}
    for test in tests:
        for fixture in (name for kind in _ABOUT_ORDER[1:] for name in test.get(kind, ())):
            by_fixture[fixture].add(_folder_of(draft, test))
    for fixture in (name for name, own in by_fixture.items() if len(own) > 1 and own & folders):
        draft.leave("that the tests of the fixture {} run in different folders", fixture)
    carried = {*(path for path, _ in draft.generated_as), *project.owner_of}
    for call in (call for call in project.calls if call.command == "file" and project.is_its_own(call)):
        count = {"WRITE": 2, "TOUCH": None, "MAKE_DIRECTORY": None}.get(call.arguments[0], 1)
        for path in (project.output_of(call, name) for name in call.arguments[1:count]):
            is_for_the_build = (
                path.endswith(".cmake") or "/CMakeFiles/" in path or any(is_within(own, path) for own in carried)
            )
            is_there = os.path.isfile(path) or (os.path.isdir(path) and not os.listdir(path))
            if is_there and not is_for_the_build and {path, os.path.dirname(path)} & folders:
                draft.leave("{}, which CMake makes where a test runs", path)


def _discovered(draft: Draft) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    """CTest lists the cases of `gtest_discover_tests` only after a build, so its arguments stand for them."""
    for call in (call for call in draft.project.calls if call.command == "gtest_discover_tests"):
        given: dict[str, list[str]] = defaultdict(list)
        keyword = ""
        for word in call.as_written[1:]:
            if _DISCOVERY_KEYWORD.fullmatch(word) and not (keyword == "PROPERTIES" and word == "WORKING_DIRECTORY"):
                keyword = word
            else:
                given[keyword] += [word] if keyword == "PROPERTIES" else word.split(";")
        pairs = given["PROPERTIES"]
        properties = {name: value.split(";") for name, value in zip(pairs[::2], pairs[1::2], strict=False)}
        properties |= {"WORKING_DIRECTORY": given["WORKING_DIRECTORY"]} if given["WORKING_DIRECTORY"] else {}
        filters = [f"--gtest_filter={pattern}" for pattern in given["TEST_FILTER"]]
        if (target := draft.project.targets.get(call.arguments[0])) and target.link:
            yield "", [target.link.outputs[0], *given["EXTRA_ARGS"], *filters], properties


def _carry_order(tests: list[tuple[str, Keys, dict[str, Any]]]) -> None:
    having: dict[tuple[str, str], list[str]] = defaultdict(list)
    for owner, keys, properties in tests:
        title = f"{owner}[{keys['name']}]" if "name" in keys else owner
        having["name", keys.get("name", "")].append(title)
        for kind in _ABOUT_ORDER[1:]:
            for fixture in properties.get(kind, ()):
                having[kind, fixture].append(title)
    for _, keys, properties in tests:
        needs = [title for name in properties.get("FIXTURES_REQUIRED", ()) for title in having["FIXTURES_SETUP", name]]
        after = [title for name in properties.get("DEPENDS", ()) for title in having["name", name]]
        after += (
            title for name in properties.get("FIXTURES_CLEANUP", ()) for title in having["FIXTURES_REQUIRED", name]
        )
        keys |= {"cleans_up": True} if properties.get("FIXTURES_CLEANUP") else {}
        for key, titles in (("needs", needs), ("after", [title for title in after if title not in needs])):
            keys |= {key: list(dict.fromkeys(titles))} if titles else {}


class _Test:
    def __init__(self, draft: Draft, generated: Generated, command: list[str], properties: dict[str, Any]) -> None:
        self._draft, self._generated, self._command, self._properties = draft, generated, command, properties
        owners = (draft.project.owner_of.get(os.path.normpath(word.rpartition("=")[2])) for word in command)
        self._owner = next((owner for owner in owners if owner and owner.type == "EXECUTABLE"), None)
        self._folder = _folder_of(draft, properties)

    def keys(self) -> tuple[str, Keys]:
        """Returns the target that the test belongs to, which is empty if it runs none of the project's programs."""
        if not self._command:
            raise NotCarriedError("CTest does not find its program")
        program, others = self._command[0], list(map(self._word, self._command[1:]))
        is_cmake = program == self._draft.project.cache["CMAKE_COMMAND"]  # pip's lies behind a script on PATH.
        is_a_tool = is_cmake or (is_on_path(program) and not self._draft.is_the_projects(program))
        first = os.path.basename(program) if is_a_tool else self._word(program)
        keys: Keys = {"command": [first, *others]} if first != "$(out)" else {"args": others} if others else {}
        if not is_within(self._folder, self._draft.project.build):
            keys["folder"] = self._draft.path(self._folder)
        for name, value in sorted(self._properties.items()):  # ENVIRONMENT comes before its changes.
            keys |= self._keys_for(name, value, keys)
        return self._owner.name if self._owner else "", keys

    def _keys_for(self, name: str, value: Any, keys: Keys) -> Keys:
        if name in _SWITCHES:
            return {_SWITCHES[name]: _one(value).lower() in ("true", "on", "1", "yes")}
        if name in _LISTS:
            return {_LISTS[name]: list(map(self._draft.text, value))}
        if name in _PATTERNS:
            patterns = {_PATTERNS[name]: [self._draft.text(_as_pythons_pattern(pattern)) for pattern in value]}
            return patterns | ({"ignore_status": True} if _PATTERNS[name] == "matches" else {})
        if name in ("TIMEOUT", "SKIP_RETURN_CODE"):
            return {"timeout" if name == "TIMEOUT" else "skip_status": f"{float(_one(value)) or 1e7:.10g}"}
        if name in ("ENVIRONMENT", "ENVIRONMENT_MODIFICATION"):
            variables = dict(keys.get("env", {}))
            for key, _, text in (entry.partition("=") for entry in value):
                variables[key] = self._word(text) if name == "ENVIRONMENT" else self._modified(key, text, variables)
            return {"env": variables}
        if name in (
            *_OF_NO_CONSEQUENCE,
            *_ABOUT_ORDER,
            "WORKING_DIRECTORY",
        ) or not self._draft.project.is_cmakes_property(name):
            return {}
        raise NotCarriedError(f"gencuda has nothing like its {name}")

    def _modified(self, variable: str, change: str, variables: dict[str, str]) -> str:
        operation, _, text = change.partition(":")
        # An empty entry would mean the current folder, so a variable that is unset gives one that leads nowhere.
        before, text = variables.get(variable) or f"$(env.{variable}:-/nonexistent)", self._word(text)
        forms = {"set": text, "path_list_prepend": f"{text}:{before}", "path_list_append": f"{before}:{text}"}
        if operation not in forms:
            raise NotCarriedError(f"gencuda has nothing like its change '{operation}' to {variable}")
        return forms[operation]

    def _word(self, word: str) -> str:
        draft, (start, equals, path) = self._draft, word.rpartition("=")
        full = os.path.normpath(os.path.join(self._folder, path))
        if not word.isprintable():
            raise NotCarriedError("an argument holds a line break")
        if owner := draft.project.owner_of.get(full) if "/" in path else None:
            return start + equals + ("$(out)" if owner is self._owner else f"$(target.{owner.name})")
        if "/" not in path or not draft.wanted.is_generated(full) or (path[0] != "/" and not os.path.exists(full)):
            is_relative = path.startswith("../") and os.path.exists(full)
            return draft.text(start + equals + full if is_relative else word)
        if os.path.isfile(full) or full in draft.project.steps.maker:
            return f"{start}{equals}$(target.{self._generated.target_for(full)})"
        if self._folder in (full, os.path.dirname(full)) and is_within(self._folder, draft.project.build):
            return start + equals + os.path.relpath(full, self._folder)  # It is for the test to write.
        return draft.text(word)


def _one(value: Any) -> str:
    return str(value[0] if isinstance(value, list) else value)


def _as_pythons_pattern(pattern: str) -> str:
    """Translates one of CMake's regular expressions, where braces are plain, `\\d` is `d`, and `$` is the very end."""
    pieces = re.findall(r"(?s)\\.|\[\^?\]?[^\]]*\]|.", pattern)

    def piece(text: str) -> str:
        if text[0] == "[":
            return "[" + text[1:].replace("\\", "\\\\").replace("[", "\\[")
        return r"\Z" if text == "$" else re.escape(text[-1]) if text[0] in "\\{}" and text[-1] != "\n" else text

    return (
        "".join(itertools.chain.from_iterable(map(piece, pieces)))
        .replace("\n", r"\n")
        .replace("\r", r"\r")
        .replace("\t", r"\t")
    )
