"""Every key of a manifest, defined once: where it may stand, its shape and what it means."""

from collections.abc import Collection
from typing import Any

from gencuda.errors import ManifestError, Position, Text, suggest
from gencuda.manifest.blocks import (
    CHECK_LANGUAGES,
    CUDART_KINDS,
    LANGUAGES,
    PACKAGE_TOOLS,
    VISIBILITIES,
    Block,
    FetchRequest,
    InstallRequest,
    Option,
    PackageRequest,
    Quoted,
    TestRequest,
)
from gencuda.manifest.kinds import KINDS
from gencuda.manifest.request import PIPELINES
from gencuda.manifest.shapes import (
    WORD,
    WORDS,
    ArgumentList,
    Boolean,
    Choice,
    Code,
    Defines,
    Fields,
    Key,
    ListOf,
    MapOf,
    ShortOrLong,
)

_BOOLEAN = Boolean()
_ARGUMENTS = ArgumentList()

# What other build tools call our keys.
_SYNONYMS = {
    "include_roots": ("include_dirs", "includes", "include", "include_directories", "include_paths"),
    "arches": ("archs", "arch", "architectures", "cuda_architectures", "gencode"),
    "sources": ("srcs", "src", "files"),
    "files": ("sources", "file"),
    "deps": ("dependencies", "depends", "requires", "link_with"),
    "libs": ("libraries", "link_libraries", "ldlibs"),
    "defines": ("definitions", "compile_definitions"),
    "flags": (
        "cflags",
        "cxxflags",
        "ldflags",
        "nvcc_flags",
        "cuda_flags",
        "copts",
        "cppflags",
        "c_args",
        "cpp_args",
        "cuda_args",
        "link_args",
        "compile_options",
        "link_options",
    ),
    "cuda": ("nvcc",),
    "link": ("ld", "linker", "ldflags"),
    "rdc": ("separable_compilation", "cuda_separable_compilation"),
    "std": ("cxx_standard", "cuda_standard", "cpp_std", "cuda_std", "cxx_std", "standard"),
    "subprojects": ("subdirs", "subdir", "subdirectories", "add_subdirectory"),
    "lib_dirs": ("link_directories", "library_dirs"),
    "output": ("output_name",),
    "public": ("interface",),
    "cxx": ("cpp", "c++", "cxxflags"),
    "rev": ("tag", "branch", "commit", "ref", "git_tag", "version"),
    "git": ("repo", "repository", "git_repository"),
    "sha256": ("hash", "url_hash", "checksum"),
}


def _hint(wrong: str, allowed: Collection[str]) -> str:
    for key, synonyms in _SYNONYMS.items():
        if wrong.lower() in synonyms and key in allowed:
            return f"did you mean '{key}'?"
    for place, keys in (("on a target", TARGET), ("at the top level", TOP_LEVEL), ("in a source group", GROUP)):
        if wrong in keys.keys:
            return f"'{wrong}' is allowed {place}, but not here"
    return suggest(wrong, allowed)


def _make_block(position: Position, keys: dict[str, Position], fields: dict[str, Any]) -> Block:
    if "if" in fields:
        fields["if_"] = fields.pop("if")
    return Block(position, keys, **fields)


def _make_when(position: Position, keys: dict[str, Position], fields: dict[str, Any]) -> Block:
    block = _make_block(position, keys, fields)
    if not block.if_ and not block.unless:
        raise ManifestError("a 'when' block needs 'if' or 'unless'", position, "for example, if: {profile: debug}")
    if any(name.value == "language" for name in (*block.if_, *block.unless)):
        other = block.find(set(Block._fields) - {*COMPILE_SETTINGS, "when", "unless"})
        if other:
            raise ManifestError(f"'{other[0]}' cannot depend on the language: it is not a compile setting", other[1])
    return block


def _block(keys: dict[str, Key], fixed: dict[str, Key] | None = None) -> Fields:
    """A block with a `when` key, whose blocks hold the same keys, less the `fixed` ones."""
    conditional = Fields({}, _make_when, _hint)
    when = {"when": Key(ListOf(conditional), "Blocks that apply only if their condition holds.")}
    conditional.keys = keys | when | _CONDITIONS
    return Fields((fixed or {}) | keys | when, _make_block, _hint)


