"""CMake gives each program a folder of its own, and gencuda puts them side by side, so their `data` may clash."""

import filecmp
import glob
import os
from collections.abc import Iterator

from gencuda.importing.draft.manifest import Draft


def settle_data(draft: Draft) -> None:
    """Keeps one copy of equal files with one name. If two such files differ, lists the second as not carried."""
    first: dict[str, tuple[str, str]] = {}
    for name, keys in draft.targets.items():
        kept = []
        for entry in keys.get("data", ()):
            copies = dict(_copies(draft, entry))
            clashes = {place: first[place] for place in copies if place in first and first[place][0] != copies[place]}
            if not clashes:
                first |= {place: (path, entry) for place, path in copies.items()}
                kept.append(entry)
            elif clashes.keys() == copies.keys() and all(_same(copies[place], first[place][0]) for place in clashes):
                kept += (other for _, other in clashes.values())
            else:
                draft.leave(f"{name}: its data {entry}, since another program has another {min(clashes)} beside it")
        keys.pop("data", None)
        keys |= {"data": list(dict.fromkeys(kept))} if kept else {}


def _same(path: str, other: str) -> bool:
    return os.path.isfile(path) and os.path.isfile(other) and filecmp.cmp(path, other, shallow=False)


def _copies(draft: Draft, entry: str) -> Iterator[tuple[str, str]]:
    """Each file's place beside the program, and where it comes from."""
    if entry.startswith("$(target."):
        outputs = draft.targets.get(entry.removeprefix("$(target.")[:-1], {}).get("outputs", ())
        yield from ((os.path.basename(output), entry) for output in outputs)
        return
    for top in glob.glob(os.path.join(glob.escape(draft.project.source), entry)):
        below = (f"{folder}/{file}" for folder, _, files in os.walk(top) for file in files)
        for path in below if os.path.isdir(top) else [top]:
            yield os.path.relpath(path, os.path.dirname(top)), path
