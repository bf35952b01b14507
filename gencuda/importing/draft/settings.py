"""Puts each compile setting as high as it holds: at the top, under `public`, on a target, or on a group of sources."""

import contextlib
import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gencuda.importing.cmake.project import CMakeTarget, entries_of
from gencuda.importing.compiles import FLAGS, ROOTS, Setting, compete
from gencuda.importing.draft.dependencies import Dependencies
from gencuda.importing.draft.generated import Generated
from gencuda.importing.draft.libraries import Libraries
from gencuda.importing.draft.manifest import Draft, Keys, NotCarriedError, add, add_once
from gencuda.importing.draft.spelling import Placed, write_setting
from gencuda.importing.wanted import WantedCompile
from gencuda.manifest.blocks import LANGUAGES
from gencuda.manifest.kinds import KIND_BY_CMAKE_TYPE
from gencuda.manifest.languages import LANGUAGE_BY_EXTENSION

_DEFAULTS = {
    Setting("std", ("c++17",)),
    Setting("visibility", ("default",)),
    Setting("toolkit"),
}
_FLAGS_OF_PROFILE = {"release": ("-O3", "-g0"), "debug": ("-O0", "-g")}
_NDEBUG, _NO_NDEBUG = Setting("defines", ("NDEBUG",)), Setting("undefines", ("NDEBUG",))
_WORTH_A_BUNDLE = 100
"""Characters that would otherwise be repeated."""
_REACHES = {
    **dict.fromkeys(("cuda", "ptxas", "rdc", "lto", "arches"), ("cuda",)),
    **dict.fromkeys(("host", "visibility"), ("cuda", "cxx", "c")),
    "std": ("cuda", "cxx"),
    "c_std": ("c",),
}
"""The languages that a kind of setting applies to, where that is not all."""


def _shared(compiles: Sequence[WantedCompile]) -> Iterator[Placed]:
    """Yields each setting that all these compiles have, or that all those of some languages have."""
    sets = {
        language: [set(item.settings) for item in compiles if item.language == language]
        for language in {item.language for item in compiles}
    }
    common = {language: set.intersection(*settings) for language, settings in sorted(sets.items())}
    for setting in dict.fromkeys(setting for item in compiles for setting in item.settings):
        reached = [language for language in common if language in _REACHES.get(setting.kind, common)]
        holding = tuple(language for language in common if setting in common[language])
        if holding:
            yield Placed(setting, holding, is_general=list(holding) == reached)


def _without(compiles: Iterable[WantedCompile], placed: Iterable[Placed]) -> list[WantedCompile]:
    taken = {(item.setting, language) for item in placed for language in item.languages}
    return [
        item._replace(settings=tuple(own for own in item.settings if (own, item.language) not in taken))
        for item in compiles
    ]


