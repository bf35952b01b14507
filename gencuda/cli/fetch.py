"""`gencuda fetch`."""

from argparse import Namespace

from gencuda.builddir.claim import check_folders
from gencuda.cli.configure import request_from
from gencuda.cli.output import report
from gencuda.commands import refresh
from gencuda.fetch.fetches import Errand


def fetch(arguments: Namespace) -> int:
    check_folders(layout := refresh.find_layout(".", arguments.build_dir))
    project = refresh.fetch_only(layout, request_from(arguments), Errand(arguments.names, arguments.update), report)
    for fetched in project.fetched:
        print(f"{fetched.source.name}: {fetched}")
    if not project.fetched:
        print("No enabled target uses a fetched source.")
    return 0