def _short_option(default: Text) -> Option:
    return Option(default, not isinstance(default, Quoted) and default.value.lower() in ("true", "false"))


def _make_option(position: Position, _: dict[str, Position], fields: dict[str, Any]) -> Option:
    choices = fields.get("choices", ())
    if "default" not in fields and not choices:
        raise ManifestError("an option needs a 'default'", position)
    default = fields.get("default") or choices[0]
    is_boolean = not choices and default.value.lower() in ("true", "false")
    return Option(default, is_boolean, choices, fields.get("help", Text("")).value)


def _make_package(position: Position, _: dict[str, Position], fields: dict[str, Any]) -> PackageRequest:
    if "name" not in fields:
        raise ManifestError("a package needs a 'name'", position)
    return PackageRequest(**fields)


def _make_fetch(position: Position, _: dict[str, Position], fields: dict[str, Any]) -> FetchRequest:
    if fields.keys() - {"patches", "lfs"} not in ({"git", "rev"}, {"git", "rev", "submodules"}, {"url", "sha256"}):
        message = "a fetched source needs either 'git' and 'rev', or 'url' and 'sha256'"
        raise ManifestError(message, position, "rev is a tag, branch or commit; sha256sum gives a file's hash")
    return FetchRequest(**fields)


def _make_check(position: Position, keys: dict[str, Position], fields: dict[str, Any]) -> Block:
    if not any(map(fields.get, ("header", "flag", "compiles", "library"))):
        raise ManifestError("a check needs 'header', 'flag', 'compiles' or 'library'", position)
    return Block(position, keys, **fields)


_CONDITIONS = {
    "if": Key(MapOf(WORDS), "The block applies if every entry holds; a list value means any of."),
    "unless": Key(MapOf(WORDS), "The block applies unless every entry holds."),
}

_FLAGS = Fields(
    {
        "cuda": Key(_ARGUMENTS, "To nvcc, as written; under clang, the common ones are translated."),
        "host": Key(_ARGUMENTS, "To the host compiler: C, C++ and the host side of CUDA."),
        "cxx": Key(_ARGUMENTS, "For C++ sources."),
        "c": Key(_ARGUMENTS, "For C sources."),
        "asm": Key(_ARGUMENTS, "For .s and .S sources."),
        "nasm": Key(_ARGUMENTS, "For NASM sources."),
        "ptxas": Key(_ARGUMENTS, "To ptxas."),
        "device_link": Key(_ARGUMENTS, "To nvcc, for the device link."),
        "link": Key(_ARGUMENTS, "For the host compiler's link line."),
    },
    lambda _position, _keys, fields: fields,
    _hint,
)

_OPTION = Fields(
    {
        "default": Key(WORD, "The value when -D gives none."),
        "choices": Key(WORDS, "The values allowed."),
        "help": Key(WORD, "What the option is for."),
    },
    _make_option,
)

_PACKAGE = Fields(
    {
        "name": Key(WORD, "A pkg-config, CMake or Python package, openmp, threads, mpi, or cuda::NAME."),
        "via": Key(Choice(PACKAGE_TOOLS), "The only tool to ask; by default pkg-config, and then CMake."),
        "components": Key(WORDS, "The components of a CMake package."),
        "targets": Key(WORDS, "The imported targets of a CMake package to use, such as GTest::gtest_main."),
        "stable": Key(WORD, "For torch: use only its stable ABI, as of this version."),
        "half_operators": Key(_BOOLEAN, "For torch: keep CUDA's own operators and conversions for half types."),
        "version": Key(WORD, "A version range, such as '>=1.2'."),
        "optional": Key(_BOOLEAN, "Go on without the package if it is missing."),
    },
    _make_package,
)

_FETCH = Fields(
    {
        "git": Key(WORD, "A repository's URL or path."),
        "rev": Key(WORD, "A tag, branch or commit of it, which gencuda.lock pins."),
        "url": Key(WORD, "The URL of an archive or of a single file."),
        "sha256": Key(WORD, "That file's hash."),
        "submodules": Key(WORDS, "Which of a repository's submodules to fetch: true, false, or their paths."),
        "lfs": Key(_BOOLEAN, "False leaves out the files that are kept in Git LFS."),
        "patches": Key(WORDS, "Patch files to apply, in order."),
    },
    _make_fetch,
    _hint,
)

