"""Works out how a program outside the build compiles and links against an installed library."""

import os
from collections.abc import Iterable, Sequence

from gencuda.disk.layout import SCHEME
from gencuda.errors import Text
from gencuda.packages.arguments import joined
from gencuda.packages.libraries import Library
from gencuda.packages.pkg_config import PackageLibrary
from gencuda.resolve.delivery import PREFIX, RUNTIME_FOLDER, TOOLKIT, Interface
from gencuda.resolve.exporting.exports import Usage
from gencuda.resolve.exporting.relocation import Relocation
from gencuda.resolve.resolved import Target
from gencuda.resolve.settings.layers import defines_by_name
from gencuda.resolve.settings.merge import Layer, least_standard, merged_defines, merged_flags, standard_number, unique
from gencuda.toolchain.toolchain import Toolchain


def _for_installed_users(part: Target) -> Sequence[Layer]:
    if part.install.defines is None:
        return part.public_layers
    return [
        *(layer._replace(defines={}) for layer in part.public_layers),
        Layer(defines=defines_by_name(part.install.defines)),
    ]


def describe_interface(target: Target, usage: Usage, relocation: Relocation, toolchain: Toolchain) -> Interface:
    parts = (*target.passed_on, target)
    layers = [layer for part in parts for layer in _for_installed_users(part)]
    public = _packages((library for layer in layers for library in layer.libs), relocation)
    private = _packages(usage.external, relocation)
    from_packages = {root for package in public for root in package.include_roots}
    roots = [root.value for layer in reversed(layers) for root in (*layer.include_roots, *layer.system_include_roots)]
    if relocation.toolkit and any(layer.uses_cuda for layer in layers):
        roots += relocation.toolkit.include_roots
    # First, since a flag may name one of their headers.
    roots = [
        f"{PREFIX}/{SCHEME.headers}",
        *(f"{PREFIX}/{root}" for part in reversed(parts) for root in part.install.include_roots),
        *(relocation.include_root(root) for root in roots if root not in from_packages),
    ]

    installed = {part: f"{PREFIX}/{part.installed_folder}/{os.path.basename(part.products[0])}" for part in usage.built}
    libraries = list(installed.values())
    has_cycle, std = any(part.cycle for part in usage.built), least_standard(layers)
    for library in usage.external:
        if isinstance(library, PackageLibrary) and library in private:
            libraries.append(library.name)
        elif library.file:
            libraries.append(relocation.library(library.file))
        else:
            run_paths = (f"-Wl,-rpath,{path}" for path in library.run_paths)
            libraries += relocation.link_arguments([*library.arguments, *run_paths], usage.link_flags)

    flags = {kind: _written(layers, [kind], relocation) for kind in ("host", "asm", "nasm", "device_link")}
    flags |= {language: _written(layers, ["host", language], relocation) for language in ("c", "cxx")}
    defines = tuple(relocation.text(define.value) for define in merged_defines(layers)[0])
    flags["cuda"] = toolchain.dialect.flags_for_users(defines, flags["host"], _written(layers, ["ptxas"], relocation))
    flags["cuda"] += _written(layers, ["cuda"], relocation)
    flags["link"] = relocation.link_arguments(usage.link_flags)
    languages = {source.settings.language for part in (*usage.built, *usage.static_parts) for source in part.sources}
    uses_cuda = any(TOOLKIT in text or RUNTIME_FOLDER in text for text in (*roots, *libraries, *flags["link"]))
    return Interface(
        language="c" if "c" in languages and languages.isdisjoint(("cxx", "cuda")) else "cxx",
        include_roots=tuple(unique(roots)),
        defines=defines,
        flags={kind: tuple(words) for kind, words in flags.items()},
        libraries=tuple(libraries),
        whole_archives=tuple(installed[part] for part in usage.whole),
        cyclic_archives=tuple(path for part, path in installed.items() if has_cycle and not part.kind.is_linked),
        std=standard_number(std) if std else "",
        packages={package.name: False for package in private} | {package.name: True for package in public},
        cuda_version=relocation.cuda_version if uses_cuda else "",
        cmake_name=target.install.cmake_name,
        cmake_package=target.install.cmake_package,
    )


def _packages(libraries: Iterable[Library | Text], relocation: Relocation) -> list[PackageLibrary]:
    """One that lies in the project is carried along instead, like any library there."""
    return [item for item in libraries if isinstance(item, PackageLibrary) and not relocation.is_ours(item.folder)]


def _written(layers: Sequence[Layer], kinds: Sequence[str], relocation: Relocation) -> list[str]:
    """A language's flags follow the host flags of their own level. Only gcc's arguments can be joined."""
    words = [flag.value for layer in layers for kind in kinds for flag in merged_flags([layer], kind)]
    return list(map(relocation.text, joined(words) if kinds[0] in ("host", "asm") else words))
