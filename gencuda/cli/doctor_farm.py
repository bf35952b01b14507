"""Tries a farm for `gencuda doctor`: ptxas assembles a small kernel there and here, and the two must agree."""

import os
import tempfile

from gencuda.actions.action import Action, Place
from gencuda.disk.files import read, write_if_changed
from gencuda.engine.session import Notes
from gencuda.execute.processes import Processes
from gencuda.remote.blobs import Blob
from gencuda.remote.here import Here
from gencuda.remote.link import Link
from gencuda.remote.settings import FarmSettings
from gencuda.toolchain.toolkit import Toolkit

_KERNEL = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry kernel_{}() {{ ret; }}\n"


def try_farm(settings: FarmSettings, toolkit: Toolkit) -> str:
    """Returns what is wrong, if anything. The kernel's name is new each time, so that no cache has the answer."""
    notes, processes = Notes(), Processes(os.environ)
    link = Link(settings, Here(notes, 1, lambda path: Blob.of(path).hash, processes.run, processes.end, lambda: True))
    ptxas = f"{toolkit.programs}/ptxas"
    with tempfile.TemporaryDirectory() as folder:
        write_if_changed(text := f"{folder}/a.ptx", _KERNEL.format(os.urandom(8).hex()))
        code = f"{folder}/a.cubin"
        action = Action((ptxas, "-arch=sm_75", text, "-o", code), tools=(ptxas,), inputs=(text,), outputs=(code,))
        try:
            # Without execution, the first run stores a result, and the second must find it.
            results = [
                link.run(action, folder, lambda: processes.run(action)) for _ in range(1 if settings.jobs else 2)
            ]
        finally:
            link.stop()
        if said := notes.take_unprinted():
            return said[0].removeprefix("gencuda: note: ").rpartition(", so ")[0]
        if results[-1].place is Place.HERE:
            return f"the farm at {settings.address} returned no result"
        theirs = read(code)
        processes.run(action)
        return "" if theirs == read(code) else f"the farm at {settings.address} gave other machine code"
