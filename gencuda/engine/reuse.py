"""Takes a whole compile from the cache, or puts one there. Every compiler's steps use this."""

import functools
import os
from collections.abc import Sequence

from gencuda.actions.action import Action, Result
from gencuda.actions.traces import Trace, digest
from gencuda.cache.results import COMPILES, Cache, Stored
from gencuda.cache.traced import Roots, TracedResults
from gencuda.disk.files import read
from gencuda.engine.step import Step
from gencuda.inputs.compilers import Identity


@functools.cache
def _processor() -> str:
    first = os.fsdecode(read("/proc/cpuinfo")).partition("\n\n")[0].split("\n")
    return "".join(line for line in first if line.startswith(("model", "flags", "cache size", "CPU ", "Features")))


def circumstances(arguments: Sequence[str], identities: Sequence[Identity]) -> list[str]:
    """Returns what a command leaves unsaid: what its compilers really run, and the processor if that matters."""
    is_native = any(word.endswith("=native") for word in arguments)
    return [*(identity.digest for identity in identities), _processor() if is_native else ""]


class Reuse:
    """A result is bound if it depends on where the checkout lies. It then has a key of its own."""

    def __init__(self, step: Step, cache: Cache, action: Action, roots: Roots, more: Sequence[str]) -> None:
        """`more` is all else that decides the result, apart from the files in its trace."""
        self._step, self._cache = step, cache
        self._results = TracedResults(cache, roots)
        step.session.know_tools(action.tools)
        self._files = step.session.between_tools
        self._inputs = {path: self._files.digest(path) for path in (*action.tools, *action.inputs)}
        self.key = action.with_arguments(roots.hide).key(self._files.digest, *more)
        self._bound_key = digest(self.key, step.session.work, *roots.folders)

    def find(self, count: int = 1, *, is_counted: bool = True) -> tuple[Trace, Stored] | None:
        found = self._results.find(self.key, self._files, count)
        if not found and (found := self._results.find(self._bound_key, self._files, count)):
            found[0].folder = self._step.session.work
        if is_counted:
            self._cache.count_lookup(COMPILES, is_hit=bool(found))
        return found

    def store(self, trace: Trace, files: list[bytes], result: Result) -> None:
        """The trace's folder says whether the result is bound. Nothing is stored if an input has changed meanwhile."""
        now = self._step.session.files()
        inputs_held = all(now.digest(path) == contents for path, contents in self._inputs.items())
        if inputs_held and self._step.compilers_held and not trace.doubts:
            self._results.store(self._bound_key if trace.folder else self.key, trace, files, result)
