"""Chooses the one CUDA runtime of a link, and notes where a process would hold several."""

import os
from collections.abc import Sequence

from gencuda.errors import ManifestError, Notice, note
from gencuda.packages.libraries import Library
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.linking.shared_state import hides_symbols
from gencuda.resolve.resolved import Target
from gencuda.resolve.settings.merge import last, unique
from gencuda.toolchain.toolchain import Toolchain


def choose_cudart(target: Target, parts: Sequence[Target], toolchain: Toolchain, is_device_linked: bool) -> str:
    """One runtime for the whole link: the target's own choice, else what its parts ask for."""
    users = [part for part in parts if part.wants_cuda and toolchain.toolkit]
    if not users and not is_device_linked:
        return "none"
    if own := last(layer.cudart for layer in target.own_layers):
        return own.value
    inherited = last(layer.cudart for layer in target.layers)
    asked = [last(layer.cudart for layer in part.layers) for part in users or [target]]
    chosen = {text.value: text for text in asked if text and text.value != "none" and text != inherited}
    if len(chosen) > 1:
        raise ManifestError(
            f"'{target.label}' would link both a static and a shared CUDA runtime",
            chosen["static"].position,
            f"choose one with `cudart` on '{target.label}'",
            [note("the shared one is asked for here", chosen["shared"].position)],
        )
    if chosen or all(text and text.value == "none" for text in asked):
        return next(iter(chosen), "none")
    return inherited.value if inherited else "static"


class Runtimes:
    """Follows links in dependency order. Each of its notes is given once, for the first pair that it fits."""

    def __init__(self) -> None:
        self._loaded: dict[str, dict[str, str]] = {}
        """By label: for `static` and `shared`, a target that brings such a runtime into its process."""
        self._parts: dict[str, Sequence[Target]] = {}
        self._with_static_kernels: set[str] = set()
        self._noted: set[str] = set()

    def add(self, scope: Scope, parts: Sequence[Target], libraries: Sequence[Library], shared: list[Target]) -> None:
        """The first of `parts` is the target itself, and `libraries` is its link line."""
        target, own = parts[0], _runtime_among(libraries)
        loaded = {kind: label for dep in reversed(shared) for kind, label in self._loaded[dep.label].items()}
        self._loaded[target.label] = loaded
        if own:
            loaded[own] = target.label
            self._parts[target.label] = parts
        if len(loaded) > 1:
            message = f"'{loaded['static']}' has a static CUDA runtime and '{loaded['shared']}' the shared one"
            self._note(scope, target, "mixed", message, loaded["static"], loaded["shared"])
        if own == "static" and any(part.has_device_code for part in parts):
            self._with_static_kernels.add(target.label)
            if other := next((dep.label for dep in shared if dep.label in self._with_static_kernels), None):
                message = f"'{target.label}' and '{other}' each hold kernels and a static CUDA runtime of their own"
                self._note(scope, target, "static", message, target.label, other)

    def _note(self, scope: Scope, target: Target, topic: str, message: str, *labels: str) -> None:
        if topic in self._noted:
            return
        self._noted.add(topic)
        hint = "a kernel of one cannot be launched from the other; if you need that, set `cudart: shared` on both"
        if scope.toolchain.toolkit and (flags := scope.toolchain.gpu_compiler().flags_to_share_kernels()):
            hint += f", and `flags: {{cuda: [{', '.join(flags)}]}}` on the targets that define and launch it"
        parts = (part for label in labels if label != target.label for part in self._parts[label])
        compiles = unique(source.settings for part in parts for source in part.sources)
        if any(settings.language == "cuda" and hides_symbols(settings) for settings in compiles):
            hint += '; and export it, by declaring it with __attribute__((visibility("default")))'
        scope.report(Notice("note", message, target.position, hint))


def _runtime_among(libraries: Sequence[Library]) -> str:
    """The first on the line is the one that gets used, and `libs` may name one ahead of the choice of `cudart`."""
    for library in libraries:
        name = os.path.basename(library.file)
        if name == "libcudart_static.a":
            return "static"
        if name.startswith("libcudart.so") or "-lcudart" in library.arguments:
            return "shared"
    return ""
