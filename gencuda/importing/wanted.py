"""What CMake would build, by meaning: what the manifest is drafted from, and is then held to."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.disk.files import read
from gencuda.disk.layout import is_within
from gencuda.importing.cmake.ninja_file import Step, shell_words, simple_commands
from gencuda.importing.cmake.project import CMakeProject, CMakeTarget
from gencuda.importing.compiles import ROOTS, CompileReader, Setting, headers_below, roots_in_order, without_files
from gencuda.importing.links import LinkMeaning, read_link
from gencuda.manifest.languages import is_header
from gencuda.toolchain.toolchain import Toolchain

_LANGUAGES = {"C": "c", "CXX": "cxx", "CUDA": "cuda", "ASM": "asm", "ASM_NASM": "nasm"}
_INCLUDE = re.compile(rb'(?:include|incbin)\s*\(?\s*\\?[<"]([^>"\\\n]+)')


class WantedCompile(NamedTuple):
    target: str
    source: str
    language: str
    """CMake's own name for one that gencuda lacks."""
    settings: tuple[Setting, ...]
    object: str


class Wanted:
    def __init__(self, project: CMakeProject, toolchain: Toolchain, fetched: list[str]) -> None:
        """`fetched` are the folders that hold sources, though they lie in CMake's build folder."""
        self.project, self.toolchain, self._fetched = project, toolchain, fetched
        self.reader = CompileReader(toolchain)
        self._with_generated = functools.cache(self._name_generated_headers)
        self.targets = {name: target for name, target in project.targets.items() if target.type != "UTILITY"}
        self.compiles = {name: list(self._compiles(target)) for name, target in self.targets.items()}
        self.links = {name: self._link(target, target.link) for name, target in self.targets.items() if target.link}

    def is_generated(self, path: str) -> bool:
        is_built = is_within(path, self.project.build) and not any(is_within(path, top) for top in self._fetched)
        return is_built or path in self.project.written or path in self._made_by_commands

    def _compiles(self, target: CMakeTarget) -> Iterator[WantedCompile]:
        for step in target.compiles:
            name, source = step.rule.partition("_COMPILER__")[0], step.inputs[0]
            language, settings = _LANGUAGES.get(name, name), tuple[Setting, ...]()
            if name in _LANGUAGES:
                words, compiler = shell_words(step.command), self.project.compilers.get(name, {}).get("path")
                words = words[words.index(compiler) + 1 if compiler in words else 1 :]  # A launcher may come first.
                settings = self.reader.read(
                    without_files(words, self.project.build, source), language, self.project.build
                )
            yield WantedCompile(target.name, source, language, self._with_generated(settings), step.outputs[0])

    def _link(self, target: CMakeTarget, step: Step) -> LinkMeaning:
        if target.type == "STATIC_LIBRARY":
            return LinkMeaning([path for path in step.inputs if path.endswith(".o")])
        words = next((words for words in simple_commands(step.command) if "-o" in words), [])
        start = next((index for index, word in enumerate(words) if word.startswith("-") or word.endswith(".o")), 0)
        link = read_link(words[start:], self.project.build, self.toolchain)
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
    def _included_names(self) -> set[str]:
        tops = (self.project.source, self.project.build)
        files = [f"{top}/{name}" for top in tops for name in headers_below(top)]
        files += (step.inputs[0] for target in self.targets.values() for step in target.compiles)
        texts = (read(path) for path in set(files) if os.path.isfile(path))
        return {os.path.normpath(os.fsdecode(name)) for text in texts for name in _INCLUDE.findall(text)}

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
