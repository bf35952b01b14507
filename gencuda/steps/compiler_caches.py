"""Runs a compile so that ccache or sccache cannot answer it with a stale object.

Both find an object by the headers that it read, and know nothing of those that were looked for in vain. So their keys
also get the names of all the headers that the source could reach now.
"""

import os
from collections.abc import Callable

from gencuda.actions.action import Action
from gencuda.actions.traces import digest
from gencuda.disk.files import read, remove
from gencuda.engine.step import Step
from gencuda.inputs.compilers import is_compiler_cache
from gencuda.inputs.headers import Headers
from gencuda.inputs.search_path import SearchPath

_BY_PREPROCESSING = {"CCACHE_NODIRECT": "1", "CCACHE_NODEPEND": "1", "CCACHE_DIRECT": None, "CCACHE_DEPEND": None}
_BY_HEADERS = {"CCACHE_NODIRECT": None, "CCACHE_NODEPEND": None, "CCACHE_DIRECT": "1", "CCACHE_DEPEND": "1"}
"""Otherwise ccache would judge a CUDA source by the preprocessed text of one arch."""


def run_past_other_caches(
    step: Step, action: Action, search: SearchPath, trace: Callable[[], Headers], *, is_nvcc: bool
) -> Headers:
    """`trace` is called after each run of the compiler."""
    log = os.path.abspath(f"{step.output}.ccache")

    def run(variables: dict[str, str | None]) -> Headers:
        step.printed = b""
        step.run(action._replace(environment={**action.environment, **variables}))
        return trace()

    def run_with(reachable: list[str], **more: str) -> tuple[Headers, bool]:
        key = digest(
            *map(step.session.files().digest, action.tools), *(item.digest for item in step.identities), *reachable
        )
        keys = {"CCACHE_COMPILERCHECK": f"string:{key}", "SCCACHE_C_CUSTOM_CACHE_BUSTER": key, "CCACHE_STATSLOG": log}
        try:
            return run({**(_BY_HEADERS if is_nvcc else {}), **keys, **more}), os.path.exists(log) and b"_hit" in read(
                log
            )
        finally:
            remove(log)

    if not is_compiler_cache(os.path.realpath(action.arguments[0])):
        # A script may still call ccache, which then gets no chance to guess.
        return run({"CCACHE_DISABLE": "1"} if is_nvcc else dict(_BY_PREPROCESSING))
    reachable = Headers(step.tracer(), search, action.arguments).reachable(list(action.inputs))
    headers, was_hit = run_with(reachable)
    if was_hit and headers.tracer.trace.listings:  # Any header at all may have been asked for.
        return run_with(reachable, CCACHE_RECACHE="1")[0]
    if was_hit and (wider := Headers(step.tracer(), search, action.arguments).reachable(headers.read)) != reachable:
        return run_with(wider)[0]  # A macro named some of its headers.
    return headers
