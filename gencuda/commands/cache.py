"""Reads and empties the cache's folder. A server is its owner's to manage."""

import os
import shutil
from typing import Any

from gencuda.builddir.configuration import read_record
from gencuda.cache.entries import FORMAT
from gencuda.cache.folder import Folder
from gencuda.cache.results import COMPILES, HITS, MISSES, SERVER_HITS, STAGES
from gencuda.cache.settings import AUTO, LOADS_FOLDER, LOCATION_VARIABLE, Settings, checked_location, default_folder
from gencuda.commands.refresh import find_layout
from gencuda.errors import UsageError
from gencuda.launcher.main import PASSED_ON


def find_cache(given: str | None, build_dir: str | None) -> Settings:
    """The one that a build here would use, or the default where that is off."""
    record = read_record(work := find_layout(".", build_dir).work)
    if build_dir and not record:
        raise UsageError(f"there is no configured build in {build_dir}")
    flag, recorded = (record.request.cache, record.observations.environment) if record else (None, {})
    location = given or (flag != AUTO and flag) or os.environ.get(LOCATION_VARIABLE) or recorded.get(LOCATION_VARIABLE)
    try:
        return Settings(checked_location(location or "", "" if given else work))
    except ValueError as error:
        raise UsageError(str(error)) from None


def statistics(settings: Settings) -> dict[str, Any]:
    folder = Folder(settings.folder, settings.most_bytes)
    entries, totals = folder.entries(), folder.totals()
    lookups = {
        kind: {name.replace(" ", "_"): totals.get(f"{kind} {name}", 0) for name in (HITS, SERVER_HITS, MISSES)}
        for kind in (COMPILES, STAGES)
    }
    return {
        "format": FORMAT,
        "folder": settings.folder,
        "is_off": settings.is_off,
        "server": settings.url or None,
        "entries": len(entries),
        "bytes": sum(size for _, size, _ in entries),
        "most_bytes": settings.most_bytes,
        **lookups,
        "passed_on": {
            name.removeprefix(PASSED_ON): count for name, count in totals.items() if name.startswith(PASSED_ON)
        },
    }


def clear(settings: Settings) -> int:
    """Returns the bytes freed."""
    size = sum(Folder(settings.folder, settings.most_bytes, number).clear() for number in range(1, FORMAT + 1))
    if settings.folder == default_folder():  # `load` builds in no other.
        loads = f"{settings.folder}/{LOADS_FOLDER}"
        size += sum(os.lstat(f"{folder}/{name}").st_size for folder, _, names in os.walk(loads) for name in names)
        shutil.rmtree(loads, ignore_errors=True)
    return size
