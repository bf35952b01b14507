"""Collects what configure must put in the build folder to make up for an incomplete toolkit."""

import os
from collections.abc import Mapping, Sequence

from gencuda.packages.libraries import Library
from gencuda.packages.stubs import (
    NVML_SONAME,
    driver_stub_path,
    driver_stub_source,
    is_nvml_stub,
    linkable_name,
    toolkit_driver_stub,
)
from gencuda.resolve.resolved import DriverStub, Support, Target
from gencuda.toolchain.toolchain import Toolchain


def collect_support(
    toolchains: Mapping[Target, Toolchain], exported: Sequence[Library], aliases: Mapping[str, str]
) -> Support:
    stubs = []
    files: dict[str, str] = {}
    links = {alias: folder for folder, alias in aliases.items()}
    linked = {library.file for library in exported}
    linked.update(path for target in toolchains if target.installation for path, _ in target.installation.files)
    for target, toolchain in toolchains.items():
        if target.has_device_code:
            files.update(toolchain.gpu_compiler().support_files())
        if link := target.link:
            linked.update(library.file for library in link.libraries)
            if link.device_link:
                links.update(link.device_link.compiler.support_links())
                files.update(link.device_link.compiler.support_files())
            for library in filter(is_nvml_stub, link.libraries):
                # Under the name that the linker looks for when a shared library needs it.
                links[f"{os.path.dirname(driver_stub_path(toolchain))}/{NVML_SONAME}"] = library.file
    for toolchain in dict.fromkeys(toolchains.values()):
        path, source = driver_stub_path(toolchain), f"{toolchain.folder}/driver/stub.c"
        if path in linked or linkable_name(path) in linked:
            stubs.append(DriverStub(path, toolkit_driver_stub(toolchain), toolchain.compilers.c, source))
            links[linkable_name(path)] = f"../{os.path.basename(path)}"
            if not stubs[-1].toolkit_stub:
                files[source] = driver_stub_source(toolchain)
    return Support(tuple(stubs), files, links, aliases)
