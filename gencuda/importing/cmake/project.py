"""A project as CMake has configured it."""

import functools
import glob
import json
import os
import re
from dataclasses import dataclass, field
from typing import Any

from gencuda.disk.files import holds, link_if_changed, read, remove, write_if_changed
from gencuda.disk.layout import is_within
from gencuda.errors import UsageError, shown_path
from gencuda.importing.cmake.find_cuda import as_a_compile
from gencuda.importing.cmake.ninja_file import Step, Steps
from gencuda.importing.cmake.private_copy import PrivateCopy
from gencuda.importing.cmake.running import TRACE
from gencuda.importing.cmake.trace import Call, read_trace
from gencuda.manifest.document import folders_above, is_checkout

_LARGEST_TEXT = 16 << 20


@dataclass(eq=False)
class CMakeTarget:
    name: str
    properties: dict[str, str]
    """As written, generator expressions included."""
    described: dict[str, Any] = field(default_factory=dict)
    """By the File API, which may not know an interface library."""
    compiles: list[Step] = field(default_factory=list)
    link: Step | None = None
    device_link: Step | None = None

    @property
    def type(self) -> str:
        return self.properties["TYPE"]


class CMakeProject:
    """CMake saw a private copy of the sources, and every path here is that of the original."""

    def __init__(self, source: str, build: str, copy: PrivateCopy, given: dict[str, str]) -> None:
        """`given` has the variables that CMake's arguments set."""
        self.source, self.build, self._copy, self.given = source, build, copy, given
        traced = read_trace(f"{build}/{TRACE}")
        self._downloads = self._move_downloads(traced)
        self.steps = Steps(build, lambda step: (as_a_compile(step, build) or step).with_texts(self._original))
        self.calls = calls = [call.with_texts(self._original) for call in traced]
        entries = self._reply("cache-v2-*")["entries"]
        self.cache = {entry["name"]: entry["value"] for entry in entries}
        self.prefix: str = self.cache["CMAKE_INSTALL_PREFIX"]
        helps = (
            (entry["name"], item["value"])
            for entry in entries
            for item in entry["properties"]
            if item["name"] == "HELPSTRING"
        )
        self.checks = {name for name, text in helps if re.match(r"Have |Test |Result of TRY_|CHECK_TYPE_SIZE", text)}
        """The variables that hold the answers of CMake's checks."""
        self.compilers = {item["language"]: item["compiler"] for item in self._reply("toolchains-v1-*")["toolchains"]}
        model = self._reply("codemodel-v2-*")["configurations"][0]
        self.build_folder_of = {
            os.path.normpath(os.path.join(source, folder["source"])): self.built(folder["build"])
            for folder in model["directories"]
        }
        self.installers = [
            installer for folder in model["directories"] for installer in self._reply(folder["jsonFile"])["installers"]
        ]
        self.targets = self._targets(model)
        self.aliases = {
            call.arguments[0]: call.arguments[2]
            for call in calls
            if call.command == "add_library" and call.arguments[1:2] == ["ALIAS"] and call.arguments[2] in self.targets
        }
        self.built_by_default = self.steps.needed_by([f"{build}/all"])
        self.owner_of: dict[str, CMakeTarget] = {}
        """By object, program, library or link to a library."""
        for target in self.targets.values():
            outputs = (step.outputs[0] for step in (*target.compiles, target.link, target.device_link) if step)
            self.owner_of |= dict.fromkeys(outputs, target)
        for step in self.steps.all:
            if step.rule.startswith("CMAKE_SYMLINK") and step.inputs[0] in self.owner_of:
                self.owner_of |= dict.fromkeys(step.outputs, self.owner_of[step.inputs[0]])
        self.tests = self._tests()
        self.removed = copy.removed()
        self.written = self._written()
        """The contents of the files that CMake would put among the sources."""
        self._name_originals_in_build_folder()  # Last, since CTest runs the scripts there.

    def _move_downloads(self, calls: list[Call]) -> dict[str, str]:
        """Moves what FetchContent put among the sources to its usual place. Returns the new folder for each old one."""
        entries = json.loads(os.fsdecode(read(self._reply_path("cache-v2-*"))))["entries"]
        base = next((entry["value"] for entry in entries if entry["name"] == "FETCHCONTENT_BASE_DIR"), "")
        names = (f"{call.arguments[0].lower()}-src" for call in calls if call.command == "fetchcontent_declare")
        moved = {
            f"{base}/{name}": f"{self.build}/_deps/{name}"
            for name in names
            if is_within(base, self._copy.root) and os.path.isdir(f"{base}/{name}")
        }
        for folder, place in moved.items():
            os.renames(folder, place)
            link_if_changed(folder, place)
        return moved

    def _original(self, text: str) -> str:
        for folder, place in self._downloads.items():
            text = text.replace(folder, place)
        return self._copy.to_original(text)

    def _written(self) -> dict[str, bytes]:
        written = {}
        for path in self._copy.written():
            checkout = next((top for top in folders_above(path) if is_checkout(self._copy.root + top)), "")
            if checkout and not is_checkout(checkout) and is_within(checkout, self.source) and checkout != self.source:
                raise UsageError(
                    f"CMake would check out {shown_path(checkout)}, and import changes nothing among the sources",
                    hint="check it out first, as with `git submodule update --init --recursive`",
                )
            if not holds(path, text := os.fsencode(self._original(os.fsdecode(read(self._copy.root + path))))):
                written[path] = text
        return written

    def _name_originals_in_build_folder(self) -> None:
        """Generated headers, options files and links there may hold paths of the copy."""
        for folder, folders, files in os.walk(self.build):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (f"{folder}/{name}" for name in (*folders, *files)):
                if os.path.islink(path):
                    if self._original(os.readlink(path)) not in self.written:
                        link_if_changed(path, self._original(os.readlink(path)))
                elif os.path.isfile(path) and os.path.getsize(path) < _LARGEST_TEXT:
                    write_if_changed(path, self._original(os.fsdecode(read(path))))

    def is_its_own(self, call: Call) -> bool:
        """Tells the project's calls from those of CMake's modules and of installed packages."""
        return any(is_within(call.file, top) for top in (self._copy.checkout, f"{self.build}/_deps"))

    def is_in_checkout(self, folder: str) -> bool:
        nearest = (
            next(filter(is_checkout, folders_above(path)), "") for path in (os.path.normpath(folder), self.source)
        )
        return len(set(nearest)) == 1

    def is_cmakes_property(self, name: str) -> bool:
        return bool(self._properties.fullmatch(name))

    @functools.cached_property
    def _properties(self) -> re.Pattern[str]:
        listed = self._copy.run([self.cache["CMAKE_COMMAND"], "--help-property-list"], self.build, os.environ).stdout
        return re.compile("|".join(re.sub(r"<[\w-]+>", r"\\w+", name) for name in os.fsdecode(listed).split()))

    def installs_folder(self, place: str) -> bool:
        return os.path.isdir(f"{self._trial_install}{self.prefix}/{place}")

    def installed_from(self, folder: str, place: str) -> list[tuple[str, str]]:
        """Returns the files below a folder that CMake installs at `place`, each with its path there."""
        there = f"{self._trial_install}{self.prefix}/{place}"
        names = (os.path.relpath(f"{below}/{name}", there) for below, _, files in os.walk(there) for name in files)
        return [(name, os.path.normpath(f"{place}/{name}")) for name in names if os.path.isfile(f"{folder}/{name}")]

    @functools.cached_property
    def _trial_install(self) -> str:
        """Runs the steps that install folders, since only they know the patterns that choose among the files."""
        scripts = (f"{folder}/cmake_install.cmake" for folder in self.build_folder_of.values())
        texts = (os.fsdecode(read(script)) for script in scripts if os.path.isfile(script))
        steps = (
            step for text in texts for step in re.findall(r"(?ms)^ *file\(INSTALL [^\n]* TYPE DIRECTORY .*?\)$", text)
        )
        top = f"{os.path.dirname(self.build)}/trial"
        write_if_changed(
            f"{top}.cmake", "".join(f"{step.replace(' DIRECTORY ', ' DIRECTORY OPTIONAL ', 1)}\n" for step in steps)
        )
        command = [self.cache["CMAKE_COMMAND"], f"-DCMAKE_INSTALL_PREFIX={self.prefix}", "-P", f"{top}.cmake"]
        self._copy.run(command, self.build, os.environ | {"DESTDIR": top})
        return top

    def built(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.build, path))

    def output_of(self, call: Call, path: str) -> str:
        """Returns a path that the call writes, which starts at its folder's part of the build."""
        return os.path.normpath(os.path.join(self.build_folder_of.get(call.folder, self.build), path))

    def contents(self, path: str) -> bytes:
        return self.written[path] if path in self.written else read(path)

    def _reply_path(self, name: str) -> str:
        return max(glob.glob(f"{glob.escape(self.build)}/.cmake/api/v1/reply/{name}"))

    def _reply(self, name: str) -> Any:
        return self._parsed(read(self._reply_path(name)))

    def _parsed(self, text: bytes) -> Any:
        """CMake may escape the letters of a path in JSON, so the text is written out plainly first."""
        return json.loads(self._original(json.dumps(json.loads(os.fsdecode(text)), ensure_ascii=False)))

    def _targets(self, model: Any) -> dict[str, CMakeTarget]:
        targets: dict[str, CMakeTarget] = {}
        listed = f"{self.build}/CMakeFiles/gencuda-properties"
        for record in os.fsdecode(read(listed) if os.path.exists(listed) else b"").split("\x1e")[:-1]:
            name, key, value = record.split("\x1f", 2)
            targets.setdefault(name, CMakeTarget(name, {})).properties[key] = self._original(value)
        for entry in (entry for entry in model["targets"] if entry["name"] in targets):
            targets[entry["name"]].described = self._reply(entry["jsonFile"])
        for index, step in enumerate(self.steps.all):
            folder = re.search(r"CMakeFiles/([^/]+)\.dir\b", step.variables.get("OBJECT_DIR", step.outputs[0]))
            if not folder or not (target := targets.get(folder[1])):
                continue
            if step.rule == "CUSTOM_COMMAND" and step.outputs[0].endswith("_intermediate_link.o"):
                step = self.steps.all[index] = step._replace(rule="CUDA_DEVICE_LINKER__")
            if "_COMPILER__" in step.rule and not re.search(r"/cmake_pch[\w.]*\.[gp]ch$", step.outputs[0]):
                target.compiles.append(step)
            elif "_DEVICE_LINKER__" in step.rule:
                target.device_link = step
            elif "_LINKER__" in step.rule:
                target.link = step
        return targets

    def _tests(self) -> list[Any] | None:
        """Returns CTest's list of tests, or None if it fails. It shows a command only if the program exists."""
        programs = (path for path, owner in self.owner_of.items() if owner.type == "EXECUTABLE")
        places = (path if is_within(path, self.build) else self._copy.root + path for path in programs)
        stand_ins = [path for path in places if not os.path.lexists(path) and not path.endswith(".o")]
        try:
            for path in stand_ins:
                write_if_changed(path, "#!/bin/sh\n")
                os.chmod(path, 0o755)
            ctest = [self.cache["CMAKE_CTEST_COMMAND"], "--show-only=json-v1"]
            listed = self._copy.run(ctest, self.build, os.environ)
        finally:
            for path in stand_ins:
                remove(path)
        return None if listed.returncode else list(self._parsed(listed.stdout)["tests"])


def entries_of(value: str) -> dict[str, bool]:
    """The plain texts in a property, each with whether it stands outside any condition."""
    entries: dict[str, bool] = {}
    enclosing: list[str] = []
    for piece in re.findall(r"\$<\w*:?|[;>]|(?:[^;>$]|\$(?!<))+", value):
        if piece.startswith("$<"):
            enclosing.append(piece[2:].rstrip(":"))
        elif piece == ">":
            del enclosing[-1:]
        elif piece != ";" and "INSTALL_INTERFACE" not in enclosing and not piece.startswith("::@"):
            is_sure = set(enclosing) <= {"BUILD_INTERFACE", "BUILD_LOCAL_INTERFACE", "LINK_ONLY", "LINK_LIBRARY"}
            parts = piece.split(",") if enclosing[-1:] in (["IF"], ["LINK_LIBRARY"], ["LINK_GROUP"]) else [piece]
            for part in parts[enclosing[-1:] == ["LINK_LIBRARY"] and len(parts) > 1 :]:
                text = part.removeprefix(":") if enclosing else part
                entries[text] = entries.get(text, False) or is_sure
    return {text: is_sure for text, is_sure in entries.items() if text}
