"""What CMake would build, by meaning: what the manifest is drafted from, and is then held to."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gencuda.disk.files import read
from gencuda.disk.layout import is_within
from gencuda.importing.cmake.ninja_file import Step, simple_commands
from gencuda.importing.cmake.project import CMakeProject, CMakeTarget
from gencuda.importing.compiles import ROOTS, CompileReader, Setting, headers_below, roots_in_order, without_files
from gencuda.importing.links import LinkMeaning, read_link
from gencuda.manifest.languages import is_header
from gencuda.toolchain.toolchain import Toolchain

_LANGUAGES = {"C": "c", "CXX": "cxx", "CUDA": "cuda", "ASM": "asm", "ASM_NASM": "nasm"}
_HARMLESS_LAUNCHER = re.compile(r"s?ccache|gencuda-launcher|distcc|icecc|time")
_INCLUDE = re.compile(rb'(?:include|incbin)\s*\(?\s*\\?[<"]([^>"\\\n]+)')


class WantedCompile(NamedTuple):
    target: str
    source: str
    language: str
    """CMake's own name for one that gencuda lacks."""
    settings: tuple[Setting, ...]
    object: str
    command: tuple[str, ...] = ()
    """It is without any launcher, the source and the outputs."""
    wrapper: str = ""


class Wanted:
    def __init__(self, project: CMakeProject, toolchain: Toolchain, fetched: list[str]) -> None:
        """`fetched` are the folders that hold sources, though they lie in CMake's build folder."""
        self.project, self.toolchain, self._fetched = project, toolchain, fetched
        self.reader = CompileReader(toolchain)
        self._with_generated = functools.cache(self._name_generated_headers)
        self.wrappers: dict[str, str] = {}
        """By its output, what CMake runs around a step's compiler or linker, other than a cache."""
        self.targets = {name: target for name, target in project.targets.items() if target.type != "UTILITY"}
        self.compiles = {name: list(self._compiles(target)) for name, target in self.targets.items()}
        self.links = {name: self._link(target, target.link) for name, target in self.targets.items() if target.link}
        self.device_links = {
            name: self._tool_in(target.device_link, lambda words: "-dlink" in words, toolchain.nvcc)
            for name, target in self.targets.items()
            if target.device_link
        }

    def is_generated(self, path: str) -> bool:
        is_built = is_within(path, self.project.build) and not any(is_within(path, top) for top in self._fetched)
        return is_built or path in self.project.written or path in self._made_by_commands

    def _compiles(self, target: CMakeTarget) -> Iterator[WantedCompile]:
        for step in target.compiles:
            name, source = step.rule.partition("_COMPILER__")[0], step.inputs[0]
            language, settings = _LANGUAGES.get(name, name), tuple[Setting, ...]()
            command = tuple[str, ...]()
            if name in _LANGUAGES:
                compiler = self.project.compilers.get(name, {}).get("path") or self.toolchain.nvcc
                command = without_files(
                    self._tool_in(step, lambda words: "-o" in words, compiler), self.project.build, source
                )
                settings = self.reader.read(command[1:], language, self.project.build)
            yield WantedCompile(
                target.name,
                source,
                language,
                self._with_generated(settings),
                step.outputs[0],
                command,
                self.wrappers.get(step.outputs[0], ""),
            )

    def _tool_in(self, step: Step, is_the_one: Callable[[list[str]], bool], tool: str | None) -> list[str]:
        """Returns the step's own command, and notes anything that stands around it."""
        commands = [words for words in simple_commands(step.command) if words[0] != "cd"]
        words = next(filter(is_the_one, commands), [""])
        first = next((at for at, word in enumerate(words) if word[:1] in "-@" or word.endswith(".o")), 1) - 1
        start = max(at for at, word in enumerate(words) if word == tool) if tool in words else max(first, 0)
        around = words[:start] + [
            word for other in commands if "_COMPILER_" in step.rule and other is not words for word in other
        ]
        if any(not _HARMLESS_LAUNCHER.fullmatch(os.path.basename(word)) for word in around):
            self.wrappers[step.outputs[0]] = " ".join(around)
        return [tool if tool and words[start] == "nvcc" else words[start], *words[start + 1 :]]

    def _link(self, target: CMakeTarget, step: Step) -> LinkMeaning:
        if target.type == "STATIC_LIBRARY":
            return LinkMeaning([path for path in step.inputs if path.endswith(".o")])
        words = self._tool_in(step, lambda words: "-o" in words, None)
        link = read_link(words[1:], self.project.build, self.toolchain)
        link.command = words
        # A build finds its own libraries, and those that it names by path.
        folders = {os.path.realpath(os.path.dirname(path)) for path in link.libraries if "/" in path}
        toolkit = self.toolchain.toolkit
        folders.update(toolkit.library_folders if toolkit else ())
        link.run_paths = [
            path for path in link.run_paths if os.path.realpath(path) not in folders and not self.is_generated(path)
        ]
        return link

    @functools.cached_property
    def _made_by_commands(self) -> set[str]:
        return {path for step in self.project.steps.all if step.rule == "CUSTOM_COMMAND" for path in step.outputs}

    @functools.cached_property
    def _generated_files(self) -> list[str]:
        build = self.project.build
        present = (f"{build}/{name}" for name in headers_below(build))
        return sorted(filter(self.is_generated, {*present, *self.project.written, *self._made_by_commands}))

    @functools.cached_property
    def uses_file_macro(self) -> bool:
        return any(re.search(rb"\b__FILE__\b|source_location|__builtin_FILE", read(path)) for path in self._code_files)

    @functools.cached_property
    def _included_names(self) -> set[str]:
        return {
            os.path.normpath(os.fsdecode(name)) for path in self._code_files for name in _INCLUDE.findall(read(path))
        }

    @functools.cached_property
    def _code_files(self) -> list[str]:
        tops = (self.project.source, self.project.build)
        files = [f"{top}/{name}" for top in tops for name in headers_below(top)]
        files += (step.inputs[0] for target in self.targets.values() for step in target.compiles)
        return list(filter(os.path.isfile, set(files)))

    def _name_generated_headers(self, settings: tuple[Setting, ...]) -> tuple[Setting, ...]:
        """A root in the build folder means the generated headers that it leads to, as the code names them."""
        roots = roots_in_order(settings)
        names: dict[str, list[str]] = defaultdict(list)
        for path in self._generated_files:
            # Among the sources, a header may also be found beside the file that includes it.
            beside = [] if is_within(path, self.project.build) else [os.path.dirname(path)]
            names[path] += (os.path.relpath(path, root) for root in (*roots, *beside) if is_within(path, root))
        generated: list[Setting] = []
        for path, own in ((path, own) for path, own in names.items() if own):
            used = [name for name in own if name in self._included_names]
            # A macro may name it.
            used = used or [
                name for name in own if is_header(name) and os.path.dirname(path) in roots and "/" not in name
            ]
            used = [name for name in dict.fromkeys(used) if not self._is_hidden(path, name, roots)]
            generated += (Setting("generated_header", (name, path)) for name in used)
        kept = (setting for setting in settings if not (setting.kind in ROOTS and self.is_generated(setting.words[0])))
        return (*kept, *generated)

    def _is_hidden(self, path: str, name: str, roots: list[str]) -> bool:
        """Whether a header among the sources is found before the generated one."""
        candidates = [f"{root}/{name}" for root in roots]
        earlier = candidates[: candidates.index(path)] if path in candidates else []
        return any(os.path.isfile(other) and not self.is_generated(other) for other in earlier)
