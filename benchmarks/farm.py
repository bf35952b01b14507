"""Measures what a farm saves this machine, and what a trip there costs: python -m benchmarks.farm ADDRESS.

The farm must start empty. Its own work is not counted, so it may run on this machine.
"""

import argparse
import contextlib
import ctypes
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.contenders import REPOSITORY
from benchmarks.workloads import BUILD_WORKLOADS
from gencuda.actions.action import Action, Place
from gencuda.disk.watch import Watcher
from gencuda.engine.history import Outcome, read_history
from gencuda.engine.session import Notes
from gencuda.execute.processes import Processes
from gencuda.manifest.request import Request
from gencuda.remote.blobs import Blob
from gencuda.remote.here import Here
from gencuda.remote.link import Link
from gencuda.remote.settings import ADDRESS_VARIABLE, read_farm_settings
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain

ADOPT_ORPHANS = 36
LOCAL_CORES = 2


def clean_build(root, name, *flags):
    """Returns its processor time, its objects and its history. The helper is an orphan, so it must be adopted."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [
        sys.executable,
        REPOSITORY / "gencuda",
        "build",
        f"-j{LOCAL_CORES}",
        "--cache",
        root / f".{name}",
        *flags,
    ]
    subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    objects = {path: path.read_bytes() for path in (root / "build").rglob("*.o")}
    history = read_history(str(root / "build/.gencuda"))
    (root / "build").rename(root / f".{name}-build")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, objects, history


def projected(history, client_seconds, cores):
    """No schedule beats the local share, the remote share, or a source's slowest cicc followed by its slowest ptxas."""
    sources = [[stage for stage in run.stages if stage.outcome is Outcome.REMOTE] for run in history]
    chains = (
        sum(max(stage.end - stage.start for stage in stages if stage.tool == tool) for tool in {s.tool for s in stages})
        for stages in sources
    )
    remote = sum(stage.end - stage.start for stages in sources for stage in stages)
    return max(client_seconds / LOCAL_CORES, remote / cores, *chains)


def trip_costs(address, folder, rounds):
    """Yields each tool's name, and how much longer a tiny new action takes there than here."""
    toolkit, processes = Toolchain(Machine(Watcher()), Request(), print, Spec()).toolkit, Processes(os.environ)
    digests = {}
    digest = lambda path: digests.get(path) or digests.setdefault(path, Blob.of(path).hash)  # noqa: E731
    here = Here(Notes(), LOCAL_CORES, digest, processes.run, processes.end, lambda: False)
    link = Link(read_farm_settings({}, {ADDRESS_VARIABLE: address}), here)
    cicc, libdevice = (
        next(path for path in toolkit.files if path.endswith("/cicc")),
        f"{toolkit.libdevice}/libdevice.10.bc",
    )
    text, ptx, cubin = (str(folder / name) for name in ("a.ii", "a.ptx", "a.cubin"))
    scratch = ("--gen_c_file_name", "--stub_file_name", "--gen_device_file_name", "--include_file_name")
    files = [word for option in scratch for word in (option, str(folder / option.strip("-")))]
    variables = {"NVVMIR_LIBRARY_DIR": toolkit.libdevice}
    ptxas = f"{toolkit.programs}/ptxas"
    actions = {
        "cicc": Action(
            (cicc, "-arch", "compute_80", *files, text, "-o", ptx),
            variables,
            (cicc, libdevice),
            (text,),
            (ptx,),
        ),
        "ptxas": Action((ptxas, "-arch=sm_80", ptx, "-o", cubin), {}, (ptxas,), (ptx,), (cubin,)),
    }
    costs = {name: [] for name in actions}
    for _ in range(rounds):
        Path(text).write_text(f"__attribute__((device)) int variable_{os.urandom(8).hex()};")
        for name, action in actions.items():
            started = time.perf_counter()
            processes.run(action)
            between = time.perf_counter()
            if link.run(action, str(folder), lambda action=action: processes.run(action)).place is not Place.FARM:
                sys.exit(f"{name} did not run on the farm: {here.notes.take_unprinted()}")
            costs[name].append(time.perf_counter() - between - (between - started))
    link.stop()
    yield from ((name, statistics.median(seconds)) for name, seconds in costs.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("--only-trips", action="store_true")
    arguments = parser.parse_args()
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1)
    with tempfile.TemporaryDirectory() as folder:
        for name, seconds in trip_costs(arguments.address, Path(folder), rounds=15):
            print(f"A warm {name} costs {seconds:.2f} s beyond its tool", flush=True)
        if arguments.only_trips:
            return
        (workload := BUILD_WORKLOADS["prover"]).write(root := Path(folder, "prover"))
        keys = f"type: objects\nsources: [lib*/*.cu]\ninclude_roots: [include]\narches: {list(workload.arches)}"
        (root / "gencuda.yaml").write_text(f"{keys}\npipeline: staged")
        local, objects, _ = clean_build(root, "local")
        # With no more stages away than the farm has cores, their times hold no waiting.
        os.environ["GENCUDA_REMOTE_PATIENCE"] = "3600"
        client, others, history = clean_build(root, "remote", "--remote", arguments.address, "--remote-jobs", "2")
    print(f"CPU time: {local:.0f} s alone, {client:.0f} s with the farm: {client / local:.2f} of it")
    print("The objects are the same" if objects == others else "THE OBJECTS DIFFER")
    for cores in (16, 256):
        print(f"Projected for {cores} remote cores: no less than {projected(history, client, cores):.0f} s")


if __name__ == "__main__":
    main()