class Settings:
    def __init__(self, draft: Draft, dependencies: Dependencies, libraries: Libraries, generated: Generated) -> None:
        self._draft, self._dependencies, self._generated = draft, dependencies, generated
        self._wanted = draft.wanted.compiles
        self._left: dict[str, list[WantedCompile]] = {}
        """By target, its compiles with the settings that have no place yet."""
        defaults = _DEFAULTS | {Setting("host", (flag,)) for flag in _FLAGS_OF_PROFILE[draft.profile]}
        for name, compiles in self._wanted.items():
            given = [
                Placed(setting, (language,))
                for language in {item.language for item in compiles}
                for setting in defaults | libraries.brought_by_packages(name, language)
            ]
            given += (Placed(own, LANGUAGES) for item in compiles for own in item.settings if own.kind == "type")
            self._left[name] = _without(compiles, given)

    def place(self) -> None:
        # A compile that undefines NDEBUG has it from further up.
        compiles = [
            item._replace(settings=(*item.settings, _NDEBUG)) if _NO_NDEBUG in item.settings else item
            for item in itertools.chain(*self._left.values())
        ]
        everywhere = list(_shared(compiles))
        self._place_arches()
        for name, target in self._draft.wanted.targets.items():
            self._place_public(name, target)
        self._place_at_the_top(everywhere)
        self._place_in_bundles()
        for name, compiles in self._left.items():
            try:
                self._place_on_target(name, compiles)
            except NotCarriedError as reason:
                self._draft.broken.setdefault(name, str(reason))

    def _write(self, keys: Keys, placed: Placed) -> None:
        with contextlib.suppress(NotCarriedError):  # The check names it.
            write_setting(self._draft, keys, placed)

    def _take_out(self, names: Iterable[str], placed: list[Placed]) -> None:
        for name in names if placed else ():
            self._left[name] = _without(self._left[name], placed)

    def _place_arches(self) -> None:
        """The commonest are the project's, so that `--arches` changes them."""
        settings = (setting for compiles in self._left.values() for item in compiles for setting in item.settings)
        for setting, _ in Counter(setting for setting in settings if setting.kind == "arches").most_common(1):
            self._write(self._draft.top, placed := Placed(setting, ("cuda",)))
            self._take_out(self._left, [placed])

    def _place_public(self, name: str, target: CMakeTarget) -> None:
        if target.type in ("EXECUTABLE", "MODULE_LIBRARY"):
            return
        users, keys = self._dependencies.seen_by[name], self._draft.targets[name]
        hints = _Hints(target)
        compiles = [item for user in users for item in self._wanted[user]]
        candidates = _shared(compiles) if compiles else hints.without_a_user()
        public = [placed for placed in candidates if placed.needs_no_condition and hints.name(placed.setting)]
        carried = []
        for placed in public:
            if placed.setting.kind != "generated_header":
                self._write(keys.setdefault("public", {}), placed)
                carried.append(placed)
                continue
            with contextlib.suppress(NotCarriedError):
                add_once(keys, "public.deps", self._generated.target_for(*placed.setting.words[::-1]))
                carried.append(placed)
        self._take_out(users, carried)
        if standard := max(
            (year for year in ("20", "23", "26") if f"_std_{year}" in target.properties["INTERFACE_COMPILE_FEATURES"]),
            default="",
        ):
            keys.setdefault("public", {})["std"] = standard

    def _place_at_the_top(self, everywhere: list[Placed]) -> None:
        """Places there what several targets need, and NDEBUG."""
        needed_by: dict[tuple[Setting, str], set[str]] = defaultdict(set)
        for item in (item for compiles in self._left.values() for item in compiles):
            for setting in item.settings:
                needed_by[setting, item.language].add(item.target)
        shared = [
            placed
            for placed in everywhere
            if placed.setting.kind != "generated_header"
            and len({name for language in placed.languages for name in needed_by[placed.setting, language]})
            > (placed.setting != _NDEBUG)
        ]
        for placed in shared:
            self._write(self._draft.top, placed)
        self._take_out(self._left, shared)

    def _place_in_bundles(self) -> None:
        """Macros and flags that the same few targets have go into a target of their own, which those depend on."""
        users: dict[Placed, list[str]] = defaultdict(list)
        for name, compiles in self._left.items():
            present = {item.language for item in compiles}
            for setting, languages, is_general in _shared(compiles):
                forms = [Placed(setting, LANGUAGES)] if is_general and setting.kind in ("defines", *FLAGS) else []
                if setting.kind == "host":
                    forms += (Placed(setting, (own,), False) for own in ("c", "cxx") if present & {own} == {*languages})
                for form in forms:
                    users[form].append(name)
        best = {form.setting: form for form in sorted(users, key=lambda form: (len(users[form]), form.is_general))}
        bundles: dict[tuple[str, ...], list[Placed]] = defaultdict(list)
        for form in (form for form in users if best[form.setting] == form):
            bundles[tuple(users[form])].append(form)
        left: dict[str, list[Placed]] = defaultdict(list)
        for names, forms in bundles.items():
            for name in () if self._bundle(names, forms) else names:
                left[name] += forms
        # Of what remains, a family of targets may have the very same.
        families: dict[tuple[Placed, ...], list[str]] = defaultdict(list)
        for name, forms in left.items():
            families[tuple(forms)].append(name)
        for same, family in families.items():
            self._bundle(family, list(same))

    def _bundle(self, names: Sequence[str], forms: list[Placed]) -> bool:
        """Moves settings that these targets share into a target of their own, if that is shorter, and says whether."""
        if len(forms) < 3 or (len(names) - 1) * sum(len(str(form.setting)) for form in forms) <= _WORTH_A_BUNDLE:
            return False
        keys: Keys = {"type": KIND_BY_CMAKE_TYPE["INTERFACE_LIBRARY"].name, "public": {}}
        for form in forms:
            self._write(keys["public"], form)
        bundle = self._draft.new_target(f"like_{names[0]}", keys)
        for name in names:
            add(self._draft.targets[name], "deps", [bundle])
        self._take_out(names, forms)
        return True

    def _place_on_target(self, name: str, compiles: list[WantedCompile]) -> None:
        keys = self._draft.targets[name]
        compiles = [_with_competing_roots(item, full) for item, full in zip(compiles, self._wanted[name], strict=True)]
        headers = dict.fromkeys(
            setting for item in compiles for setting in item.settings if setting.kind == "generated_header"
        )
        for included_as, path in (setting.words for setting in headers):
            add_once(keys, "deps", self._generated.target_for(path, included_as))
        compiles = _without(
            compiles, (Placed(setting, tuple({item.language for item in compiles})) for setting in headers)
        )
        shared = list(_shared(compiles))
        for placed in shared:
            self._write(keys, placed)
        self._list_sources(name, _without(compiles, shared))

    def _list_sources(self, name: str, compiles: list[WantedCompile]) -> None:
        """Keeps the order of CMake's link, since that of static initialisers follows it."""
        draft, own = self._draft, {item.object: item for item in compiles}
        owner_of, link = draft.project.owner_of, draft.wanted.links.get(name)

        def kind(path: str) -> tuple[str, str, tuple[Setting, ...]]:
            if not (item := own.get(path)):
                return "other", owner_of[path].name, ()
            is_usual = LANGUAGE_BY_EXTENSION.get(os.path.splitext(item.source)[1]) == item.language
            return (
                "made" if draft.wanted.is_generated(item.source) else "plain",
                "" if is_usual else item.language,
                item.settings,
            )

        objects = [
            path
            for path in dict.fromkeys((*(link.objects if link else ()), *own))
            if path in own or (path in owner_of and owner_of[path].name != name)
        ]
        entries: list[Keys | str] = []
        for (origin, language, settings), run in itertools.groupby(objects, kind):
            paths = [own[path].source for path in run if path in own]
            if origin != "plain":
                entries += (
                    f"$(target.{other})" for other in (self._generated.targets_for(paths) if paths else [language])
                )
            elif language or settings:
                group: Keys = {"files": draft.files(paths)} | ({"language": language} if language else {})
                entries.append(group)
                for setting in settings:
                    self._write(group, Placed(setting, ()))
            else:
                entries += draft.files(paths)
        add(
            draft.targets[name],
            "sources",
            (entry for at, entry in enumerate(entries) if entries[at - 1 : at] != [entry]),
        )


