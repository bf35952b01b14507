"""Decides which `when` blocks hold."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from gencuda.device.arch import parse_entry
from gencuda.errors import ManifestError, Text, suggest
from gencuda.manifest import values
from gencuda.manifest.blocks import ALL_LANGUAGES, LANGUAGES, Block, PackageRequest, Texts
from gencuda.manifest.versions import in_range
from gencuda.packages.provider import Package
from gencuda.resolve.evaluate.facts import version_of_tool
from gencuda.resolve.evaluate.options import BUILT_IN_CONDITIONS, normalised
from gencuda.resolve.evaluate.packages import find_requested
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.evaluate.supported import supported
from gencuda.toolchain.spec import SYSTEMS, platform_name

_PLATFORM_CONDITIONS = ("os", "cpu", "compiler", "compiler_version", "cuda_compiler")
_CONDITIONS = frozenset({*BUILT_IN_CONDITIONS, *_PLATFORM_CONDITIONS, "supported_arches", "torch", "python"})
"""An option, check or matrix key may have the name of one that is not among the built-in names, and then hides it."""


class Active(NamedTuple):
    """A block that applies, and the languages for which it does."""

    block: Block
    languages: frozenset[str]


def active_blocks(
    scope: Scope, block: Block, holding: Collection[str] = (), languages: frozenset[str] = ALL_LANGUAGES
) -> list[Active]:
    """A block, then each `when` block below it that holds.

    With `holding`, only branches that lead to one of those keys are judged: the others may ask about
    something that those very keys decide.
    """
    for request in (*block.packages, *(block.public.packages if block.public else ())):
        if request._replace(optional=None) != PackageRequest(request.name):
            scope.packages_asked[scope.text(request.name).value] = scope, request
    active = [Active(block, languages)]
    for branch in block.when:
        if holding and not branch.find(holding):
            continue
        remaining = languages & _holds_for(scope, branch.if_)
        if remaining and branch.unless:
            remaining -= _holds_for(scope, branch.unless)
        if remaining:
            active += active_blocks(scope, branch, holding, remaining)
    return active


def blocks_holding(scope: Scope, block: Block, *keys: str) -> list[Block]:
    """Those of the active blocks that have one of the keys."""
    found = active_blocks(scope, block, keys) if block.when else [Active(block, ALL_LANGUAGES)]
    return [active.block for active in found if not active.block.keys.keys().isdisjoint(keys)]


def variants(scope: Scope, block: Block) -> list[Scope]:
    """One scope for each combination of a block's matrix."""
    parts = blocks_holding(scope, block, "matrix")
    return scope.combinations({key: items for part in parts for key, items in part.matrix.items()})


def asks_of_platform(block: Block, *keys: str) -> bool:
    """Whether one of the keys stands under a condition that the toolchain decides."""
    return any(
        branch.find(keys)
        and (
            any(key.value in _PLATFORM_CONDITIONS for key in (*branch.if_, *branch.unless))
            or asks_of_platform(branch, *keys)
        )
        for branch in block.when
    )


def _holds_for(scope: Scope, entries: Mapping[Text, Texts]) -> frozenset[str]:
    for key in entries:
        is_known = any(key.value in known for known in (_CONDITIONS, scope.matrix, scope.options))
        if not is_known and not scope.here.declaring_check(key.value):
            hint = suggest(key.value, [*_CONDITIONS, *scope.matrix, *scope.options, *scope.here.check_names()])
            raise ManifestError(f"unknown condition '{key.value}'", key.position, hint)
    languages = ALL_LANGUAGES
    for key, wanted in entries.items():
        if key.value == "language":
            languages &= {values.choice(text, LANGUAGES, "language") for text in scope.texts(wanted)}
        elif True not in [_matches(scope, key, text) for text in scope.texts(wanted)]:
            return frozenset()
    return languages


def _matches(scope: Scope, key: Text, wanted: Text) -> bool:
    if key.value in scope.matrix:
        return scope.matrix[key.value] == wanted.value
    if setting := scope.options.get(key.value):
        # A text option that is `off` does match `false`.
        meanings = (normalised(setting.option, wanted, key.value), setting.value)
        return (
            len({text if setting.option.choices else values.BOOLEANS.get(text.lower(), text) for text in meanings}) == 1
        )
    if scope.here.declaring_check(key.value):
        return values.boolean(wanted) == scope.passes_check(scope, key.value)
    if key.value in ("compiler", "compiler_version"):
        family, version = scope.toolchain.compilers.description.split()
        if key.value == "compiler":
            return values.choice(wanted, ("gcc", "clang"), "compiler") == family
        return in_range(version, wanted)
    if key.value == "cuda_compiler":
        return scope.toolchain.has_cuda_compiler(wanted)
    if key.value == "profile":
        return values.choice(wanted, scope.known_profiles or [wanted.value], "profile") == scope.profile
    if key.value == "sanitize":
        return values.boolean(wanted) == bool(scope.sanitize)
    name = platform_name(wanted.value)
    if key.value == "os":
        return values.choice(Text(name, wanted.position), (*SYSTEMS, "windows"), "os") == scope.toolchain.spec.os
    if key.value == "cpu":
        return name == scope.toolchain.spec.cpu
    if key.value == "package":
        asker, request = scope.packages_asked.get(wanted.value, (scope, PackageRequest(wanted)))
        return isinstance(find_requested(asker._replace(toolchain=scope.toolchain), request), Package)
    if key.value in ("cuda", "torch", "python"):
        version = version_of_tool(key.value, scope.toolchain)
        if name in values.BOOLEANS:
            return values.BOOLEANS[name] == bool(version)
        return in_range(version, wanted) and bool(version)
    toolkit = scope.toolchain.toolkit
    arch = parse_entry(Text(name, wanted.position), "a list of them").arch if key.value == "arch" else None
    if not scope.device_code:
        message = f"this block cannot depend on '{key.value}': it is read before the arches are known"
        raise ManifestError(message, key.position)
    if not toolkit:
        return False
    code = scope.device_code()
    return arch in code.arches if arch else bool(supported((wanted,)).among(code, toolkit.arches).arches)
