"""Carries custom commands, and finds the target that makes each generated file."""

import itertools
import os
import re
import shlex
import shutil
from collections.abc import Iterator

from gencuda.disk.files import read
from gencuda.disk.layout import is_within
from gencuda.importing.cmake.ninja_file import Step, simple_commands
from gencuda.importing.draft.manifest import Draft, Keys, NotCarriedError, add
from gencuda.importing.draft.replacing import axes_of, recipes
from gencuda.importing.draft.templates import configured_files, written_file
from gencuda.manifest.kinds import GENERATED

_ONE_LINE = "one line"
_SHELL_OPERATOR = re.compile(r"[0-9]?>>?|<|\|\|?|;|2>&1")
_CMAKES_OWN_TOOLS = {
    "copy": ["cp"],
    "copy_if_different": ["cp"],
    "make_directory": ["mkdir", "-p"],
    "touch": ["touch"],
    "echo": ["echo"],
    "cat": ["cat"],
    "env": ["env"],
    "rename": ["mv"],
    "rm": ["rm"],
    "remove": ["rm", "-f"],
}


class Generated:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._project = draft, draft.project
        self.configured = configured_files(draft.project)
        self._recipes = recipes(draft.project)
        self._families: dict[tuple[str, ...], str] = {}
        self._commands: dict[str, tuple[str, str]] = {}
        """By its first output, a command's target, and the folder that `$(out_dir)` stands for."""

    def is_carried(self, step: Step) -> bool:
        return step.outputs[0] in self._commands

    def target_for(self, path: str, name: str = "") -> str:
        """`name` is what the file must be called below the target's folder."""
        draft = self._draft
        if (path, name) not in draft.generated_as:
            try:
                draft.generated_as[path, name] = self._carry(path, name)
            except NotCarriedError as reason:
                raise NotCarriedError(f"{path} cannot be generated: {reason}") from None
        return draft.generated_as[path, name][0]

    def targets_for(self, sources: list[str]) -> Iterator[str]:
        """Sources share a target if they come from one template by replacing the same words, or are one line each."""
        for family, (*paths,) in itertools.groupby(sources, self._family):
            if not family or (family[0] == _ONE_LINE and not paths[2:]):
                yield from map(self.target_for, paths)
                continue
            if (key := tuple(paths)) not in self._families:
                self._families[key] = self._carry_family(paths, is_from_template=family[0] != _ONE_LINE)
            yield self._families[key]

    def _family(self, path: str) -> tuple[str, ...]:
        if (recipe := self._recipes.get(path)) and not self._draft.wanted.is_generated(recipe.template):
            return recipe.template, *recipe.replacements
        is_written = os.path.isfile(path) and path not in self.configured and path not in self._project.steps.maker
        is_one_line = is_written and re.fullmatch(rb"[ -~]+\n?", read(path))
        return (_ONE_LINE, os.path.splitext(path)[1]) if is_one_line else ()

    def _carry_family(self, paths: list[str], *, is_from_template: bool) -> str:
        draft, extension = self._draft, os.path.splitext(paths[0])[1]
        if is_from_template:
            template, axes = self._recipes[paths[0]].template, axes_of([self._recipes[path] for path in paths])
            keys: Keys = {"template": draft.path(template)}
            output = (
                os.path.splitext(os.path.basename(template))[0] + extension if paths[1:] else os.path.basename(paths[0])
            )
        else:
            lines = [read(path).decode().removesuffix("\n") for path in paths]
            start = os.path.commonprefix(lines)  # noqa: RUF071 (These are lines of code, not paths.)
            end = os.path.commonprefix([line[len(start) :][::-1] for line in lines])[::-1]  # noqa: RUF071
            keys, output = {"text": draft.text(f"{start}@PART@{end}\n")}, f"line{extension}"
            axes = [{"@PART@": [line[len(start) : len(line) - len(end)] for line in lines]}]
        keys["replace"] = [{old: list(map(draft.text, news)) for old, news in axis.items()} for axis in axes]
        name = draft.new_target(_title(output), {"type": GENERATED.name, "outputs": [output], **keys})
        draft.generated_as |= {(path, ""): (name, output) for path in paths}
        return name

    def _carry(self, path: str, name: str) -> tuple[str, str]:
        step = self._project.steps.maker.get(path)
        title = _title(path)
        if not step or step.rule != "CUSTOM_COMMAND":
            if path not in self._project.written and not os.path.isfile(path):
                raise NotCarriedError("no custom command names it as an output")
            if path in self._project.written and os.path.exists(path):
                raise NotCarriedError("CMake writes it over a file among the sources")
            name = name or os.path.basename(path)
            keys = written_file(self._draft, path, name, self.configured.get(path))
            return self._draft.new_target(title, {"type": GENERATED.name, **keys}), name
        if not self.is_carried(step):
            # A custom target's first output is a mark of CMake's own, which is never written, so it always runs.
            made = [output for output in step.outputs if os.path.basename(os.path.dirname(output)) != "CMakeFiles"]
            folder = path.removesuffix(f"/{name}") if name else os.path.commonpath(list(map(os.path.dirname, made)))
            keys = {"type": GENERATED.name, **self._command_keys(step._replace(outputs=made), folder)}
            keys |= {"always": True} if made != step.outputs else {}
            self._commands[step.outputs[0]] = self._draft.new_target(title, keys), folder
        target, folder = self._commands[step.outputs[0]]
        if name not in ("", os.path.relpath(path, folder)):
            raise NotCarriedError("its command's outputs are included from several folders")
        return target, os.path.relpath(path, folder)

    def _command_keys(self, step: Step, out_dir: str) -> Keys:
        if not all(is_within(path, out_dir) for path in step.outputs):
            raise NotCarriedError("its command writes into several folders")
        commands = simple_commands(step.command)
        depfile = (
            commands.pop()[-2]
            if commands and "cmake_transform_depfile" in commands[-1]
            else step.variables.get("depfile")
        )
        if depfile and not is_within(depfile := self._project.built(depfile), out_dir):
            raise NotCarriedError("its DEPFILE does not lie among its outputs")
        folder = commands.pop(0)[1] if commands and commands[0][0] == "cd" else self._project.build
        names = {path: self._input(path) for path in step.inputs}
        names |= {path: self._input(path) for path in step.waits_for if path in self._project.owner_of}
        names |= {path: f"$(out_dir)/{os.path.relpath(path, out_dir)}" for path in step.outputs}
        names[step.outputs[0]] = "$(out)"
        spelled = [self._command(words, folder, names, out_dir) for words in commands]
        spelled = [words for words in spelled if words != ["mkdir", "-p", "$(out_dir)"]]
        if not spelled:
            raise NotCarriedError("it has no command")
        # gencuda runs a command in the manifest's folder, which will do if the command names all its files in full.
        text = " ".join(word for words in spelled for word in words)
        is_relative = any(
            not word.startswith("/") and os.path.exists(f"{folder}/{word}")
            for words in commands
            for word in words
            if word
        )
        if folder != self._project.source and (is_relative or "$(out" not in text):
            spelled.insert(0, ["cd", "$(out_dir)" if folder == out_dir else self._draft.text(folder)])
        keys: Keys = {"command": _as_one_command(spelled)}
        keys["outputs"] = [os.path.relpath(path, out_dir) for path in step.outputs]
        keys |= {"depfile": os.path.relpath(depfile, out_dir)} if depfile else {}
        unnamed = (name for path in step.inputs if (name := names[path]) and name not in keys["command"])
        add(keys, "inputs", (name.removeprefix("$(dir)/") for name in unnamed))
        return keys

    def _input(self, path: str) -> str:
        """Empty for a program on PATH, which is an input anyway."""
        if owner := self._project.owner_of.get(path):
            return f"$(target.{owner.name})"
        if self._draft.wanted.is_generated(path):
            target = self.target_for(path)
            if self._draft.targets[target].get("outputs", [""])[0] not in ("", self._draft.generated_as[path, ""][1]):
                raise NotCarriedError(f"it reads {path}, which is not the first output of its command")
            return f"$(target.{target})"
        return "" if is_on_path(path) else self._draft.text(path)

    def _command(self, words: list[str], folder: str, names: dict[str, str], out_dir: str) -> list[str]:
        if words[0] == self._project.cache["CMAKE_COMMAND"]:
            tool = _CMAKES_OWN_TOOLS.get("".join(words[2:3])) if words[1:2] == ["-E"] else None
            words = [*tool, *words[3:]] if tool else ["cmake", *words[1:]]
        if is_on_path(words[0]) and not self._draft.is_the_projects(words[0]):
            words = [os.path.basename(words[0]), *words[1:]]
        return [self._word(word, folder, names, out_dir) for word in words]

    def _word(self, word: str, folder: str, names: dict[str, str], out_dir: str) -> str:
        start, path = found.groups() if (found := re.fullmatch(r"(-[A-Za-z]|[\w-]+=)(/.*)", word)) else ("", word)
        full = os.path.normpath(os.path.join(folder, path))
        if full in self._project.owner_of:
            return f"{start}$(target.{self._project.owner_of[full].name})"
        if names.get(full):
            return start + names[full]
        if path.startswith("/") and is_within(full, out_dir) and self._draft.wanted.is_generated(out_dir):
            return f"{start}$(out_dir){full.removeprefix(out_dir)}"
        return self._draft.text(word)


def _title(path: str) -> str:
    return re.sub(r"\W", "_", os.path.basename(path), flags=re.ASCII)


def is_on_path(path: str) -> bool:
    """Tells whether the program's bare name leads to it. A link in another folder may be another Python environment."""
    found = shutil.which(os.path.basename(path)) if "/bin/" in path else None
    return bool(found) and os.path.realpath(os.path.dirname(found or "")) == os.path.realpath(os.path.dirname(path))


def _as_one_command(commands: list[list[str]]) -> list[str]:
    if len(commands) == 1 and not any(map(_SHELL_OPERATOR.fullmatch, commands[0])):
        return commands[0]
    lines = (
        " ".join(word if _SHELL_OPERATOR.fullmatch(word) else shlex.quote(word) for word in words) for words in commands
    )
    return ["sh", "-c", " && ".join(lines)]
