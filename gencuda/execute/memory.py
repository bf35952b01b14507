"""How much memory there is, and how much each tool is expected to need."""

import json
import os
import threading

from gencuda.disk.files import read, read_json, write_if_changed

UNLIMITED = 1 << 60
_USUAL = 128 << 20
"""A tool is taken to need this much until it has been seen to need more."""
_VERSION_1 = ("sys/fs/cgroup/memory", ("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_")
_VERSION_2 = ("sys/fs/cgroup", ("memory.max", "memory.high"), "memory.current", "")


def _text(path: str) -> str:
    try:
        return os.fsdecode(read(path)).strip()
    except OSError:
        return ""


def _number_after(name: str, text: str) -> int:
    words = text.split()
    return int(words[words.index(name) + 1]) if name in words else 0


def free_memory(root: str = "") -> int:
    """Returns the least that the machine and each cgroup above this process have left."""
    least = _number_after("MemAvailable:", _text(f"{root}/proc/meminfo")) * 1024 or UNLIMITED
    for line in _text(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit_files, usage_file, prefix = _VERSION_1 if controllers else _VERSION_2
        names = path.rstrip("/").split("/")
        # In a container only the top of this path may exist, and is then the container's own group.
        for depth in range(len(names)):
            folder = f"{root}/{mount}{'/'.join(names[: depth + 1])}"
            details = _text(f"{folder}/memory.stat")
            limits = [int(text) for name in limit_files if (text := _text(f"{folder}/{name}")).isdecimal()]
            # Version 1 also gives the limit of the groups above, which a container cannot see.
            limit = min([*limits, _number_after("hierarchical_memory_limit", details) or UNLIMITED])
            if limit < UNLIMITED:
                # Cached files count as used, but make way.
                files = sum(_number_after(f"{prefix}{kind}_file", details) for kind in ("active", "inactive"))
                least = min(least, limit - int(_text(f"{folder}/{usage_file}") or 0) + files)
    return max(least, 0)


class Peaks:
    """The most memory that each action has held. A new action is judged by the hungriest run of its tool."""

    def __init__(self, path: str = "") -> None:
        """Without a path, nothing is kept for the next build."""
        self._path = path
        self._peaks: dict[str, int] = read_json(path) or {}
        self._writing = threading.Lock()

    def expected(self, name: str, tool: str) -> int:
        return self._peaks.get(name) or self._peaks.get(tool) or _USUAL

    def remember(self, name: str, tool: str, peak: int) -> None:
        with self._writing:
            is_news = abs(max(peak, _USUAL) - self.expected(name, tool)) > self.expected(name, tool) / 10
            if is_news:
                self._peaks |= {name: max(peak, _USUAL), tool: max(peak, self._peaks.get(tool, 0))}
            if is_news and self._path:
                write_if_changed(self._path, json.dumps(self._peaks))