_TEST = Fields(
    {
        "name": Key(WORD, "Tells apart the tests of one executable; its number by default."),
        "args": Key(_ARGUMENTS, "The test's arguments."),
        "env": Key(MapOf(WORD), "Environment variables for the test."),
        "command": Key(_ARGUMENTS, "What to run in place of the target's program, which is $(out)."),
        "folder": Key(WORD, "The folder to run in; the program's by default."),
        "labels": Key(WORDS, "Names by which `gencuda test --label` chooses it."),
        "timeout": Key(WORD, "Seconds after which the test fails."),
        "gpu": Key(_BOOLEAN, "It needs one GPU, which other tests may share."),
        "gpus": Key(WORD, "It needs this many GPUs to itself, or `all`."),
        "alone": Key(_BOOLEAN, "No other test runs meanwhile."),
        "locks": Key(WORDS, "Tests that have one of these names in common run one at a time."),
        "after": Key(WORDS, "Tests that end before it starts, if they run too."),
        "needs": Key(WORDS, "Tests that must pass first, and so are run with it."),
        "cleans_up": Key(_BOOLEAN, "It runs whenever one of the tests under `after` does."),
        "disabled": Key(_BOOLEAN, "It is reported as skipped."),
        "googletest": Key(_BOOLEAN, "Run each of GoogleTest's cases apart; by default, if the program links that."),
        "fails": Key(_BOOLEAN, "It passes only if it would otherwise fail."),
        "matches": Key(WORDS, "Regular expressions, one of which its output must match."),
        "must_not_match": Key(WORDS, "Regular expressions that its output must not match."),
        "ignore_status": Key(_BOOLEAN, "Judge it by its output alone."),
        "skip_matches": Key(WORDS, "Regular expressions by which its output says that it was skipped."),
        "skip_status": Key(WORD, "The exit status that says so, or none; 77 by default."),
    },
    lambda _position, _keys, fields: TestRequest(**fields),
)

_CMAKE = Fields(
    {
        "arguments": Key(WORDS, "The arguments for CMake. $(dir) is this manifest's folder."),
        "accepted": Key(WORDS, "A difference whose line holds one of these texts is not reported."),
    },
    lambda _position, _keys, fields: fields,
)

_INSTALL = Fields(
    {
        "folder": Key(WORD, "Where its artifact goes, below the prefix; bin or lib by default."),
        "files": Key(MapOf(WORDS), "Further files, folders and globs to install, by the folder that they go into."),
        "defines": Key(Defines(), "The macros that its installed users get, in place of its public ones."),
        "include_roots": Key(WORDS, "Folders below the prefix that its installed users search, beside include."),
        "cmake_name": Key(WORD, "The imported target's name in CMake, such as Acme::core."),
        "cmake_package": Key(WORD, "The file that find_package reads, such as lib/cmake/acme/acmeConfig.cmake."),
    },
    lambda _position, _keys, fields: InstallRequest(**fields),
)

