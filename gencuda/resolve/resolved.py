"""A project as resolved: every path absolute, every setting merged, every tool found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from typing import NamedTuple

from gencuda.device.arch import Arch
from gencuda.device.embedding import Embedding
from gencuda.disk.layout import SCHEME
from gencuda.engine.settings import BuildSettings
from gencuda.errors import Position
from gencuda.fetch.fetches import Fetched
from gencuda.manifest.blocks import Texts
from gencuda.manifest.kinds import Kind
from gencuda.packages.libraries import Library
from gencuda.packages.provider import Package
from gencuda.packages.python.torch import EXTENSION_MACRO
from gencuda.resolve.checks.results import CheckResult
from gencuda.resolve.delivery import Installation, Test
from gencuda.resolve.evaluate.options import Setting
from gencuda.resolve.settings.merge import Layer
from gencuda.toolchain.arches import Selection
from gencuda.toolchain.interface import Compile, DeviceLink, GpuCompiler
from gencuda.toolchain.launchers import Launcher
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolkit import Toolkit


class Source(NamedTuple):
    path: str
    object: str
    settings: Compile
    position: Position | None
    reads: tuple[str, ...] = ()
    """Files that the compiler reads and leaves out of its depfile."""


class Copy(NamedTuple):
    source: str
    destination: str
    position: Position | None = None
    named: str = ""
    """The path by which `Shipping` judges whether it may be installed. It is empty if it always may."""


class Fatbin(NamedTuple):
    compiler: GpuCompiler
    cubins: Mapping[Arch, str]
    output: str
    link_flags: Texts


class Link(NamedTuple):
    """What goes into an archive, or onto a link line."""

    archiver: str | None
    """A binary needs one only for a long device link."""
    linker: str
    objects: tuple[str, ...]
    device_link: DeviceLink | None = None
    built_libraries: tuple[str, ...] = ()
    has_cycle: bool = False
    """Whether some of `built_libraries` need each other."""
    libraries: tuple[Library, ...] = ()
    library_folders: tuple[str, ...] = ()
    flags: Texts = ()
    build_run_paths: tuple[str, ...] = ()
    installed_run_paths: tuple[str, ...] = ()
    for_install: str = ""
    """Where it is linked once more, as `installed`, if this link names folders of the build machine."""
    installed: Link | None = None
    indirect_folders: tuple[str, ...] = ()
    """Where the linker finds what the shared libraries on the line need."""
    named_files: tuple[str, ...] = ()
    """Files that the flags name, such as a version script."""
    forbids_undefined: bool = False
    """Not under a sanitizer, whose runtime clang leaves to the program."""
    strip: bool = False


class Extension(NamedTuple):
    module: str
    abi3: str
    """The oldest Python that it is for; empty if it is for this one alone."""
    entry_source: str
    """The file that gives it an entry point, if its own sources have none."""

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2]

    @property
    def file(self) -> str:
        """Returns the extension's path below a folder on Python's path."""
        return self.module.replace(".", "/") + (".abi3.so" if self.abi3 else EXTENSION_SUFFIXES[0])


class InstallPlaces(NamedTuple):
    """What the long form of `install` says. Paths are below the prefix."""

    folder: str = ""
    defines: Texts | None = None
    include_roots: tuple[str, ...] = ()
    cmake_name: str = ""
    cmake_package: str = ""


_USUAL_PLACES = InstallPlaces()


class Generator(NamedTuple):
    command: tuple[str, ...]
    folder: str
    out_dir: str
    inputs: tuple[str, ...]
    python: str
    """What `$(python)` stood for."""
    python_digest: str
    """It tells that Python's environment from any other."""
    depfile: str
    always: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    label: str
    name: str
    folder: str
    kind: Kind
    position: Position
    spec: Spec
    needs: tuple[str, ...]
    """The labels of all that is built before it."""
    deps: tuple[Target, ...]
    """Those that it compiles and links against."""
    public_deps: tuple[Target, ...]
    visible: tuple[Target, ...]
    """Those whose public settings reach it, each after its own dependencies."""
    passed_on: tuple[Target, ...]
    """Those of `visible` that reach its users too."""
    layers: tuple[Layer, ...]
    own_layers: tuple[Layer, ...]
    public_layers: tuple[Layer, ...]
    has_public_settings: bool
    has_stubs: bool
    """It is built from stubs, or depends on a target that is."""
    pool: str
    cycle: tuple[str, ...] = ()
    """The labels of the static libraries that need each other, if it is one of them."""
    is_whole_archive: bool = False
    sources: tuple[Source, ...] = ()
    precompiled: tuple[Source, ...] = ()
    """The compiles of its precompiled headers."""
    extension: Extension | None = None
    artifacts: tuple[str, ...] = ()
    symlink: str = ""
    """The unversioned name of a shared library that has a `soversion`."""
    versioned_file: str = ""
    """With a `library_version`, the file that is linked. The artifact is then a symlink to it."""
    device_files: tuple[DeviceLink | Fatbin | Copy, ...] = ()
    embeddings: tuple[Embedding, ...] = ()
    link: Link | None = None
    generator: Generator | None = None
    written: tuple[tuple[str, str], ...] = ()
    """The path and text of each file that configure writes for it, so that an editor finds it before any build."""
    data: tuple[Copy, ...] = ()
    tests: tuple[Test, ...] = ()
    installed_headers: Mapping[str, str] | None = None
    """Each with its named path, as for a `Copy`. None stands for all under its public include roots."""
    install: InstallPlaces = _USUAL_PLACES
    installation: Installation | None = None
    first_objects: tuple[str, ...] = ()
    """The order of its link's objects, if its `sources` place another target's among its own."""

    @property
    def products(self) -> tuple[str, ...]:
        """The name to use comes first."""
        return tuple(filter(None, (self.symlink, *self.artifacts, self.versioned_file)))

    @property
    def has_device_code(self) -> bool:
        return bool(self.device_files) or any(source.settings.language == "cuda" for source in self.sources)

    @property
    def installed_folder(self) -> str:
        return self.install.folder or (SCHEME.programs if self.kind.is_program else SCHEME.libraries)

    @property
    def torch(self) -> Package | None:
        packages = (layer.package for layer in self.layers if layer.package)
        return next((package for package in packages if package.module_macro == EXTENSION_MACRO), None)

    @property
    def wants_cuda(self) -> bool:
        return self.has_device_code or any(layer.uses_cuda for layer in self.layers)


