"""Copies installed distributions into the user's cache, where they outlast an isolated build's environment."""

import os
import shutil
from collections.abc import Iterable
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gencuda.actions.traces import digest
from gencuda.fetch.store import store, stored_folder

_OF_ONE_INSTALL = ("INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json")


def keep(names: Iterable[str], programs: Iterable[str] = ()) -> str:
    """Returns the copy's site-packages. `programs` go into the `bin` beside it."""
    found = (next(iter(metadata.distributions(name=name)), None) for name in sorted(names))
    files = [
        file
        for distribution in filter(None, found)
        for file in distribution.files or ()
        if file.hash and file.parts[0] != ".." and file.name not in _OF_ONE_INSTALL
    ]
    copies = {f"site-packages/{file}": str(file.locate()) for file in files}
    copies |= {f"bin/{os.path.basename(path)}": path for path in programs}
    identity = "python-" + digest(*sorted(copies), *sorted(file.hash.value for file in files if file.hash))

    def copy(work: str) -> tuple[str, str]:
        os.makedirs(f"{work}/files/site-packages")
        for name, source in copies.items():
            os.makedirs(os.path.dirname(f"{work}/files/{name}"), exist_ok=True)
            shutil.copy(source, f"{work}/files/{name}")
        return identity, f"{work}/files"

    return f"{stored_folder(store(identity, copy, lambda: None))}/site-packages"


def with_their_needs(requirements: Iterable[str], but: Iterable[str] = ()) -> set[str]:
    """The names of these and of all that they need, as far as that is installed."""
    seen: set[tuple[str, str]] = set()
    left_out, pending = set(but), [(text, "") for text in requirements]
    while pending:
        text, for_extra = pending.pop()
        try:
            requirement = Requirement(text)
        except InvalidRequirement:  # The frontend has had its say on that.
            continue
        name = canonicalize_name(requirement.name)
        if name in left_out or (requirement.marker and not requirement.marker.evaluate({"extra": for_extra})):
            continue
        distribution = next(iter(metadata.distributions(name=name)), None)
        for extra in ("", *requirement.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                pending += ((need, extra) for need in (distribution and distribution.requires) or ())
    return {name for name, _ in seen}
