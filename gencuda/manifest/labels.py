"""The names by which a command line or Ninja may call a target."""

from collections import defaultdict
from collections.abc import Iterable

from gencuda.errors import UsageError


class TargetNames:
    def __init__(self, targets: Iterable[tuple[str, bool]]) -> None:
        """Takes each label, and whether the configured folder's own manifest declares it."""
        self._labels = dict(targets)
        self._local = {_bare(label): label for label, is_local in self._labels.items() if is_local}
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        for label in self._labels:
            self._namesakes[_bare(label)].append(label)

    def find(self, name: str) -> str | None:
        """The label meant by a local target's name, a label, a folder, or a name that is unambiguous."""
        written = name.removeprefix("//").removeprefix(":")
        for label in (self._local.get(name), written, f"{written}:{written.rpartition('/')[2]}"):
            if label in self._labels:
                return label
        namesakes = self._namesakes.get(name, [])
        if namesakes[1:]:
            raise UsageError(f"several targets are named '{name}'", hint=f"name one of: {', '.join(namesakes)}")
        return namesakes[0] if namesakes else None

    def for_ninja(self, label: str) -> tuple[str, ...]:
        """The label, and the bare name too if that can mean nothing else."""
        name = _bare(label)
        is_meant = self._local.get(name) == label or len(self._namesakes[name]) == 1
        return (label, name) if is_meant and name not in self._labels else (label,)


def _bare(label: str) -> str:
    return label.rpartition(":")[2]
