"""Narrows `arches`, `ptx` and `supported_arches` from the project down to a source group."""

from __future__ import annotations

from typing import NamedTuple

from gencuda.device.arch import listed, words
from gencuda.errors import Notice
from gencuda.manifest.blocks import Block, Texts
from gencuda.resolve.evaluate.conditions import blocks_holding
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.evaluate.supported import supported
from gencuda.toolchain.arches import Selection


class ArchRequest(NamedTuple):
    """`arches` and `ptx` as they stand at some level."""

    arches: Texts
    ptx: Texts
    limits: tuple[Texts, ...] = ()
    """Each `supported_arches` since the last `arches`, which stays as written."""

    def narrowed(self, scope: Scope, block: Block) -> ArchRequest:
        request = self
        for part in blocks_holding(scope, block, "arches", "ptx"):
            arches, ptx = scope.texts(part.arches), scope.texts(part.ptx)
            if arches:
                # A list made for other arches could break these: compute_80 cannot hold a wgmma kernel.
                request = ArchRequest(arches, tuple(word for word in words(request.ptx) if word.value == "none"))
            request = request._replace(ptx=ptx or request.ptx)
        return request

    def limited(self, scope: Scope, block: Block, what: str) -> ArchRequest | None:
        """With the block's `supported_arches`; None if they leave nothing. `what` names the block in a note."""
        parts = blocks_holding(self.applied_to(scope), block, "supported_arches")
        entries = scope.texts(parts[-1].supported_arches) if parts else ()
        if not entries or not scope.toolchain.toolkit:
            return self
        request = self._replace(limits=(*self.limits, entries))
        before, after = self.select(scope).code.arches, request.select(scope).code.arches
        if lost := [arch for arch in before if all(arch.number != kept.number for kept in after)]:
            outcome = f"is built for {listed(after)}, and not" if after else "is left out: it cannot be built"
            scope.report(Notice("note", f"{what} {outcome} for {listed(lost)}", entries[0].position))
        return request if after else None

    def select(self, scope: Scope) -> Selection:
        selection = scope.toolchain.select_arches(self.arches, self.ptx)
        for entries in self.limits:
            code = supported(entries).among(selection.code, scope.toolchain.require_toolkit().arches)
            selection = selection._replace(code=code)
        return selection

    def applied_to(self, scope: Scope) -> Scope:
        return scope._replace(device_code=lambda: self.select(scope).code)
