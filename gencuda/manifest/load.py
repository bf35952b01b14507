"""Loads one manifest file."""

from gencuda.errors import Document, ManifestError, note
from gencuda.manifest import tree
from gencuda.manifest.blocks import Block
from gencuda.manifest.keys import TARGET_ONLY, TOP_LEVEL


def load_manifest(document: Document) -> Block:
    root = tree.parse(document)
    if tree.is_empty(root):
        raise ManifestError("the manifest is empty", root.position, "start with a line such as: sources: [src/*.cu]")
    manifest: Block = TOP_LEVEL.read(root, "a manifest")
    targets, target_key = manifest.find({"targets"}), manifest.find(TARGET_ONLY)
    if targets and target_key:
        raise ManifestError(
            f"'{target_key[0]}' cannot stand beside 'targets'",
            target_key[1],
            "move it into one of the targets",
            [note("the targets are here", targets[1])],
        )
    return manifest


def is_single_target(manifest: Block) -> bool:
    return manifest.find(TARGET_ONLY) is not None