class DriverStub(NamedTuple):
    path: str
    toolkit_stub: str
    """Empty if the toolkit has none, and `compiler` must build one from `source`."""
    compiler: str
    source: str


class Support(NamedTuple):
    """What makes up for an incomplete toolkit. Files and links are by path."""

    driver_stubs: tuple[DriverStub, ...]
    files: Mapping[str, str]
    links: Mapping[str, str]
    aliases: Mapping[str, str]
    """By folder, the one of `links` through which commands must name it."""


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
    build_settings: BuildSettings
    host_compilers: Mapping[Spec, str]
    """A description of each one that is used."""
    other_cuda_compilers: tuple[str, ...]
    """Likewise, of those that compile CUDA in place of the toolkit's own."""
    toolkit: Toolkit | None
    arches: Selection | None
    """Like `toolkit`, None if nothing is built for a GPU."""
    targets: tuple[Target, ...]
    support: Support
    is_for_python: bool
    has_full_paths: bool
    has_stubs: bool
    export: tuple[Library, ...]
    """What to link for the library that is being exported, if one is."""
    inputs: tuple[str, ...]
    """The manifests, tools and globbed folders that all this came from."""
    globbed: tuple[str, ...]
    checks: tuple[CheckResult, ...]
    fetched: tuple[Fetched, ...]
    new_lock: tuple[str, str] | None
    """The lock file's path and text, if a pin is new."""

    @property
    def modules(self) -> list[str]:
        return [target.extension.module for target in self.targets if target.extension]

    @property
    def sources(self) -> list[Source]:
        return [source for target in self.targets for source in target.sources]
