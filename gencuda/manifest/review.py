"""Walks a project's manifests, and warns of each likely slip, whether or not its block applies today."""

import os
import re
from collections.abc import Iterator, Mapping

from gencuda.errors import Notice, Position, Text
from gencuda.manifest import slips
from gencuda.manifest.blocks import Block
from gencuda.manifest.document import is_checkout
from gencuda.manifest.kinds import KINDS, Kind, Makes
from gencuda.manifest.load import is_single_target
from gencuda.manifest.slips import Place, slip

_PATH_KEYS = (
    *("include_roots", "system_include_roots", "lib_dirs", "subprojects"),
    *("files", "exclude", "stubs", "data", "inputs", "outputs", "install_headers"),
)
_WORD_KEYS = (
    *("name", "version", "output", "soversion", "library_version", "template", "module", "precompiled_header"),
    *("c", "cxx", "ar", "nasm", "nvcc", "cuda_compiler"),
)
_PROFILES = ("release", "debug", "profile", "quick")


def review(manifests: Mapping[str, Block]) -> list[Notice]:
    """Takes the manifests by folder, the root's first. Gives at most one warning for a position."""
    root = next(iter(manifests.values()))
    blocks = {folder: list(manifest.descendants()) for folder, manifest in manifests.items()}
    options = {name.value for manifest in manifests.values() for name in manifest.options}
    targets = {folder: list(_targets(folder, manifest)) for folder, manifest in manifests.items()}
    libraries = {
        name for found in targets.values() for name, target in found if (kind := _kind(target)) and kind.is_library
    }
    has_lib_dirs = any(block.lib_dirs for found in blocks.values() for block in found)
    warnings: dict[Position | None, Notice] = {}
    for folder, manifest in manifests.items():
        keys = (key.value for block in blocks[folder] for key in block.matrix)
        checks = (name.value for name in (*root.checks, *manifest.checks))
        place = Place(folder, manifest is root, frozenset({*options, *keys, *checks}))
        found = [notice for block in blocks[folder] for notice in _in_block(block, place)]
        # A wrapper may be named after the library that it links, `lib_dirs` may hold a prebuilt namesake, and
        # whoever has the target under `deps` already means another library.
        namesakes = {
            entry.position
            for name, target in targets[folder]
            for block in target.branches()
            for entry in (*block.libs, *(block.public.libs if block.public else ()))
            if entry.value == name or entry.value in _dependency_names(target)
        }
        for block in blocks[folder]:
            for entry in block.libs:
                may_be_target = not has_lib_dirs and entry.position not in namesakes
                found += slips.library(entry, place, libraries if may_be_target else ())
        if not manifest.find({"subprojects"}):
            found += (notice for _, target in targets[folder] for notice in _private_in_headers(target))
        if manifest is not root and not manifest.version:
            found += _only_for_the_root(folder, manifest, root)
        for notice in sorted(found, key=lambda notice: notice.position[1:] if notice.position else ()):
            warnings.setdefault(notice.position, notice)
    return list(warnings.values())


def _targets(folder: str, manifest: Block) -> Iterator[tuple[str, Block]]:
    if is_single_target(manifest):
        yield manifest.name.value if manifest.name else os.path.basename(folder), manifest
    for block in manifest.branches():
        yield from ((name.value, target) for name, target in block.targets.items())


def _dependency_names(target: Block) -> set[str]:
    blocks = (part for block in target.branches() for part in (block, block.public) if part)
    return {re.split("[:/]", label.value)[-1] for block in blocks for label in block.deps}


def _kind(target: Block) -> Kind | None:
    """None unless it is written, and is the same in every build."""
    is_fixed = not any(branch.find({"type"}) for branch in target.when)
    return KINDS.get(target.type.value.lower()) if target.type and is_fixed else None


def _key(block: Block, key: str) -> Text:
    return Text(key, block.keys[key])


def _in_block(block: Block, place: Place) -> Iterator[Notice]:
    for key in block.keys:
        if key in _PATH_KEYS or key == "sources":
            for text in getattr(block, key):
                if isinstance(text, Text) and slips.may_be_odd_path(text.value):
                    yield from slips.path(text, place, key)
        elif key in _WORD_KEYS:
            yield from slips.null(getattr(block, key))
            yield from slips.variables(getattr(block, key), place)
    yield from slips.defines(block.defines, place)
    for tool, given in block.flags.items():
        yield from slips.flags(given, place, tool)
    tests = block.test or ()
    for command in filter(
        None, (block.command, block.runner, *(words for test in tests for words in (test.args, test.command)))
    ):
        yield from slips.command(command, place)
    defaults = (option.default for option in block.options.values())
    for text in (*defaults, *block.values.values(), *(value for test in tests for value in test.env.values())):
        yield from slips.variables(text, place)
    for name, values in block.matrix.items():
        yield from slips.matrix_values(name, values)
    for name in block.profiles:
        if name.value not in _PROFILES and name.value.lower() in _PROFILES:
            message = f"'{name.value}' is a new profile, and does not add to '{name.value.lower()}'"
            yield slip(name, message, f"write {name.value.lower()}")
    if block.exclude and not block.sources:
        hint = "it applies to the `sources` beside it: exclude the files there, and add them back in a `when` block"
        yield slip(_key(block, "exclude"), "'exclude' does nothing in a block without 'sources'", hint)
    if block.keys and block.keys.keys() <= {"if", "unless"}:
        hint = "indent the keys that it should apply as far as the condition's own key"
        yield slip(_key(block, next(iter(block.keys))), "this condition applies to nothing", hint)


def _private_in_headers(target: Block) -> Iterator[Notice]:
    if (kind := _kind(target)) and kind.makes is Makes.NOTHING:
        for block in target.branches():
            for key in ("include_roots", "system_include_roots", "defines", "flags", "libs", "packages"):
                if key in block.keys:
                    message = f"'{key}' does nothing here: this target compiles nothing"
                    yield slip(_key(block, key), message, f"write public: {{{key}: ...}}, so that its users get it")


def _only_for_the_root(folder: str, manifest: Block, root: Block) -> Iterator[Notice]:
    """A subproject with a version or a checkout of its own is also built alone, and has these keys for that."""
    above = list(root.branches())
    for block in manifest.branches():
        lost = [key for key in ("arches", "ptx") if key in block.keys and _is_lost(block, above, key)]
        if "pipeline" in block.keys and not root.find({"pipeline"}):
            lost.append("pipeline")
        chosen = {*_PROFILES, *(name.value for part in above for name in part.profiles)}
        profiles = [name for name in block.profiles if name.value in chosen]
        if (lost or profiles) and is_checkout(folder):
            return
        for key in lost:
            hint = "move it to the root manifest" + (", or to a target under `targets`" if key != "pipeline" else "")
            yield slip(_key(block, key), f"'{key}' does nothing at the top level of a subproject", hint)
        for name in profiles:
            hint = f"write when: [{{if: {{profile: {name.value}}}, ...}}]"
            yield slip(name, "'profiles' does nothing in a subproject", hint)


def _is_lost(block: Block, above: list[Block], key: str) -> bool:
    """Whether the root is silent on the key, or leaves out an arch that the block names."""

    def named(blocks: list[Block]) -> set[str]:
        written = " ".join(text.value for part in blocks for text in getattr(part, key))
        return set(re.findall(r"[0-9]+[af]?", written.lower().replace(".", "")))

    if not any(key in part.keys for part in above):
        return True
    # A word such as `major` may stand for any plain arch, but for none with a suffix.
    missing = named([block]) - named(above)
    return any(named(above) or not arch.isdigit() for arch in missing)