_USAGE = {
    "include_roots": Key(WORDS, "Folders searched for headers; globs work."),
    "system_include_roots": Key(WORDS, "Like include_roots, with their warnings silenced."),
    "defines": Key(Defines(), "Macros: a mapping, or a list of NAME[=VALUE]."),
    "flags": Key(_FLAGS, "Arguments for each tool."),
}
COMPILE_SETTINGS = _USAGE | {
    "undefines": Key(WORDS, "Macros to undefine."),
    "std": Key(WORD, "The C++ standard, for C++ and CUDA; 17 by default."),
    "c_std": Key(WORD, "The C standard."),
    "rdc": Key(_BOOLEAN, "Compile relocatable device code."),
    "split_compile": Key(_BOOLEAN, "Optimise a source's device code in several threads, which changes the code."),
    "share_ptx": Key(_BOOLEAN, "Compile only a family's lowest arch, and assemble its PTX for the others."),
    "visibility": Key(Choice(VISIBILITIES), "With hidden, a library exports only the symbols that are marked for it."),
    "precompiled_header": Key(WORD, "A file, or <name>, that every source includes first; it is compiled only once."),
    "pool": Key(WORD, "The pool that limits how many of these jobs run at once."),
}
_LIBRARIES = {
    "libs": Key(WORDS, "Libraries to link: a name, a path, or cuda::NAME."),
    "lib_dirs": Key(WORDS, "Folders searched for libs."),
    "packages": Key(
        ListOf(ShortOrLong(WORD, _PACKAGE, PackageRequest)),
        "pkg-config, CMake or Python packages, openmp, threads, mpi, or cuda::NAME.",
    ),
}
_TOOLCHAIN_SETTINGS = {
    **COMPILE_SETTINGS,
    **_LIBRARIES,
    "cudart": Key(Choice(CUDART_KINDS), "How the CUDA runtime is linked; static by default."),
    "lto": Key(_BOOLEAN, "Optimise device code at link time; implies rdc."),
    "device_debug": Key(_BOOLEAN, "False keeps the debug profile from compiling device code with -G."),
    "strip": Key(_BOOLEAN, "Strip symbols when linking."),
}
_SETTINGS = _TOOLCHAIN_SETTINGS | {"toolchain": Key(WORD, "The name of one of `toolchains`, or default.")}
_TOOLCHAIN = {
    "c": Key(WORD, "The C compiler; by default the one beside cxx."),
    "cxx": Key(WORD, "The C++ compiler, which also links; by default the one beside c."),
    "ar": Key(WORD, "The archiver."),
    "nasm": Key(WORD, "The assembler for NASM sources."),
    "nvcc": Key(WORD, "The toolkit's nvcc, which compiles CUDA unless cuda_compiler names another."),
    "cuda_compiler": Key(WORD, "What compiles CUDA: nvcc, clang, or the path of one."),
    "os": Key(WORD, "The system that its code is for: linux or darwin."),
    "cpu": Key(WORD, "The processor that its code is for, such as aarch64."),
    "host": Key(_BOOLEAN, "Whether its code runs on this machine; by default, if os and cpu are this machine's."),
    "runner": Key(_ARGUMENTS, "The command through which its programs are run, such as an emulator."),
    "defaults": Key(_BOOLEAN, "False drops the built-in -std, -O and -fPIC."),
}
_ARCHES = {
    "arches": Key(WORDS, "The GPU architectures to build for: auto, native, major, all, all-major or a list."),
    "ptx": Key(WORDS, "Which PTX to embed: forward, none or a list."),
}
_SUPPORTED_ARCHES = {
    "supported_arches": Key(WORDS, 'Keep only those of the requested arches that are listed, such as ">=80" or 90a.')
}
_MATRIX = {"matrix": Key(MapOf(WORDS), "Build once for each combination of these values.")}
_DEPS = {"deps": Key(WORDS, "Labels of the targets that this one uses.")}

_PUBLIC = _USAGE | _LIBRARIES | _DEPS | {"std": Key(WORD, "The oldest C++ standard that its headers work with.")}

_CHECK = Fields(
    {
        "header": Key(WORDS, "Holds if these headers can be included."),
        "flag": Key(_ARGUMENTS, "Holds if the compiler takes these flags."),
        "compiles": Key(Code(), "Holds if this code compiles; with a main function, it must link too."),
        "library": Key(WORDS, "Holds if these libraries can be linked."),
        "language": Key(Choice(CHECK_LANGUAGES), "The language to try it in; cxx by default."),
        "arches": Key(WORDS, "For CUDA, the arches to try it for; the project's by default."),
        **_USAGE,
        **{name: _SETTINGS[name] for name in ("std", "c_std", "lib_dirs", "packages")},
    },
    _make_check,
    _hint,
)

GROUP = _block(
    {
        "files": Key(WORDS, "The group's sources; globs work."),
        "language": Key(Choice(LANGUAGES), "Compile the files as this language, whatever their extension."),
        **_ARCHES,
        **_SUPPORTED_ARCHES,
        **_MATRIX,
        **COMPILE_SETTINGS,
    }
)

