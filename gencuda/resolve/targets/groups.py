"""Finds a target's files, in groups that share their settings."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gencuda.errors import ManifestError, Position, Text
from gencuda.manifest import values
from gencuda.manifest.blocks import LANGUAGES, Block, Texts
from gencuda.manifest.languages import LANGUAGE_BY_EXTENSION, is_header
from gencuda.resolve.evaluate.arches import ArchRequest
from gencuda.resolve.evaluate.conditions import active_blocks, variants
from gencuda.resolve.evaluate.exclusions import Exclusions
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.settings.layers import evaluate
from gencuda.resolve.settings.merge import Layer, last

MAX_SOURCES = 1_000_000
_MAX_SPELLING_CHECKS = 5
"""Each looks at every source."""


class Group(NamedTuple):
    """Files that share their settings. A target's plain entries are a group without layers."""

    scope: Scope
    files: dict[str, Text]
    """By path, the entry that named it."""
    arches: ArchRequest
    layers: Sequence[Layer] = ()
    language: str | None = None
    subfolder: str = ""
    is_left_out: bool = False
    """It supports none of the requested arches."""
    takes_device_code: bool = False
    """Whether .ptx and .cubin files count as CUDA sources."""

    def language_of(self, path: str) -> str | None:
        extension = path[path.rfind(".") :]
        if language := LANGUAGE_BY_EXTENSION.get(extension):
            return self.language or language
        if is_header(extension):
            return None
        if self.takes_device_code and extension in (".ptx", ".cubin"):
            return "cuda"
        return self.language or LANGUAGE_BY_EXTENSION.get(extension.lower())


def check_source_count(count: int, position: Position | None) -> None:
    if count > MAX_SOURCES:
        raise ManifestError("this makes more than a million sources", position)


def target_among_sources(entry: Text | Block) -> Text | None:
    """Returns the label in an entry `$(target.LABEL)`, which says where that target's objects stand in the link."""
    found = isinstance(entry, Text) and re.fullmatch(r"\$\(target\.([^()]+)\)", entry.value)
    return Text(found[1], entry.position) if found else None


def written_order(blocks: Sequence[Block]) -> dict[Position | None, int]:
    """Numbers the entries of `sources` by their positions. A group's own entries stand where the group does."""
    entries = (
        text
        for block in blocks
        for entry in block.sources
        for text in ([entry] if isinstance(entry, Text) else (text for part in entry.branches() for text in part.files))
    )
    return {position: number for number, position in enumerate(dict.fromkeys(text.position for text in entries))}


def find_groups(scope: Scope, blocks: Sequence[Block], arches: ArchRequest, stubs: Collection[str]) -> list[Group]:
    plain: dict[str, Text] = {}
    groups: list[Group] = []
    idle: list[Text] = []
    count = 0
    for block in blocks:
        patterns = scope.texts(block.exclude)
        exclusions = scope.globs.exclusions(scope.folder, [text.value for text in patterns])
        excluded = exclusions if patterns else None
        for entry in block.sources:
            if isinstance(entry, Block):
                groups += (added := list(_groups(scope, entry, arches, excluded, stubs)))
                count += sum(len(group.files) for group in added)
                check_source_count(count, entry.position)
        entries = tuple(entry for entry in block.sources if isinstance(entry, Text) and not target_among_sources(entry))
        for path, entry in find_files(scope, entries, excluded, stubs):
            plain.setdefault(path, entry)
        # One with a variable may be meant for another configuration.
        used, written = exclusions.used(), set(block.exclude)
        idle += (text for number, text in enumerate(patterns) if number not in used and text in written)
    if idle:
        _warn_of_idle_exclusions(scope, idle, [*plain, *(path for group in groups for path in group.files)])
    for group in groups:
        for path in group.files:
            plain.pop(path, None)
    return [Group(scope, plain, arches), *(group for group in groups if not group.is_left_out)]


