"""Turns a check into the source and the commands that answer it."""

import os
import re
from collections.abc import Iterator

from gencuda.device.arch import DeviceCode
from gencuda.errors import ManifestError, Text
from gencuda.manifest import values
from gencuda.manifest.blocks import ALL_LANGUAGES, CHECK_LANGUAGES, Block
from gencuda.manifest.kinds import DEFAULT_KIND
from gencuda.packages import cuda
from gencuda.packages.libraries import Library, search
from gencuda.packages.stubs import driver_stub_path
from gencuda.resolve.checks.trials import Trial
from gencuda.resolve.evaluate.conditions import Active
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.settings.environment import environment_layers
from gencuda.resolve.settings.layers import evaluate
from gencuda.resolve.settings.merge import Layer, merge, merged_flags, unique
from gencuda.resolve.settings.profiles import lowest_layers
from gencuda.toolchain.commands import FLAGS, INPUTS

_EXTENSIONS = {"cxx": ".cpp", "c": ".c", "cuda": ".cu"}
_MAIN = "int main(void) { return 0; }\n"
_INHERITED = ("std", "c_std", "include_roots", "system_include_roots", "lib_dirs")
"""Of the top level's settings. The others often depend on the checks."""
_TELLING = Layer(flags={"host": (Text("-H"), Text("-v")), "link": (Text("-Wl,-t"),)})


def trial_for(scope: Scope, check: Block) -> Trial:
    """Raises a ToolError where the check needs a toolkit, library or package that is missing."""
    toolchain = scope.toolchain
    language = values.choice(scope.text(check.language), CHECK_LANGUAGES, "language") if check.language else "cxx"
    layers = [*_layers_around(scope), *_evaluated(scope, check._replace(libs=check.library))]
    if check.flag:
        layers.append(_flag_layer(scope, check, language))
    if language == "cuda" or any(layer.uses_cuda for layer in layers):
        layers.insert(0, Layer(frozenset({"cxx", "c"}), toolkit_roots=toolchain.require_toolkit().include_roots))

    source = "".join(f"#include <{_header_name(scope, name)}>\n" for name in scope.texts(check.header))
    source += f"{check.compiles.value}\n" if check.compiles else ""
    has_main = bool(re.search(r"\bmain\s*\(", source))
    links = has_main or bool(check.library) or bool(check.flag and language != "cuda")
    code = (
        toolchain.select_arches(scope.texts(check.arches), ()).code
        if check.arches and language == "cuda"
        else DeviceCode()
    )
    folders = unique(folder for layer in reversed(layers) for folder in layer.lib_dirs)
    names = [entry.value for layer in layers for entry in layer.libs if isinstance(entry, Text)]
    searched = (*folders, *toolchain.compilers.library_folders) if names else ()
    tools = [toolchain.compilers.cxx, toolchain.require_toolkit().nvcc if language == "cuda" else toolchain.compilers.c]
    return Trial(
        f"check{_EXTENSIONS[language]}",
        source if has_main else source + _MAIN,
        _commands(scope, layers, language, code, links),
        _commands(scope, [*layers, _TELLING], language, code, links),
        [tool.fingerprint for tool in tools],
        [f"{folder}/lib{name}{ending}" for folder in searched for name in names for ending in (".so", ".a")],
    )


def _evaluated(scope: Scope, block: Block) -> list[Layer]:
    return evaluate(scope, Active(block, ALL_LANGUAGES))


def _layers_around(scope: Scope) -> Iterator[Layer]:
    yield from lowest_layers("release", scope.toolchain, environment_layers(scope, DEFAULT_KIND))
    manifests = (*scope.here.parents, scope.here)
    for other in scope.subprojects.values():
        for name, block in other.manifest.toolchains.items():
            if name.value == scope.toolchain.spec.name:
                yield from _evaluated(scope.at(other.folder), block)
    for above in manifests:
        kept = {key: getattr(above.manifest, key) for key in _INHERITED}
        yield from _evaluated(scope.at(above.folder), Block(above.manifest.position, {}, **kept))


def _header_name(scope: Scope, name: Text) -> str:
    header = name.value.strip('<>"')
    if not header or ">" in header:
        raise ManifestError(f"'{name.value}' is not a header's name", name.position)
    return os.path.join(scope.folder, header) if header.startswith(("./", "../")) else header


def _flag_layer(scope: Scope, check: Block, language: str) -> Layer:
    assert check.flag
    flags = scope.arguments(check.flag)
    if language == "cuda":
        return Layer(flags={"cuda": flags})
    # gcc says nothing of an unknown -Wno-, and compilers and linkers only warn of many flags that they ignore.
    tried = tuple(Text(re.sub(r"^-Wno-(?!error$)", "-W", flag.value)) for flag in flags)
    strict = (Text("-Wl,--fatal-warnings"),) if scope.toolchain.spec.os == "linux" else ()
    return Layer(flags={"host": (Text("-Werror"), *strict, *tried)})


def _commands(scope: Scope, layers: list[Layer], language: str, code: DeviceCode, links: bool) -> list[list[str]]:
    toolchain, extension = scope.toolchain, _EXTENSIONS[language]
    settings = merge(layers, toolchain.compiler(language), language, code)
    roots = ([root.value for root in part] for part in (settings.include_roots, settings.system_include_roots))
    flags, source = settings.compiler.flags(settings, extension, *roots), f"check{extension}"
    rule = settings.compiler.rule(settings, extension)
    if links and language != "cuda":  # In one command, since a flag may be for either half.
        return [[str(rule.command[0]), *flags, source, "-x", "none", *_link_arguments(scope, layers, [])]]
    command: list[str] = []
    for word in rule.command:
        if isinstance(word, str):
            command.append(word)
        else:
            command += (
                flags if word is FLAGS else [source] if word is INPUTS else [f"{word.prefix}check.o{word.suffix}"]
            )
    if not links:
        return [command]
    runtime = cuda.runtime(toolchain, "static", is_device_linked=False)
    return [command, [toolchain.compilers.cxx.path, "check.o", *_link_arguments(scope, layers, runtime)]]


def _link_arguments(scope: Scope, layers: list[Layer], runtime: list[Library]) -> list[str]:
    folders = unique(folder for layer in reversed(layers) for folder in layer.lib_dirs)
    words = [
        "-o",
        "check",
        *(f"-L{folder}" for folder in folders),
        *(flag.value for flag in merged_flags(layers, "link")),
    ]
    for entry in (*(entry for layer in reversed(layers) for entry in layer.libs), *runtime):
        if isinstance(entry, Text):
            found = search(scope.toolchain.machine.watcher, entry.value, folders)
            words.append(found.file if found else f"-l{entry.value}")
        elif entry.file != driver_stub_path(scope.toolchain):  # That is made only by the build.
            words += [entry.file] if entry.file else entry.arguments
    return words