def _with_competing_roots(left: WantedCompile, full: WantedCompile) -> WantedCompile:
    """A target's own roots are searched first, so it lists again those whose order matters."""
    roots = [setting for setting in full.settings if setting.kind == ROOTS[0]]
    again = {root for root in roots if any(compete(root.words[0], other.words[0]) for other in roots)}
    return left._replace(settings=tuple(own for own in full.settings if own in again or own in left.settings))


class _Hints:
    """What a target's properties say is public."""

    def __init__(self, target: CMakeTarget) -> None:
        self._roots, self._defines, options = (
            entries_of(target.properties[f"INTERFACE_{name}"])
            for name in ("INCLUDE_DIRECTORIES", "COMPILE_DEFINITIONS", "COMPILE_OPTIONS")
        )
        self._folders = set(map(os.path.normpath, self._roots))
        self._words = {
            word for option in options for word in (option, *option.replace("SHELL:", "").replace(",", " ").split())
        }
        self._words |= {word.removeprefix("-Xcompiler=") for word in self._words}

    def name(self, setting: Setting) -> bool:
        if setting.kind == "generated_header":
            return setting.words[1].removesuffix(f"/{setting.words[0]}") in self._folders
        if setting.kind == "defines":
            return setting.words[0] in self._defines or f"-D{setting.words[0]}" in self._words
        if setting.kind in ROOTS:
            return setting.words[0] in self._folders
        return setting.kind in FLAGS and setting.words[0] in self._words

    def without_a_user(self) -> Iterator[Placed]:
        """For a library of headers that no compile of the project uses."""
        yield from (
            Placed(Setting(ROOTS[0], (os.path.normpath(root),)), ()) for root, is_sure in self._roots.items() if is_sure
        )
        yield from (Placed(Setting("defines", (define,)), ()) for define, is_sure in self._defines.items() if is_sure)
