"""Finds what bounds a build's time, from Ninja's graph and the build's history."""

from collections.abc import Mapping

from gencuda.ninja.run import read_graph
from gencuda.report.page import Step
from gencuda.staged.plan import Tool

_TOOLS = [tool.value for tool in Tool]


def longest_chain(stages: list[Step]) -> list[Step]:
    """Returns the longest chain among one source's stages. A stage needs the earlier tools of its arch and the host."""
    chains: list[list[Step]] = []
    for stage in sorted(stages, key=lambda stage: stage.end):
        earlier = (
            chain
            for chain in chains
            if chain[-1].end <= stage.start + 0.002
            and _TOOLS.index(chain[-1].kind) < _TOOLS.index(stage.kind)
            and (not stage.arch or chain[-1].arch in ("", stage.arch))
        )
        chains.append([*max(earlier, key=_length, default=[]), stage])
    return max(chains, key=_length)


def _length(chain: list[Step]) -> float:
    return sum(step.seconds for step in chain)


def critical_path(work: str, seconds: Mapping[str, float]) -> list[str]:
    """Returns the longest chain of outputs that each needed the one before: no number of cores beats it."""
    labels, inputs = read_graph(work)
    ran = {node: label for node, label in labels.items() if label in seconds}
    longest: dict[str, tuple[float, str]] = {}
    pending = list(labels)
    while pending:
        if waiting := [node for node in inputs[pending[-1]] if node not in longest]:
            pending += waiting
            continue
        node = pending.pop()
        total, before = max(((longest[other][0], other) for other in inputs[node]), default=(0.0, ""))
        longest[node] = (total + (seconds[ran[node]] if node in ran else 0), before)
    chain = [max(longest, key=lambda node: longest[node][0], default="")]
    while chain[-1]:
        chain.append(longest[chain[-1]][1])
    return [ran[node] for node in reversed(chain) if node in ran]
