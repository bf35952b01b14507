"""Writes the client: the script through which every command of build.ninja reaches the build's helper."""

import shlex
import sys

from gencuda.disk.files import PACKAGE_FOLDER
from gencuda.disk.templates import render
from gencuda.errors import UsageError


def client_text() -> str:
    places = {"python": sys.executable, "package": PACKAGE_FOLDER}
    for name, path in places.items():
        if "\n" in path or "\r" in path:
            raise UsageError(f"the path of gencuda's {name} holds a line break, which build.ninja cannot record")
    return render("client.sh.j2", **{name: shlex.quote(path) for name, path in places.items()})
