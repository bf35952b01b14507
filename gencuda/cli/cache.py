"""`gencuda cache` reads and empties the cache's folder. A server is its owner's to manage."""

import json
import os
from argparse import Namespace
from typing import Any

from gencuda.builddir.configuration import read_record
from gencuda.cache.entries import FORMAT
from gencuda.cache.folder import Folder
from gencuda.cache.results import COMPILES, HITS, MISSES, SERVER_HITS, STAGES
from gencuda.cache.settings import AUTO, LOCATION_VARIABLE, Settings, checked_location, shown_size
from gencuda.commands.refresh import find_layout
from gencuda.errors import UsageError
from gencuda.launcher.main import PASSED_ON


def cache(arguments: Namespace) -> int:
    settings = _find_cache(arguments.cache, arguments.build_dir)
    if arguments.action == "clear":
        freed = _clear(settings)
        if not arguments.json:
            rest = f"; {settings.url} is left as it is" if settings.url else ""
            print(f"removed {shown_size(freed)} from {settings.folder}{rest}")
            return 0
    facts = _statistics(settings)
    if arguments.json:
        print(json.dumps(facts, indent=2))
        return 0
    print(f"Folder    {settings.folder}{' (the default; the cache is off here)' if settings.is_off else ''}")
    if settings.url:
        print(f"Server    {settings.url}{', read only' if settings.is_read_only else ''}")
    print(f"Size      {shown_size(facts['bytes'])} of {shown_size(settings.most_bytes)}, in {facts['entries']} entries")
    for kind in (COMPILES, STAGES):
        local, remote, missed = facts[kind].values()
        print(f"{kind.title():<10}{local + remote} found ({remote} on a server), {missed} not found")
    if passed_on := facts["passed_on"]:
        print(f"Launcher  {sum(passed_on.values())} passed on to the compiler")
        for reason, count in sorted(passed_on.items(), key=lambda pair: -pair[1]):
            print(f"{count:>8}  {reason}")
    return 0


def _find_cache(given: str | None, build_dir: str | None) -> Settings:
    """Returns the cache that a build here would use, or the default where that is off."""
    record = read_record(work := find_layout(".", build_dir).work)
    if build_dir and not record:
        raise UsageError(f"there is no configured build in {build_dir}")
    flag, recorded = (record.request.cache, record.observations.environment) if record else (None, {})
    location = given or (flag != AUTO and flag) or os.environ.get(LOCATION_VARIABLE) or recorded.get(LOCATION_VARIABLE)
    try:
        return Settings(checked_location(location or "", "" if given else work))
    except ValueError as error:
        raise UsageError(str(error)) from None


def _statistics(settings: Settings) -> dict[str, Any]:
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


def _clear(settings: Settings) -> int:
    """Returns the bytes freed."""
    return sum(Folder(settings.folder, settings.most_bytes, number).clear() for number in range(1, FORMAT + 1))
