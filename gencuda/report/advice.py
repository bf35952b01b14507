"""Says which setting would help a slow source, from where its time went."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gencuda.report.page import Step
from gencuda.staged.plan import Tool
from gencuda.toolchain.interface import Compile

_MANY_INSTANTIATIONS = 4


def seconds_by_stage(steps: Sequence[Step]) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for step in steps:
        seconds[step.kind] += step.seconds
    return dict(sorted(seconds.items(), key=lambda item: -item[1]))


def advice_for(settings: Compile, steps: Sequence[Step], kernel_names: set[str]) -> Iterator[str]:
    seconds = seconds_by_stage(steps)
    whole = sum(seconds.values())
    optimising = seconds.get(Tool.CICC.value, 0) + seconds.get(Tool.PTXAS.value, 0)
    # cicc reads the headers once more, which takes about as long as cudafe++ does.
    reading = seconds.get(Tool.PREPROCESSOR.value, 0) + 2 * seconds.get(Tool.CUDAFE.value, 0)
    if not settings.code.arches:
        if not settings.first_header:
            yield "`precompiled_header` would help, if it shares heavy headers with other sources."
        return
    if "compile" in seconds:
        yield "`--pipeline staged` would show its stages, and skip those that an edit leaves as they were."
    elif seconds.get(Tool.HOST_COMPILER.value, 0) > whole / 2:
        yield "Most goes to its host code. Moved to a .cpp source, that would compile apart, and only when it changes."
        return
    elif reading > whole / 2 or optimising < whole / 3:
        yield "Most goes to reading headers. Include fewer, or use `--cuda-compiler clang` with `precompiled_header`."
        return
    templates = [name.partition("<")[0] for name in sorted(kernel_names) if "<" in name]
    if templates and (count := templates.count(most := max(templates, key=templates.count))) >= _MANY_INSTANTIATIONS:
        yield f"It has {count} instantiations of {most}. `--focus '{most}<...>'` would compile only those being tuned."
    if len({step.arch for step in steps if step.kind == Tool.CICC.value}) > 1 and not settings.share_ptx:
        yield "`--arches native` would compile for one arch, and `share_ptx: true` once for each family."
    if len(kernel_names) > 1 and not settings.split_compile:
        yield "`split_compile: true` would optimise its kernels side by side."
    if not settings.is_quick:
        yield "`--profile quick` would optimise its device code less, for work that is not about speed."
