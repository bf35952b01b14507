"""`gencuda cache`."""

import json
from argparse import Namespace

from gencuda.cache.results import COMPILES, STAGES
from gencuda.cache.settings import shown_size
from gencuda.commands import cache as command


def cache(arguments: Namespace) -> int:
    settings = command.find_cache(arguments.cache, arguments.build_dir)
    if arguments.action == "clear":
        freed = command.clear(settings)
        if not arguments.json:
            rest = f"; {settings.url} is left as it is" if settings.url else ""
            print(f"removed {shown_size(freed)} from {settings.folder}{rest}")
            return 0
    facts = command.statistics(settings)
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
