"""Collects what configure must put in the build folder to make up for an incomplete toolkit."""

from __future__ import annotations

import os
from collections.abc import Sequence

from gencuda.resolve.context import Context
from gencuda.resolve.exports import linkable_name
from gencuda.resolve.records import DriverStub, Support, Target
from gencuda.toolchain.libraries import Library
from gencuda.toolchain.repairs import driver_stub_source, links_for_lto
from gencuda.toolchain.toolchain import Toolchain


def collect_support(context: Context, targets: Sequence[Target], exported: Sequence[Library]) -> Support:
    support = Support([], {}, {}, {})
    linked = [(target.toolchain, target.link) for target in targets if target.link]
    files = {library.file for _, link in linked for library in link.libraries} | {item.file for item in exported}
    for toolchain in dict.fromkeys(target.toolchain for target in targets):
        stub = context.driver_stub_path(toolchain)
        if stub in files or linkable_name(stub) in files:
            _add_driver_stub(context, toolchain, stub, support)
        if any(owner is toolchain and link.device_link and link.device_link.lto for owner, link in linked):
            links = links_for_lto(toolchain.require_toolkit())
            support.links.update({context.state_of(toolchain, f"toolkit/{name}"): to for name, to in links.items()})
            if links:
                support.lto_nvcc[toolchain] = context.state_of(toolchain, "toolkit/bin/nvcc")
    return support


def _add_driver_stub(context: Context, toolchain: Toolchain, path: str, support: Support) -> None:
    own, source = toolchain.cuda_libraries.driver_stub(), context.state_of(toolchain, "driver/stub.c")
    support.driver_stubs.append(DriverStub(toolchain, path, own.file if own else "", source))
    support.links[linkable_name(path)] = f"../{os.path.basename(path)}"
    if not own:
        support.files[source] = driver_stub_source(context.machine.watcher, toolchain.require_toolkit())
