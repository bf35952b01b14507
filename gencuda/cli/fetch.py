"""`gencuda fetch` fetches what a build would, and the sources that it is given. It writes only the lock file."""

from argparse import Namespace

from gencuda.builddir.claim import check_folders
from gencuda.builddir.configuration import read_record
from gencuda.cli.configure import request_from
from gencuda.cli.output import report
from gencuda.commands import refresh
from gencuda.disk.files import write_if_changed
from gencuda.disk.watch import Watcher
from gencuda.fetch.fetches import Errand
from gencuda.resolve.project import resolve_project
from gencuda.toolchain.machine import Machine


def fetch(arguments: Namespace) -> int:
    check_folders(layout := refresh.find_layout(".", arguments.build_dir))
    given, record = request_from(arguments), read_record(layout.work)
    wanted = record and refresh.merged(record, given)
    request = wanted.request if wanted else given
    # A source that is named here is wanted itself, and not the local copy that the build was configured with.
    kept = {name: path for name, path in request.override.items() if name not in arguments.names}
    # An offline build is what this command prepares for.
    request = request._replace(offline=given.offline, override=kept | dict(given.override))
    machine = Machine(Watcher(), wanted and wanted.observations)
    project = resolve_project(layout, request, machine, report, Errand(arguments.names, arguments.update))
    if project.new_lock:
        write_if_changed(*project.new_lock)
    for fetched in project.fetched:
        print(f"{fetched.source.name}: {fetched}")
    if not project.fetched:
        print("No enabled target uses a fetched source.")
    return 0