TARGET_ONLY = {
    "type": Key(Choice(KINDS), "What to build; executable by default."),
    "sources": Key(ListOf(ShortOrLong(WORD, GROUP)), "Files, globs and source groups."),
    "exclude": Key(WORDS, "Patterns to leave out of this block's sources."),
    "stubs": Key(WORDS, "Sources that replace all others in a build without CUDA."),
    **_DEPS,
    "public": Key(Fields(_PUBLIC, _make_block, _hint), "Settings for this target and its users."),
    **_MATRIX,
    **_SUPPORTED_ARCHES,
    "output": Key(WORD, "The artifact's file name."),
    "module": Key(WORD, "The name by which Python imports an extension, such as myop._C."),
    "abi3": Key(WORD, 'Use only the stable ABI of Python, as of this version, such as "3.10".'),
    "soversion": Key(WORD, "The version in a shared library's soname."),
    "library_version": Key(WORD, "The full version in a shared library's file name, such as 1.2.0."),
    "whole_archive": Key(_BOOLEAN, "Link every object of this library, even those that nothing refers to."),
    "device_link": Key(_BOOLEAN, "Put the device link into this archive, for another linker."),
    "embed": Key(WORDS, "Files, or labels of targets; NAME.h then declares their bytes."),
    "data": Key(WORDS, "Files, or $(target.LABEL), to copy beside the artifact."),
    "test": Key(
        ListOf(ShortOrLong(_BOOLEAN, _TEST, TestRequest)), "Run by `gencuda test`; a list runs it several times."
    ),
    "install_headers": Key(WORDS, "The headers to install, in place of all under its public include roots."),
    "install": Key(ShortOrLong(_BOOLEAN, _INSTALL, InstallRequest), "Copied by `gencuda install`."),
    "enabled": Key(_BOOLEAN, "False leaves the target out."),
    "command": Key(_ARGUMENTS, "The command of a generated target."),
    "inputs": Key(WORDS, "The files that the command reads."),
    "outputs": Key(WORDS, "The files that the command writes, below $(out_dir)."),
    "depfile": Key(WORD, "A file below $(out_dir) in which the command lists what it read, in make's syntax."),
    "always": Key(_BOOLEAN, "Run the command on every build."),
    "template": Key(WORD, "In place of a command: a file whose @NAME@ and #cmakedefine are filled in."),
    "values": Key(MapOf(WORD), "What the template's names stand for, beside the options and checks."),
    "replace": Key(ListOf(MapOf(WORDS)), "In place of values: plain words to replace in the template, in order."),
    "text": Key(Code(), "In place of a command or a template: the text of the file."),
}
TARGET = _block(TARGET_ONLY | _ARCHES | _SETTINGS)

TOP_LEVEL = _block(
    {
        "subprojects": Key(WORDS, "Folders with manifests of their own; globs work."),
        "targets": Key(MapOf(TARGET), "The targets, by name."),
        "profiles": Key(MapOf(_block(_SETTINGS)), "Settings chosen with --profile, by name."),
        "pipeline": Key(
            Choice(PIPELINES), "nvcc runs one nvcc per source; staged runs its stages, and skips what it can."
        ),
        "pools": Key(MapOf(WORD), "How many jobs each pool runs at once, by name."),
        **TARGET_ONLY,
        **_ARCHES,
        **_SETTINGS,
    },
    fixed={
        "format": Key(Choice(("1",)), "The version of the manifest format."),
        "name": Key(WORD, "The project's name; its folder's by default."),
        "version": Key(WORD, "The project's version."),
        "cmake": Key(_CMAKE, "What `gencuda import cmake --check` needs to know."),
        "full_paths": Key(_BOOLEAN, "Give compilers the sources' absolute paths, so that __FILE__ holds those."),
        "test_defaults": Key(_TEST, "What holds for each test below that does not say otherwise."),
        "toolchains": Key(MapOf(_block(_TOOLCHAIN | _TOOLCHAIN_SETTINGS)), "Other compilers, by name."),
        "fetch": Key(MapOf(_FETCH), "Sources to download, by name."),
        "checks": Key(MapOf(_CHECK), "Questions for the compiler, by name; each answer is true or false."),
        "options": Key(MapOf(ShortOrLong(WORD, _OPTION, _short_option)), "Values that -D can set, by name."),
    },
)
