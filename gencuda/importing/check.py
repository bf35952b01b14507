"""Compares each compile and link that a manifest gives with CMake's, for one configuration."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from gencuda.disk.layout import Layout, is_within
from gencuda.graph.build import build_graph
from gencuda.graph.edges import Edge
from gencuda.importing.cmake.project import CMakeTarget
from gencuda.importing.compiles import ROOTS, Setting, compete, roots_in_order, without_files
from gencuda.importing.draft.libraries import is_needless
from gencuda.importing.draft.manifest import some_of
from gencuda.importing.effects import Effects, Witness
from gencuda.importing.links import WITH_THE_RUNTIME, LinkMeaning, identity, library_name, read_link
from gencuda.importing.wanted import Wanted, WantedCompile
from gencuda.resolve.resolved import Project, Source, Target
from gencuda.toolchain.commands import INPUTS, RESPONSE_FILE

_OF_A_DEVICE_LINK = ("/cmake_device_link.o", "_intermediate_link.o", "/device-link.o")
_ABOUT_AN_ARCH = ("arch ", "code for ")


class Comparison(NamedTuple):
    target: str
    subject: str
    """A source, or the link."""
    differences: list[str]
    """Empty if the two agree."""


def differences_between(theirs: Iterable[object], ours: Iterable[object]) -> Iterator[str]:
    theirs, ours = dict.fromkeys(theirs), dict.fromkeys(ours)
    for who, own, other in (("CMake", theirs, ours), ("gencuda", ours, theirs)):
        if extra := [str(item) for item in own if item not in other]:
            yield f"only {who} has {some_of(extra)}"


def _other_order(theirs: list[str], ours: list[str], doing: str) -> Iterator[str]:
    """Names the first two items that stand the other way round."""
    common = set(theirs) & set(ours)
    pairs = zip(*(dict.fromkeys(filter(common.__contains__, items)) for items in (theirs, ours)), strict=True)
    if first := next((pair for pair in pairs if pair[0] != pair[1]), None):
        yield f"only CMake {doing} {first[0]} before {first[1]}"


class Check:
    def __init__(self, wanted: Wanted, project: Project, layout: Layout) -> None:
        self._wanted, self._layout, self._witness = wanted, layout, Witness(wanted.toolchain, wanted.reader)
        self._targets = {target.name: target for target in project.targets}
        graph = build_graph(project, layout)
        self._edges = {self._path(edge.outputs[0]): edge for section in graph.sections for edge in section.edges}
        self._built_by = {path: target for target in project.targets if target.link for path in target.artifacts}
        self._texts = {path: text.splitlines() for target in project.targets for path, text in target.written}
        self._generated = {path for target in project.targets if not target.sources for path in target.artifacts}
        self._compiled = {
            item.object: (target.name, item.path) for target in project.targets for item in target.sources
        }
        self._ours = {name: self._pair(name) for name in wanted.compiles if name in self._targets}
        """For each target, our sources by each of CMake's."""
        self._their_objects = {
            item.object: (name, ours[0].path if (ours := self._ours.get(name, {}).get(item.source)) else item.source)
            for name, items in wanted.compiles.items()
            for item in items
        }

    def _path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._layout.work, name))

    def _has_other_text(self, ours: str, theirs: str) -> bool:
        project = self._wanted.project
        is_written = ours in self._texts and (theirs in project.written or os.path.isfile(theirs))
        return is_written and self._texts[ours] != os.fsdecode(project.contents(theirs)).splitlines()

    def _pair(self, name: str) -> dict[str, list[Source]]:
        """A generated source has another path in each build, so it is known by its text, or else by its name."""
        ours: dict[str, list[Source]] = {}
        for source in self._targets[name].sources:
            ours.setdefault(source.path, []).append(source)
        pairs = {}
        for path in (item.source for item in self._wanted.compiles[name]):
            made = [other for other in ours if other in self._generated] if path not in ours else []
            same = (other for other in made if other in self._texts and not self._has_other_text(other, path))
            named = (other for other in made if os.path.basename(other) == os.path.basename(path))
            pairs[path] = ours.pop(
                next(same, None) or next(named, path) if self._wanted.is_generated(path) else path, []
            )
        return pairs | ours

    def compiles(self) -> Iterator[Comparison]:
        for name, sources in self._ours.items():
            theirs = {item.source: item for item in self._wanted.compiles[name]}
            for path, ours in sources.items():
                found = self._compile(theirs[path], ours) if path in theirs else ["only gencuda compiles it"]
                yield Comparison(name, path, list(found))

    def _compile(self, wanted: WantedCompile, sources: list[Source]) -> Iterator[str]:
        if not sources or sources[0].settings.language != wanted.language:
            yield f"only CMake compiles it as {wanted.language}"
            return
        if wanted.wrapper:
            yield f"only CMake runs the compiler through `{wanted.wrapper}`"
            return
        if self._has_other_text(sources[0].path, wanted.source):
            yield "CMake writes another text for it"
        theirs = self._witness.of_compile(wanted.command, wanted.language, self._wanted.project.build)
        # A target of device files has a compile for each arch.
        each = [self._effects(self._edges[source.object], source) for source in sources]
        ours = each[0]._replace(facts=tuple(fact for effects in each for fact in effects.facts))
        if theirs.complaint or ours.complaint:
            yield f"{'CMake' if theirs.complaint else 'gencuda'}'s command fails: {theirs.complaint or ours.complaint}"
            return
        folders = roots_in_order(ours.settings)
        yield from self._generated_headers(wanted, folders)
        if found := list(differences_between(*(self._comparable(effects, wanted) for effects in (theirs, ours)))):
            yield from found
        elif _switches(theirs) != _switches(ours):
            states = zip((theirs, ours), (self._wanted.project.build, self._layout.work), strict=True)
            yield from differences_between(*(self._witness.final_state(*pair) for pair in states))
        yield from _other_order(_forced(theirs), _forced(ours), "includes")
        their_order, our_order = (list(map(os.path.realpath, roots_in_order(item.settings))) for item in (theirs, ours))
        for first, second in itertools.combinations((root for root in their_order if root in our_order), 2):
            if our_order.index(first) > our_order.index(second) and compete(first, second):
                yield f"only CMake searches {first} before {second}, and they have a header of one name"
        is_full = os.path.isabs(self._edges[sources[0].object].inputs[0]) or sources[0].path in self._generated
        if self._wanted.uses_file_macro and not is_full:
            yield "__FILE__ is an absolute path only under CMake (see `full_paths`)"

    def _generated_headers(self, wanted: WantedCompile, folders: list[str]) -> Iterator[str]:
        for name, path in (setting.words for setting in wanted.settings if setting.kind == "generated_header"):
            candidates = [f"{folder}/{name}" for folder in folders]
            if not (generated := next(filter(self._generated.__contains__, candidates), "")):
                yield f"only CMake has the generated {name}"
            elif hiding := next(filter(os.path.isfile, candidates[: candidates.index(generated)]), ""):
                yield f"CMake finds the generated {name} first, and gencuda finds {hiding}"
            elif self._has_other_text(generated, path):
                yield f"CMake writes another text for {name}"

    def _effects(self, edge: Edge, source: Source) -> Effects:
        command = without_files(edge.argv(), self._layout.work, source.path)
        if source.settings.language in ("asm", "nasm") and "--MD" in command:
            command = command[: command.index("-Xassembler")]  # From there on, gencuda asks what the assembler reads.
        return self._witness.of_compile(command, source.settings.language, self._layout.work)

    def _comparable(self, effects: Effects, wanted: WantedCompile) -> Iterator[Setting | str]:
        for setting in effects.settings:
            kind, words = setting
            if kind in ROOTS:
                if not self._layout.is_built(words[0]) and not self._wanted.is_generated(words[0]):
                    yield Setting(ROOTS[0], (os.path.realpath(words[0]),))
            elif kind == "toolkit":
                yield from [setting] if setting in wanted.settings else ()
            elif setting != Setting("visibility", ("default",)) and not (
                wanted.language == "cuda" and "-flto" in str(setting)
            ):
                yield setting
        is_native = Setting("arches", ("native",)) in wanted.settings
        yield from (fact for fact in effects.facts if not (is_native and fact.startswith(_ABOUT_AN_ARCH)))

    def links(self) -> Iterator[Comparison]:
        for name, link in self._wanted.links.items():
            if target := self._targets.get(name):
                found = (
                    self._link(link, target) if target.link else [f"it is of type {target.kind.name} in the manifest"]
                )
                yield Comparison(name, "the link", list(found))

    def _link(self, theirs: LinkMeaning, target: Target) -> Iterator[str]:
        assert target.link
        owner_of = self._wanted.project.owner_of
        edge = self._edges[target.versioned_file or target.artifacts[0]]
        ours = LinkMeaning(list(map(self._path, edge.inputs)))
        if target.kind.is_linked != bool(theirs.command):
            yield f"it is of type {target.kind.name} in the manifest"
        elif target.kind.is_linked:
            command = tuple(INPUTS if word == RESPONSE_FILE else word for word in edge.rule.command)
            words = edge._replace(rule=edge.rule._replace(command=command)).argv()
            ours = read_link(words[1:], self._layout.work, self._wanted.toolchain)
            added = self._witness.of_link(theirs.command, self._wanted.project.build), self._witness.of_link(words, "/")
            yield from differences_between(*added)
            yield from differences_between(
                *([f"the soname {link.soname}"] * target.kind.is_shared_library for link in (theirs, ours))
            )
        their_built = [owner_of[path].name for path in theirs.libraries if path in owner_of]
        our_built = [self._built_by[path].name for path in ours.libraries if path in self._built_by]
        yield from differences_between(their_built, our_built)
        for are_archives in (True, False) if not target.link.has_cycle else (False,):
            sides = ((theirs, owner_of), (ours, self._built_by))
            their_order, our_order = (self._in_order(link, owners, are_archives) for link, owners in sides)
            yield from _other_order(their_order, our_order, "links")
        whole = {owner_of[path].name for path in theirs.whole if path in owner_of}
        yield from differences_between(
            sorted(whole), (name for name in our_built if self._targets[name].is_whole_archive)
        )
        their_objects = list(self._sources(theirs.objects, self._their_objects, their_built))
        our_objects = list(self._sources(ours.objects, self._compiled, our_built))
        yield from differences_between(their_objects, our_objects)
        yield from _other_order(their_objects, our_objects, "links")
        yield from self._libraries(theirs, ours)
        yield from differences_between(*([" ".join(flag) for flag in link.flags] for link in (theirs, ours)))
        yield from differences_between(
            (f"the run path {path}" for path in theirs.run_paths if path not in ours.run_paths), ()
        )
        yield from differences_between(
            *([f"the {link.cudart} runtime"] * (link.cudart != "none") for link in (theirs, ours))
        )
        yield from self._device_link(target, their_built)

    def _in_order(
        self, link: LinkMeaning, owner_of: Mapping[str, CMakeTarget | Target], are_archives: bool
    ) -> list[str]:
        """Lists a link's libraries of one kind, since the first with a symbol wins. The toolkit's are left out."""
        toolkit = self._wanted.toolchain.toolkit
        return [
            owner_of[path].name if path in owner_of else identity(path)
            for path in link.libraries
            if path.endswith(".a") == are_archives
            and not (toolkit and is_within(os.path.realpath(os.path.dirname(path)), toolkit.root))
            if library_name(path) not in (*WITH_THE_RUNTIME, "gomp", "cuda", "nvidia-ml")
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
        yield from differences_between(
            their_files, (name for name in our_files if name in their_files or name not in WITH_THE_RUNTIME)
        )
        foreign = (path for path in theirs.whole if path not in self._wanted.project.owner_of)
        yield from (f"only CMake links all of {path}" for path in foreign if path not in ours.whole)

    def _device_link(self, target: Target, libraries: list[str]) -> Iterator[str]:
        """CMake may have run the device link for one of the archives, rather than for the target."""
        assert target.link
        theirs = next(filter(None, map(self._wanted.device_links.get, (target.name, *libraries))), None)
        if (ours := target.link.device_link) and not theirs:
            yield "only gencuda has a device link"
        elif ours and theirs:
            commands = (
                (theirs, self._wanted.project.build),
                ([theirs[0], *self._edges[ours.output].argv()[1:]], self._layout.work),
            )
            sides = [self._witness.of_device_link(*pair) for pair in commands]
            if complaint := sides[0].complaint or sides[1].complaint:
                yield f"a device link fails: {complaint}"
                return
            ignored = _ABOUT_AN_ARCH if any("=native" in word for word in theirs) else ()
            facts = ([fact for fact in side.facts if not fact.startswith(ignored)] for side in sides)
            yield from (f"in the device link, {found}" for found in differences_between(*facts))


def _switches(effects: Effects) -> list[str]:
    return [item.words[0] for item in effects.settings if item.kind == "host" and re.match("-[fm]", item.words[0])]


def _forced(effects: Effects) -> list[str]:
    return [item.words[1] for item in effects.settings if item.words[:1] in (("-include",), ("-imacros",))]
