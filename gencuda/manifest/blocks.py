"""What a manifest says, as written: nothing here is expanded, globbed or merged."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from gencuda.errors import Position, Text

Texts = tuple[Text, ...]
_NONE: Mapping[Any, Any] = MappingProxyType({})

LANGUAGES = ("cuda", "cxx", "c", "asm", "nasm")
ALL_LANGUAGES = frozenset(LANGUAGES)
VISIBILITIES = ("default", "hidden")
CUDART_KINDS = ("static", "shared", "none")
PACKAGE_TOOLS = ("pkg-config", "cmake")
CHECK_LANGUAGES = ("cxx", "c", "cuda")


class Quoted(Text):
    """Text that was written in quotes, and so is meant as it stands."""


class QuotedValue(Quoted):
    """A define from a mapping, where the quotes held its value alone."""


class Arguments(NamedTuple):
    """Arguments for a tool. A lone string is split as a shell would, once it is expanded."""

    items: Texts
    lone: bool = False


class Option(NamedTuple):
    default: Text
    is_boolean: bool
    choices: Texts = ()
    help: str = ""


class PackageRequest(NamedTuple):
    name: Text
    version: Text | None = None
    optional: Text | None = None
    via: Text | None = None
    components: Texts = ()
    targets: Texts = ()
    stable: Text | None = None
    half_operators: Text | None = None


class FetchRequest(NamedTuple):
    """Either a repository and a revision, or a URL and a hash."""

    git: Text | None = None
    rev: Text | None = None
    url: Text | None = None
    sha256: Text | None = None
    submodules: Texts | None = None
    lfs: Text | None = None
    patches: Texts = ()


class TestRequest(NamedTuple):
    enabled: Text = Text("true")
    name: Text | None = None
    args: Arguments = Arguments(())
    env: Mapping[Text, Text] = _NONE
    gpu: Text | None = None
    timeout: Text | None = None
    command: Arguments = Arguments(())
    folder: Text | None = None
    labels: Texts = ()
    gpus: Text | None = None
    alone: Text | None = None
    locks: Texts = ()
    after: Texts = ()
    needs: Texts = ()
    cleans_up: Text | None = None
    disabled: Text | None = None
    googletest: Text | None = None
    fails: Text | None = None
    ignore_status: Text | None = None
    skip_status: Text | None = None
    matches: Texts = ()
    must_not_match: Texts = ()
    skip_matches: Texts = ()


class InstallRequest(NamedTuple):
    enabled: Text = Text("true")
    folder: Text | None = None
    files: Mapping[Text, Texts] = _NONE
    defines: Texts | None = None
    include_roots: Texts = ()
    cmake_name: Text | None = None
    cmake_package: Text | None = None


class Block(NamedTuple):
    """One mapping of a manifest: the top level, a profile, toolchain, check, target, group, `public` or `when`.

    They share a record because they merge alike; `keys.py` says which keys each may hold.
    """

    position: Position
    keys: Mapping[str, Position]

    format: Text | None = None
    name: Text | None = None
    version: Text | None = None
    options: Mapping[Text, Option] = _NONE
    fetch: Mapping[Text, FetchRequest] = _NONE
    checks: Mapping[Text, Block] = _NONE
    subprojects: Texts = ()
    targets: Mapping[Text, Block] = _NONE
    toolchains: Mapping[Text, Block] = _NONE
    profiles: Mapping[Text, Block] = _NONE
    pipeline: Text | None = None
    pools: Mapping[Text, Text] = _NONE
    cmake: Mapping[str, Texts] = _NONE
    full_paths: Text | None = None
    test_defaults: TestRequest | None = None
    arches: Texts = ()
    ptx: Texts = ()
    supported_arches: Texts = ()

    include_roots: Texts = ()
    system_include_roots: Texts = ()
    defines: Texts = ()
    undefines: Texts = ()
    std: Text | None = None
    c_std: Text | None = None
    flags: Mapping[str, Arguments] = _NONE
    rdc: Text | None = None
    split_compile: Text | None = None
    share_ptx: Text | None = None
    device_debug: Text | None = None
    pool: Text | None = None
    visibility: Text | None = None
    precompiled_header: Text | None = None

    libs: Texts = ()
    lib_dirs: Texts = ()
    packages: tuple[PackageRequest, ...] = ()
    cudart: Text | None = None
    lto: Text | None = None
    strip: Text | None = None
    toolchain: Text | None = None

    c: Text | None = None
    cxx: Text | None = None
    ar: Text | None = None
    nasm: Text | None = None
    nvcc: Text | None = None
    cuda_compiler: Text | None = None
    os: Text | None = None
    cpu: Text | None = None
    host: Text | None = None
    runner: Arguments | None = None
    defaults: Text | None = None

    type: Text | None = None
    sources: tuple[Text | Block, ...] = ()
    exclude: Texts = ()
    stubs: Texts = ()
    deps: Texts = ()
    public: Block | None = None
    matrix: Mapping[Text, Texts] = _NONE
    output: Text | None = None
    module: Text | None = None
    abi3: Text | None = None
    soversion: Text | None = None
    library_version: Text | None = None
    whole_archive: Text | None = None
    device_link: Text | None = None
    embed: Texts = ()
    data: Texts = ()
    test: tuple[TestRequest, ...] | None = None
    install: InstallRequest | None = None
    install_headers: Texts = ()
    enabled: Text | None = None
    command: Arguments | None = None
    inputs: Texts = ()
    outputs: Texts = ()
    depfile: Text | None = None
    always: Text | None = None
    template: Text | None = None
    values: Mapping[Text, Text] = _NONE
    replace: tuple[Mapping[Text, Texts], ...] = ()
    text: Text | None = None

    header: Texts = ()
    flag: Arguments | None = None
    compiles: Text | None = None
    library: Texts = ()

    files: Texts = ()
    language: Text | None = None

    when: tuple[Block, ...] = ()
    if_: Mapping[Text, Texts] = _NONE
    unless: Mapping[Text, Texts] = _NONE

    def descendants(self) -> Iterator[Block]:
        """Itself and every block below it, whether or not that applies."""
        yield self
        named = (self.targets, self.profiles, self.toolchains, self.checks)
        for child in (*(child for part in named for child in part.values()), self.public, *self.sources, *self.when):
            if isinstance(child, Block):
                yield from child.descendants()

    def branches(self) -> Iterator[Block]:
        """Itself and every `when` block below it, whether or not that holds."""
        yield self
        for branch in self.when:
            yield from branch.branches()

    def find(self, names: Collection[str]) -> tuple[str, Position] | None:
        """The first of these keys here or in any `when` block below, whether or not that block holds."""
        return next((entry for block in self.branches() for entry in block.keys.items() if entry[0] in names), None)
