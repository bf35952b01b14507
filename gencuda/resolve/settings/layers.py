"""Evaluates a block's settings into layers."""

import os
import re

from gencuda.errors import ManifestError, Notice, Text, ToolError
from gencuda.manifest import values
from gencuda.manifest.blocks import ALL_LANGUAGES, CUDART_KINDS, VISIBILITIES, Block, PackageRequest, Texts
from gencuda.packages import cuda
from gencuda.packages.libraries import Library, is_shared, library_file
from gencuda.packages.provider import Missing
from gencuda.resolve.evaluate.conditions import active_blocks
from gencuda.resolve.evaluate.packages import find_requested
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.settings.merge import Layer
from gencuda.toolchain.options import FromEnvironment

_MACRO = re.compile(r"([^\W\d]\w*)(?:\([\w\s,.]*\))?(?:=|$)")


def layers_of(scope: Scope, block: Block) -> list[Layer]:
    return [layer for active in active_blocks(scope, block) for layer in evaluate(scope, *active)]


def evaluate(scope: Scope, block: Block, languages: frozenset[str] = ALL_LANGUAGES) -> list[Layer]:
    """The layers of a block's packages, then its own."""
    libs: list[Library | Text] = []
    library_roots: list[Text] = []
    names = scope.texts(block.libs)
    for name in names:
        if name.value.startswith("cuda::"):
            package = cuda.require(scope.toolchain, Text(name.value.removeprefix("cuda::"), name.position))
            libs += package.libraries
            library_roots += (Text(root, name.position) for root in package.include_roots)
        else:
            libs.append(_user_library(scope, name))
    own = Layer(
        languages=languages,
        include_roots=_include_roots(scope, block.include_roots),
        system_include_roots=(*_include_roots(scope, block.system_include_roots), *library_roots),
        defines=defines_by_name(scope.texts(block.defines)),
        undefines=tuple(map(_check_undefine, scope.texts(block.undefines))),
        std=block.std and scope.text(block.std),
        c_std=block.c_std and scope.text(block.c_std),
        flags={kind: scope.arguments(arguments) for kind, arguments in block.flags.items()},
        rdc=scope.boolean(block.rdc) if block.rdc else None,
        split_compile=scope.boolean(block.split_compile) if block.split_compile else None,
        share_ptx=scope.boolean(block.share_ptx) if block.share_ptx else None,
        device_debug=scope.boolean(block.device_debug) if block.device_debug else None,
        pool=values.choice(scope.text(block.pool), scope.pools, "pool") if block.pool else None,
        libs=tuple(libs),
        lib_dirs=tuple(_library_folder(scope, entry) for entry in scope.texts(block.lib_dirs)),
        uses_cuda=next((name for name in names if name.value.startswith("cuda::")), None),
        cudart=block.cudart and _choice(scope.text(block.cudart), CUDART_KINDS, "cudart"),
        visibility=block.visibility and _choice(scope.text(block.visibility), VISIBILITIES, "visibility"),
        precompiled_header=block.precompiled_header and _header(scope, scope.text(block.precompiled_header)),
        lto=scope.boolean(block.lto) if block.lto else None,
        strip=scope.boolean(block.strip) if block.strip else None,
        positions={key: block.keys[key] for key in ("rdc", "lto") if key in block.keys},
    )
    warn_of_bypassed_keys(scope, own.flags.get("cuda", ()))
    return [*(layer for request in block.packages for layer in _package_layers(scope, request)), own]


def _choice(text: Text, choices: tuple[str, ...], key: str) -> Text:
    return Text(values.choice(text, choices, key), text.position)


def _header(scope: Scope, written: Text) -> Text:
    if found := re.fullmatch(r"<([^<>]+)>|(?i:none|false)|", written.value):
        return Text(found[1] or "", written.position)
    path = scope.path(written)
    if not scope.globs.is_file(path.value):
        hint = f'for a header on the search path, write "<{written.value}>"'
        raise ManifestError(f"header '{written.value}' does not exist", written.position, hint)
    return path


def defines_by_name(defines: Texts) -> dict[str, Text]:
    named = {}
    for define in defines:
        found = _MACRO.match(define.value)
        if not found:
            hint = "leave out the -D" if define.value.startswith("-D") else "write NAME or NAME=VALUE"
            raise ManifestError(f"'{define.value}' does not start with a macro name", define.position, hint)
        named[found[1]] = define
    return named


def _check_undefine(name: Text) -> Text:
    if not re.fullmatch(r"[^\W\d]\w*", name.value):
        raise ManifestError(f"'{name.value}' is not a macro name", name.position)
    return name


def warn_of_bypassed_keys(scope: Scope, flags: Texts) -> None:
    for flag in flags:
        if key := scope.toolchain.dialect.bypassed_key(flag.value):
            where = f" in {flag.variable}" if isinstance(flag, FromEnvironment) else ""
            message = f"gencuda does not take '{flag.value}'{where} into account when it links"
            scope.warn(message, flag.position, f"use {key} instead")


def _include_roots(scope: Scope, written: Texts) -> Texts:
    roots: list[Text] = []
    for entry in scope.texts(written):
        folders = scope.globs.folders(scope.folder, entry.value)
        if not folders or not os.path.isdir(folders[0]):
            scope.warn(f"include root '{entry.value}' does not exist", entry.position)
        roots += (Text(folder, entry.position) for folder in folders)
    return tuple(roots)


def _library_folder(scope: Scope, entry: Text) -> str:
    folder = scope.path(entry).value
    if not os.path.isdir(folder):
        scope.warn(f"library folder '{entry.value}' does not exist", entry.position)
    return folder


def _user_library(scope: Scope, name: Text) -> Library | Text:
    if name.value.startswith("-") or not name.value:
        hint = "write m for -lm; folders go under lib_dirs, and other arguments under flags: {link: [...]}"
        raise ManifestError(f"'{name.value}' is not a library", name.position, hint)
    if "/" not in name.value and not name.value.endswith((".a", ".o")) and not is_shared(name.value):
        return name
    path = scope.globs.path(scope.folder, name.value)
    if not scope.globs.is_file(path):
        hint = "a library that this project builds goes under deps"
        raise ManifestError(f"library '{name.value}' does not exist", name.position, hint)
    return library_file(scope.toolchain.machine.watcher, path)


def _package_layers(scope: Scope, request: PackageRequest) -> list[Layer]:
    name, package = scope.text(request.name), find_requested(scope, request)
    if isinstance(package, Missing):
        problem = f"package '{name.value}' {package.problem}"
        if not scope.boolean(request.optional):
            hint = package.hint + ("" if package.hint.endswith("?") else "; or make it optional: true")
            raise ToolError(problem, name.position, hint)
        scope.report(Notice("note", f"optional {problem}", hint="" if package.is_absent else package.hint))
        return []

    def placed(items: tuple[str, ...]) -> Texts:
        return tuple(Text(item, name.position) for item in items)

    common = Layer(
        system_include_roots=placed(package.include_roots),
        defines=defines_by_name(placed(package.defines)),
        flags={"host": placed(package.flags)},
        least_std=Text(package.least_std, name.position) if package.least_std else None,
        libs=package.libraries,
        package=package,
        uses_cuda=name if package.uses_cuda else None,
        cudart=Text("shared", name.position) if package.needs_shared_cudart else None,
    )
    by_language = (
        Layer(
            frozenset({part.language}),
            system_include_roots=placed(part.include_roots),
            defines=defines_by_name(placed(part.defines)),
            flags={"host": placed(part.host_flags), part.language: placed(part.flags)},
        )
        for part in package.by_language
    )
    return [common, *by_language]
