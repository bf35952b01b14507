"""Turns a check into the source and the commands that answer it."""

import os
import re
from collections.abc import Iterator

from gencuda.device.arch import DeviceCode
from gencuda.errors import ManifestError, Text
from gencuda.manifest import values
from gencuda.manifest.blocks import CHECK_LANGUAGES, Block
from gencuda.manifest.kinds import DEFAULT_KIND
from gencuda.packages import cuda
from gencuda.packages.libraries import Library, search
from gencuda.packages.stubs import driver_stub_path
from gencuda.resolve.checks.trials import Trial
from gencuda.resolve.evaluate.arches import ArchRequest
from gencuda.resolve.evaluate.conditions import active_blocks
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.settings.environment import environment_layers
from gencuda.resolve.settings.layers import evaluate
from gencuda.resolve.settings.merge import Layer, merge, merged_flags, unique
from gencuda.resolve.settings.profiles import lowest_layers
from gencuda.toolchain.commands import filled

_EXTENSIONS = {"cxx": ".cpp", "c": ".c", "cuda": ".cu"}
_MAIN = "int main(void) { return 0; }\n"
_INHERITED = ("std", "c_std", "include_roots", "system_include_roots", "lib_dirs")
"""Of the top level's settings. The others often depend on the checks."""
_LIST_WHAT_IS_READ = Layer(flags={"host": (Text("-H"), Text("-v")), "link": (Text("-Wl,-t"),)})
_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.DOTALL)


def language_of(scope: Scope, check: Block) -> str:
    return values.choice(scope.text(check.language), CHECK_LANGUAGES, "language") if check.language else "cxx"


def trial_for(scope: Scope, check: Block, arches: ArchRequest | None) -> Trial:
    """Raises a ToolError where the check needs a toolkit, library or package that is missing.

    `arches` are the project's, once they are known.
    """
    toolchain, language = scope.toolchain, language_of(scope, check)
    layers = [*_layers_around(scope), *evaluate(scope, check._replace(libs=check.library))]
    if check.flag:
        layers.append(_flag_layer(scope, check, language))
    if language == "cuda" or any(layer.uses_cuda for layer in layers):
        layers.insert(0, Layer(frozenset({"cxx", "c"}), toolkit_roots=toolchain.require_toolkit().include_roots))

    source = "".join(f"#include <{_header_name(scope, name)}>\n" for name in scope.texts(check.header))
    source += _code(check.compiles) if check.compiles else ""
    if any(flag.value.startswith("-Wno-") for flag in layers[-1].flags.get("host", ()) if check.flag):
        source += "#warning gcc speaks of an unknown -Wno- flag only beside another warning\n"
    has_main = bool(re.search(r"\bmain\s*\(", _NOT_CODE.sub("", source)))
    links = has_main or bool(check.library) or bool(check.flag and language != "cuda")
    code = _device_code(scope, check, arches) if language == "cuda" else DeviceCode()
    folders = unique(folder for layer in reversed(layers) for folder in layer.lib_dirs)
    names = [entry.value for layer in layers for entry in layer.libs if isinstance(entry, Text)]
    searched = (*folders, *toolchain.compilers.library_folders) if names else ()
    hosts = [toolchain.compilers.cxx, toolchain.compilers.for_nvcc if language == "cuda" else toolchain.compilers.c]
    return Trial(
        f"check{_EXTENSIONS[language]}",
        source if has_main else source + _MAIN,
        _commands(scope, layers, language, code, links),
        _commands(scope, [*layers, _LIST_WHAT_IS_READ], language, code, links),
        [*hosts, *(toolchain.cuda_files if language == "cuda" else ())],
        list(map(toolchain.machine.identify, hosts)),
        [f"{folder}/lib{name}{ending}" for folder in searched for name in names for ending in (".so", ".a")],
    )


def _code(written: Text) -> str:
    if re.search(r'#\s*include\s*(<[^>\n]*>|"[^"\n]*")[ \t]+[^\s/]', written.value):
        hint = "write `compiles: |`, which keeps line breaks"
        raise ManifestError("the compiler would ignore the code after this check's #include", written.position, hint)
    return f"{written.value}\n"


def _device_code(scope: Scope, check: Block, arches: ArchRequest | None) -> DeviceCode:
    if check.arches:
        return scope.toolchain.select_arches(scope.texts(check.arches), ()).code
    if not arches:
        raise ManifestError("this CUDA check is used before the arches are known", check.position, "give it `arches`")
    return arches.select(scope).code


def _layers_around(scope: Scope) -> Iterator[Layer]:
    yield from lowest_layers("release", scope.toolchain, environment_layers(scope, DEFAULT_KIND))
    manifests = (*scope.here.parents, scope.here)
    for other in scope.subprojects.values():
        for name, block in other.manifest.toolchains.items():
            if name.value == scope.toolchain.spec.name:
                yield from evaluate(scope.at(other.folder), block)
    for above in manifests:
        there = scope.at(above.folder)
        unknown = {*there.here.check_names(), "arch", "supported_arches", "package"}
        for block, languages in active_blocks(there, _without_conditions_on(unknown, above.manifest), _INHERITED):
            kept = {key: getattr(block, key) for key in _INHERITED}
            yield from evaluate(there, Block(block.position, {}, **kept), languages)


def _without_conditions_on(names: set[str], block: Block) -> Block:
    kept = (branch for branch in block.when if names.isdisjoint(key.value for key in (*branch.if_, *branch.unless)))
    return block._replace(when=tuple(_without_conditions_on(names, branch) for branch in kept))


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
    # Compilers and linkers only warn of many flags that they ignore.
    strict = (Text("-Wl,--fatal-warnings"),) if scope.toolchain.spec.os == "linux" else ()
    return Layer(flags={"host": (Text("-Werror"), Text("-Wno-error=cpp"), *strict, *flags)})


def _commands(scope: Scope, layers: list[Layer], language: str, code: DeviceCode, links: bool) -> list[list[str]]:
    toolchain, extension = scope.toolchain, _EXTENSIONS[language]
    settings = merge(layers, toolchain.compiler(language, for_trial=True), language, code)
    if language == "cuda":
        toolchain.check_cuda_settings(settings, lambda _: None)
    roots = ([root.value for root in part] for part in (settings.include_roots, settings.system_include_roots))
    flags, source = settings.compiler.flags(settings, extension, *roots), f"check{extension}"
    rule = settings.compiler.rule(settings, extension)
    if links and language != "cuda":  # In one command, since a flag may be for either half.
        return [[str(rule.command[0]), *flags, source, "-x", "none", *_link_arguments(scope, layers, [])]]
    command = filled(rule.command, {"flags": flags, "in": [source], "out": ["check.o"]})
    if not links:
        return [command]
    runtime = cuda.runtime(toolchain, "static", is_device_linked=False)
    return [command, [toolchain.compilers.cxx, "check.o", *_link_arguments(scope, layers, runtime)]]


def _link_arguments(scope: Scope, layers: list[Layer], runtime: list[Library]) -> list[str]:
    folders = unique(folder for layer in reversed(layers) for folder in layer.lib_dirs)
    words = ["-o", "check", *(f"-L{folder}" for folder in folders)]
    words += (flag.value for flag in merged_flags(layers, "link"))
    for entry in (*(entry for layer in reversed(layers) for entry in layer.libs), *runtime):
        if isinstance(entry, Text):
            found = search(scope.toolchain.machine.watcher, entry.value, folders)
            words.append(found.file if found else f"-l{entry.value}")
        elif entry.file != driver_stub_path(scope.toolchain):  # That is made only by the build.
            words += [entry.file] if entry.file else entry.arguments
    return words
