"""A project as resolved: every path absolute, every setting merged, nothing left to decide."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from gencuda.arch import Arch, DeviceCode
from gencuda.errors import Position, Text
from gencuda.manifest.records import Texts
from gencuda.plans import Installation, Test
from gencuda.resolve.options import Setting
from gencuda.toolchain.arches import Selection
from gencuda.toolchain.launchers import Launcher
from gencuda.toolchain.libraries import Library
from gencuda.toolchain.toolchain import Toolchain


class Compile(NamedTuple):
    """How a set of sources is compiled. Sources with equal settings share one instance."""

    language: str
    include_roots: Texts
    system_include_roots: Texts
    defines: Texts
    undefines: Texts
    std: Text | None
    flags: Mapping[str, Texts]
    pool: str
    code: DeviceCode
    rdc: bool
    lto: bool
    form: str = "object"
    """What the compiler writes: an `object`, or for CUDA also `ptx`, `cubin` or `fatbin`."""


class Source(NamedTuple):
    path: str
    object: str
    settings: Compile
    position: Position | None
    reads: tuple[str, ...] = ()
    """Files that the compiler reads and leaves out of its depfile."""


class DeviceFile(NamedTuple):
    """A step towards a cubin or fatbin that is no compile: `link`, `pack` or `copy`."""

    action: str
    output: str
    inputs: tuple[str, ...]
    arches: tuple[Arch, ...]
    flags: tuple[str, ...] = ()


class Embedding(NamedTuple):
    name: str
    files: tuple[str, ...]
    header: str
    assembly: str


class DeviceLink(NamedTuple):
    inputs: tuple[str, ...]
    object: str
    code: DeviceCode
    lto: bool
    flags: Texts
    ptxas_flags: Texts
    """Under LTO, ptxas runs here rather than in the compiles."""


class Link(NamedTuple):
    """What goes into an archive, or onto a link line after the objects."""

    objects: tuple[str, ...]
    device_link: DeviceLink | None = None
    built_libraries: tuple[str, ...] = ()
    libraries: tuple[Library, ...] = ()
    library_folders: tuple[str, ...] = ()
    flags: Texts = ()
    build_run_paths: tuple[str, ...] = ()
    installed_run_paths: tuple[str, ...] = ()
    indirect_folders: tuple[str, ...] = ()
    """Where the linker finds what the shared libraries on the line need."""
    named_files: tuple[str, ...] = ()
    """Files that the flags name, such as a version script."""
    forbids_undefined: bool = False
    """Not under a sanitizer, whose runtime clang leaves to the program."""
    strip: bool = False


class Generator(NamedTuple):
    command: tuple[str, ...]
    folder: str
    out_dir: str
    inputs: tuple[str, ...]


class Copy(NamedTuple):
    source: str
    destination: str
    position: Position | None = None


class Target(NamedTuple):
    label: str
    name: str
    folder: str
    type: str
    position: Position
    toolchain: Toolchain
    artifacts: tuple[str, ...]
    symlink: str
    """The unversioned name of a shared library that has a `soversion`."""
    deps: tuple[str, ...]
    sources: tuple[Source, ...]
    generated_inputs: tuple[str, ...]
    pool: str
    link: Link | None
    device_files: tuple[DeviceFile, ...]
    embeddings: tuple[Embedding, ...]
    generator: Generator | None
    data: tuple[Copy, ...]
    test: Test | None
    installation: Installation | None

    @property
    def products(self) -> tuple[str, ...]:
        """The name to use comes first."""
        return (self.symlink, *self.artifacts) if self.symlink else self.artifacts

    @property
    def has_device_code(self) -> bool:
        return bool(self.device_files) or any(source.settings.language == "cuda" for source in self.sources)


class DriverStub(NamedTuple):
    toolchain: Toolchain
    path: str
    toolkit_stub: str
    """Empty if the toolkit has none, and one must be built from `source`."""
    source: str


class Support(NamedTuple):
    """What makes up for an incomplete toolkit. Files and links are by path."""

    driver_stubs: list[DriverStub]
    lto_nvcc: dict[Toolchain, str]
    """The nvcc for LTO links, where the toolkit's own cannot do them."""
    files: dict[str, str]
    links: dict[str, str]


class Project(NamedTuple):
    name: str
    version: str
    root: str
    folder: str
    """The folder that was configured: the root, or a subproject's."""
    profile: str
    options: tuple[Setting, ...]
    launcher: Launcher | None
    pipeline: str
    pools: dict[str, int]
    toolchain: Toolchain
    arches: Selection | None
    """None if nothing is built for a GPU."""
    targets: tuple[Target, ...]
    environment: dict[str, str | None]
    support: Support
    has_stubs: bool
    export: tuple[Library, ...]
    """What to link for the library that is being exported, if one is."""
    inputs: tuple[str, ...]
    """The manifests, tools and globbed folders that all this came from."""
