"""What every part of one resolution shares."""

from __future__ import annotations

from collections.abc import Callable

from gencuda.errors import Notice
from gencuda.layout import Layout
from gencuda.manifest.records import Block
from gencuda.request import Request
from gencuda.resolve.globs import Globs
from gencuda.resolve.options import Options
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain


class Context:
    def __init__(
        self,
        root: str,
        layout: Layout,
        request: Request,
        machine: Machine,
        toolchain: Toolchain,
        report: Callable[[Notice], None],
    ) -> None:
        self.root = root
        self.layout = layout
        self.request = request
        self.machine = machine
        self.toolchain = toolchain
        self.report = report
        self.globs = Globs(machine.watcher, root)
        self.options = Options(request.options)
        self.profile = request.profile or "release"
        self.known_profiles: set[str] = set()
        """Empty until every manifest is loaded."""
        self.profile_blocks: list[Block] = []
        self.source_count = 0
        self.pools: dict[str, int] = {}
        self._toolchains = {toolchain.spec: toolchain}

    def toolchain_for(self, spec: Spec) -> Toolchain:
        if spec not in self._toolchains:
            self._toolchains[spec] = Toolchain(self.machine, self.request, self.report, spec)
        return self._toolchains[spec]

    def state_of(self, toolchain: Toolchain, name: str) -> str:
        """One of gencuda's own files that belongs to a toolchain."""
        number = list(self._toolchains).index(toolchain.spec)
        return self.layout.state(f"toolchain-{number}/{name}" if number else name)

    def driver_stub_path(self, toolchain: Toolchain) -> str:
        return self.state_of(toolchain, "driver/libcuda.so.1")

    def from_root(self, folder: str) -> str:
        """A manifest's folder as labels and artifact paths spell it; empty for the root."""
        return folder[len(self.root) :].lstrip("/")