def _warn_of_idle_exclusions(scope: Scope, idle: Sequence[Text], sources: Sequence[str]) -> None:
    """A pattern may wait for files to come. It is a slip if it narrowly misses a source that is built."""

    def matching(patterns: list[str]) -> set[int]:
        exclusions = scope.globs.exclusions(scope.folder, patterns)
        for path in sources:
            exclusions.matches(path)
        return exclusions.used()

    in_other_blocks = matching([text.value for text in idle])
    deeper = matching([f"**/{text.value}" for text in idle])
    by_name = {os.path.basename(path).lower(): path for path in sources}
    for number, text in enumerate(idle):
        path = scope.globs.path(scope.folder, text.value)
        if number in in_other_blocks:
            hint = "it applies only to the `sources` beside it; repeat it in the block that names those files"
        elif os.path.exists(path):
            continue
        elif number in deeper and not text.value.startswith(("/", "..")):
            hint = f'patterns start at this manifest\'s folder; write "**/{text.value.removeprefix("./")}"'
        elif namesake := by_name.get(os.path.basename(path).lower()) or (
            number < _MAX_SPELLING_CHECKS and _misspelled(path, sources)
        ):
            hint = f"did you mean '{os.path.relpath(namesake, scope.folder)}'?"
        else:
            continue
        scope.warn(f"'{text.value}' excludes nothing", text.position, hint)


def _misspelled(path: str, sources: Sequence[str]) -> str | None:
    """A source, or a folder of sources, that lies beside the path and has nearly its name."""
    import difflib

    folder, name = os.path.split(path)
    beside = {source[len(folder) + 1 :].partition("/")[0] for source in sources if source.startswith(f"{folder}/")}
    close = [] if "*" in name else difflib.get_close_matches(name, sorted(beside), n=1, cutoff=0.82)
    return f"{folder}/{close[0]}" if close else None


def find_files(
    scope: Scope, entries: Texts, excluded: Exclusions | None = None, stubs: Collection[str] = ()
) -> Iterator[tuple[str, Text]]:
    """A glob that also matches the `stubs` does not bring them into a real build."""
    count = 0
    for entry in scope.texts(entries):
        paths = scope.globs.files(scope.folder, entry, "source")
        unwanted = stubs if stubs and scope.globs.is_pattern(scope.folder, entry.value) else ()
        paths = [path for path in paths if path not in unwanted and not (excluded and excluded.matches(path))]
        count += len(paths)
        # Judged on a matrix's first combination, rather than after making them all.
        check_source_count(count * scope.copies, entry.position)
        for path in paths:
            yield path, entry


def _groups(
    outer: Scope, block: Block, arches: ArchRequest, excluded: Exclusions | None, stubs: Collection[str]
) -> Iterator[Group]:
    if not block.find({"files"}):
        raise ManifestError("a source group needs 'files'", block.position)
    for scope in variants(outer, block):
        requested = arches.narrowed(scope, block)
        shown = f"the group of {block.files[0].value}" if block.files else "this group"
        own_arches = requested.limited(scope, block, shown)
        scope = (own_arches or requested).applied_to(scope)
        active = active_blocks(scope, block)
        language = last(part.block.language for part in active)
        files = dict(find_files(scope, tuple(entry for part in active for entry in part.block.files), excluded, stubs))
        if not own_arches:  # Its files still leave the target's plain sources.
            yield Group(scope, files, requested, is_left_out=True)
            continue
        yield Group(
            scope,
            files,
            own_arches,
            [layer for part in active for layer in evaluate(scope, *part)],
            values.choice(scope.text(language), LANGUAGES, "language") if language else None,
            "".join(
                f"{key}={value.replace('/', '%')}/" for key, value in scope.matrix.items() if key not in outer.matrix
            ),
        )


def first_cuda_source(groups: Sequence[Group]) -> Text | None:
    return next(
        (entry for group in groups for path, entry in group.files.items() if group.language_of(path) == "cuda"), None
    )
