"""Resolves what a target embeds: files, and those that other targets build."""

import os
from collections.abc import Iterator, Mapping

from gencuda.device.embedding import Embedding, identifier
from gencuda.errors import ManifestError, Text, note
from gencuda.resolve.resolved import Target
from gencuda.resolve.targets.outlines import Outline


def resolve_embeddings(outline: Outline, targets: Mapping[str, Target]) -> tuple[Embedding, ...]:
    found: dict[str, tuple[Embedding, Text]] = {}
    symbols: dict[str, tuple[str, Text]] = {}
    for name, files, entry in _entries(outline, targets):
        stem = f"{outline.generated_folder}/{name}"
        first, written = found.setdefault(name, (Embedding(name, files, f"{stem}.h", f"{stem}.S"), entry))
        if first.files != files:
            raise _clash(f"{name}.h", entry, written)
        for path in files:
            other, written = symbols.setdefault(symbol := identifier(os.path.basename(path)), (path, entry))
            if other != path:
                raise _clash(f"the array {symbol}", entry, written)
    return tuple(embedding for embedding, _ in found.values())


def _entries(outline: Outline, targets: Mapping[str, Target]) -> Iterator[tuple[str, tuple[str, ...], Text]]:
    """Each header's name, its files, and the entry that asks for it."""
    scope = outline.scope
    labels = {need.label: targets[need.declaration.label] for need in outline.needs if need.how == "embed"}
    for entry in (entry for block in outline.blocks if not outline.is_stubbed for entry in scope.texts(block.embed)):
        if not (target := labels.get(entry)):
            files = scope.globs.files(scope.folder, entry, "embedded file")
            yield from ((identifier(os.path.basename(path)), (path,), entry) for path in files)
        elif target.artifacts:
            yield target.name, target.artifacts, entry
        else:
            raise ManifestError(f"'{entry.value}' builds no file to embed", entry.position)


def _clash(what: str, entry: Text, first: Text) -> ManifestError:
    other = note("the other is here", first.position)
    return ManifestError(f"two embedded files or targets would both give {what}", entry.position, notes=[other])
