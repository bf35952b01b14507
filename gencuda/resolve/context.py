"""What every part of one resolution shares."""

from __future__ import annotations

from collections.abc import Callable

from gencuda.errors import Notice
from gencuda.layout import Layout
from gencuda.request import Request
from gencuda.resolve.globs import Globs
from gencuda.resolve.options import Options
from gencuda.toolchain.machine import Machine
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
        self.pools: dict[str, int] = {}
        self.driver_stub_path = layout.state("driver/libcuda.so.1")

    def from_root(self, folder: str) -> str:
        """A manifest's folder as labels and artifact paths spell it; empty for the root."""
        return folder[len(self.root) :].lstrip("/")
