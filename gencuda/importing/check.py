"""Compares each compile and link that the manifest gives with CMake's."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from gencuda.disk.layout import Layout, is_within
from gencuda.graph.build import build_graph
from gencuda.graph.edges import Edge
from gencuda.importing.cmake.ninja_file import simple_commands
from gencuda.importing.cmake.project import CMakeTarget
from gencuda.importing.compiles import ROOTS, Setting, compete, roots_in_order, without_files
from gencuda.importing.draft.libraries import is_needless
from gencuda.importing.draft.manifest import Draft
from gencuda.importing.links import WITH_THE_RUNTIME, LinkMeaning, identity, library_name, read_link
from gencuda.importing.wanted import WantedCompile
from gencuda.resolve.resolved import Project, Source, Target
from gencuda.toolchain.commands import INPUTS, RESPONSE_FILE

_WARNING = re.compile(r"-W(?![lap],).*|-w|-pedantic.*")
_MOST_NAMED = 6
_COMPARED_APART = ("arches", "generated_header", "toolkit")
_OF_A_DEVICE_LINK = ("/cmake_device_link.o", "_intermediate_link.o", "/device-link.o")


class Comparison(NamedTuple):
    target: str
    subject: str
    """A source, or the link."""
    differences: list[str]
    """Empty if the two agree."""


def _differences(theirs: Iterable[object], ours: Iterable[object]) -> Iterator[str]:
    theirs, ours = dict.fromkeys(theirs), dict.fromkeys(ours)
    for who, own, other in (("CMake", theirs, ours), ("gencuda", ours, theirs)):
        if extra := [str(item) for item in own if item not in other]:
            more = f" and {len(extra) - _MOST_NAMED} more" if extra[_MOST_NAMED:] else ""
            yield f"only {who} has {', '.join(extra[:_MOST_NAMED])}{more}"


class Check:
    def __init__(self, draft: Draft, project: Project, layout: Layout) -> None:
        self._draft, self._wanted, self._layout = draft, draft.wanted, layout
        self._targets = {target.name: target for target in project.targets}
        graph = build_graph(project, layout)
        self._edges = {self._path(edge.outputs[0]): edge for section in graph.sections for edge in section.edges}
        self._built_by = {path: target for target in project.targets if target.link for path in target.artifacts}
        self._compiled = {
            source.object: (target.name, source.path) for target in project.targets for source in target.sources
        }
        self._their_objects = {
            item.object: (item.target, self._our_path(item.source))
            for items in self._wanted.compiles.values()
            for item in items
        }

    def _path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._layout.work, name))

    def _our_path(self, path: str, included_as: str = "") -> str:
        target, output = self._draft.generated_as.get((path, included_as), ("", ""))
        return f"{self._layout.build}/gen/{target}/{output}" if target else path

    def compiles(self) -> Iterator[Comparison]:
        for name, compiles in self._wanted.compiles.items():
            target = self._targets.get(name)
            sources = target.sources if target else ()
            for item in compiles if target else ():
                ours = [source for source in sources if source.path == self._our_path(item.source)]
                yield Comparison(name, item.source, list(self._compile(item, ours)))
            for path in {source.path for source in sources} - {self._our_path(item.source) for item in compiles}:
                yield Comparison(name, path, ["only gencuda compiles it"])

    def _compile(self, wanted: WantedCompile, sources: list[Source]) -> Iterator[str]:
        if not sources or sources[0].settings.language != wanted.language:
            yield f"only CMake compiles it as {wanted.language}"
            return
        read = [self._settings(self._edges[source.object], source) for source in sources]
        # A target of device files has a compile for each arch.
        arches = dict.fromkeys(
            word for settings in read for item in settings if item.kind == "arches" for word in item.words
        )
        ours = [item._replace(words=tuple(arches)) if item.kind == "arches" else item for item in read[0]]
        folders = roots_in_order(ours)
        for name, path in (setting.words for setting in wanted.settings if setting.kind == "generated_header"):
            candidates, generated = [f"{folder}/{name}" for folder in folders], self._our_path(path, name)
            if generated not in candidates:
                yield f"only CMake has the generated {name}"
            elif hiding := next(filter(os.path.isfile, candidates[: candidates.index(generated)]), ""):
                yield f"CMake finds the generated {name} first, and gencuda finds {hiding}"
        if Setting("toolkit") in wanted.settings and Setting("toolkit") not in ours and wanted.language != "cuda":
            yield "only CMake has the toolkit's headers"
        yield from _differences(*(self._comparable(settings, wanted) for settings in (wanted.settings, ours)))
        their_order, our_order = (
            [os.path.realpath(root) for root in roots_in_order(item)] for item in (wanted.settings, ours)
        )
        for first, second in itertools.combinations((root for root in their_order if root in our_order), 2):
            if our_order.index(first) > our_order.index(second) and compete(first, second):
                yield f"only CMake searches {first} before {second}, and they have a header of one name"

    def _settings(self, edge: Edge, source: Source) -> tuple[Setting, ...]:
        arguments = without_files(edge.argv()[1:], self._layout.work, source.path)
        if source.settings.language in ("asm", "nasm"):  # Less how gencuda asks what the assembler reads.
            arguments = arguments[: arguments.index("-Xassembler")] if "--MD" in arguments else arguments
        return self._wanted.reader.read(arguments, source.settings.language, self._layout.work)

    def _comparable(self, settings: Collection[Setting], wanted: WantedCompile) -> Iterator[Setting]:
        forms = [item.words[0] for item in wanted.settings if item.kind == "type"]
        for setting in settings:
            kind, words = setting
            if kind in ROOTS:
                if not self._layout.is_built(words[0]):
                    yield Setting(ROOTS[0], (os.path.realpath(words[0]),))
            elif kind == "arches" and Setting(kind, ("native",)) not in wanted.settings:
                names = (word.removesuffix("-virtual") if forms and forms != ["fatbin"] else word for word in words)
                yield from (Setting("arch", (name,)) for name in names)
            elif kind == "host" and wanted.language == "cuda" and _WARNING.fullmatch(words[0]):
                continue  # gencuda adjusts these, since they fire on the code that nvcc generates.
            elif kind not in _COMPARED_APART and setting != Setting("visibility", ("default",)):
                yield setting

    def links(self) -> Iterator[Comparison]:
        for name, link in self._wanted.links.items():
            if target := self._targets.get(name):
                yield Comparison(name, "the link", list(self._link(link, target)))

    def _link(self, theirs: LinkMeaning, target: Target) -> Iterator[str]:
        assert target.link
        owner_of = self._wanted.project.owner_of
        edge = self._edges[target.versioned_file or target.artifacts[0]]
        ours = LinkMeaning(list(map(self._path, edge.inputs)))
        if target.kind.is_linked:
            command = tuple(INPUTS if word == RESPONSE_FILE else word for word in edge.rule.command)
            words = edge._replace(rule=edge.rule._replace(command=command)).argv()
            ours = read_link(words[1:], self._layout.work, self._wanted.toolchain)
        their_built = [owner_of[path].name for path in theirs.libraries if path in owner_of]
        our_built = [self._built_by[path].name for path in ours.libraries if path in self._built_by]
        yield from _differences(their_built, our_built)
        their_order, our_order = self._archives(theirs, owner_of), self._archives(ours, self._built_by)
        common = [name for name in their_order if name in our_order]
        if common != [name for name in our_order if name in common] and not target.link.has_cycle:
            yield f"only CMake links {', '.join(common)} in that order"
        whole = {owner_of[path].name for path in theirs.whole if path in owner_of}
        yield from _differences(sorted(whole), (name for name in our_built if self._targets[name].is_whole_archive))
        yield from _differences(
            self._sources(theirs.objects, self._their_objects, their_built),
            self._sources(ours.objects, self._compiled, our_built),
        )
        yield from self._libraries(theirs, ours)
        yield from _differences(*([" ".join(flag) for flag in link.flags] for link in (theirs, ours)))
        yield from _differences((f"the run path {path}" for path in theirs.run_paths if path not in ours.run_paths), ())
        yield from _differences(*([f"the {link.cudart} runtime"] * (link.cudart != "none") for link in (theirs, ours)))
        yield from self._device_link(target, [name for name in common if name in their_built])

    def _archives(self, link: LinkMeaning, owner_of: Mapping[str, CMakeTarget | Target]) -> list[str]:
        """Lists a link's archives in order, since the first with a symbol wins. The toolkit's are left out."""
        toolkit = self._wanted.toolchain.toolkit
        return [
            owner_of[path].name if path in owner_of else identity(path)
            for path in link.libraries
            if path.endswith(".a") and not (toolkit and is_within(identity(path), toolkit.root))
            if library_name(path) not in WITH_THE_RUNTIME
        ]

    @staticmethod
    def _sources(objects: list[str], known: dict[str, tuple[str, str]], libraries: list[str]) -> Iterator[str]:
        """Names the objects, except the device link's and those that gencuda takes out of an archive for it."""
        for path in (path for path in objects if not path.endswith(_OF_A_DEVICE_LINK)):
            target, source = known.get(path, ("", path))
            if target not in libraries:
                yield f"the object of {source}"

    def _libraries(self, theirs: LinkMeaning, ours: LinkMeaning) -> Iterator[str]:
        their_files, our_files = (
            [identity(path) for path in link.libraries if path not in built and not is_needless(path, link)]
            for link, built in ((theirs, self._wanted.project.owner_of), (ours, self._built_by))
        )
        # Those three add nothing to a program that does not call them.
        yield from _differences(
            their_files, (name for name in our_files if name in their_files or name not in WITH_THE_RUNTIME)
        )
        yield from (
            f"only CMake links all of {path}"
            for path in theirs.whole
            if path not in self._wanted.project.owner_of and path not in ours.whole
        )

    def _device_link(self, target: Target, archives: list[str]) -> Iterator[str]:
        """CMake may have run the device link for one of the archives, rather than for the target."""
        assert target.link
        steps = (self._wanted.targets[name].device_link for name in (target.name, *archives))
        ours, step = target.link.device_link, next(filter(None, steps), None)
        if ours and not step:
            yield "only gencuda has a device link"
        elif ours and step:
            read = self._wanted.toolchain.read_nvcc_command
            theirs = next((words for words in simple_commands(step.command) if "-dlink" in words), [])
            commands = [read(words[1:]) for words in (theirs, self._edges[ours.output].argv())]
            arches = [self._wanted.reader.arches_of(command).words for command in commands]
            if arches[0] != ("native",):
                yield from _differences(*([f"a device link for {arch}" for arch in own] for own in arches))
            for_nvlink = ([" ".join(words) for words in command.own if "nvlink" in words[0]] for command in commands)
            yield from _differences(*([flag for flag in own if "--ignore-host-info" not in flag] for own in for_nvlink))

    def written_files(self) -> Iterator[str]:
        """Names each file whose template gives another text than CMake's."""
        texts = {path: text for target in self._targets.values() for path, text in target.written}
        for path, name in self._draft.generated_as:
            text = texts.get(self._our_path(path, name))
            if text is not None and text.splitlines() != os.fsdecode(self._wanted.project.contents(path)).splitlines():
                yield f"the values for {path}: its template gives another text than CMake's"
