"""A project as CMake has configured it."""

import glob
import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from typing import Any

from gencuda.disk.files import read, remove, write_if_changed
from gencuda.importing.cmake.find_cuda import as_a_compile
from gencuda.importing.cmake.ninja_file import Step, Steps
from gencuda.importing.cmake.trace import Call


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
    def __init__(self, source: str, build: str, calls: list[Call]) -> None:
        self.source, self.build, self.calls = source, build, calls
        self.written: dict[str, bytes] = {}
        """The files that CMake put among the sources, which are gone again."""
        self.steps = Steps(build)
        self.cache = {entry["name"]: entry["value"] for entry in self._reply("cache-v2-*")["entries"]}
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

    def built(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.build, path))

    def contents(self, path: str) -> bytes:
        return self.written[path] if path in self.written else read(path)

    def _reply(self, name: str) -> Any:
        folder = glob.escape(f"{self.build}/.cmake/api/v1/reply")
        return json.loads(os.fsdecode(read(max(glob.glob(f"{folder}/{name}")))))

    def _targets(self, model: Any) -> dict[str, CMakeTarget]:
        targets: dict[str, CMakeTarget] = {}
        listed = f"{self.build}/CMakeFiles/gencuda-properties"
        for record in os.fsdecode(read(listed) if os.path.exists(listed) else b"").split("\x1e")[:-1]:
            name, key, value = record.split("\x1f", 2)
            targets.setdefault(name, CMakeTarget(name, {})).properties[key] = value
        for entry in (entry for entry in model["targets"] if entry["name"] in targets):
            targets[entry["name"]].described = self._reply(entry["jsonFile"])
        for index, step in enumerate(self.steps.all):
            folder = re.search(r"CMakeFiles/([^/]+)\.dir\b", step.variables.get("OBJECT_DIR", step.outputs[0]))
            if not folder or not (target := targets.get(folder[1])):
                continue
            if step.rule == "CUSTOM_COMMAND" and step.outputs[0].endswith("_intermediate_link.o"):
                step = self.steps.all[index] = step._replace(rule="CUDA_DEVICE_LINKER__")
            elif step.rule == "CUSTOM_COMMAND":
                step = self.steps.all[index] = as_a_compile(step, self.build) or step
            if "_COMPILER__" in step.rule and not re.search(r"/cmake_pch[\w.]*\.[gp]ch$", step.outputs[0]):
                target.compiles.append(step)
            elif "_DEVICE_LINKER__" in step.rule:
                target.device_link = step
            elif "_LINKER__" in step.rule:
                target.link = step
        return targets

    def tests(self) -> list[Any] | None:
        """As CTest lists them; None if it cannot. It shows a command only if the program exists."""
        programs = (path for path, owner in self.owner_of.items() if owner.type == "EXECUTABLE")
        stand_ins = [path for path in programs if not os.path.lexists(path) and not path.endswith(".o")]
        try:
            for path in stand_ins:
                write_if_changed(path, "#!/bin/sh\n")
                os.chmod(path, 0o755)
            ctest = [self.cache["CMAKE_CTEST_COMMAND"], "--show-only=json-v1"]
            listed = subprocess.run(ctest, cwd=self.build, capture_output=True, check=False)
        finally:
            for path in stand_ins:
                remove(path)
        return None if listed.returncode else list(json.loads(os.fsdecode(listed.stdout))["tests"])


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
