"""Builds on a small disk with less and less room: `FOLDER PIPELINE`. Needs a mount namespace of its own."""

import os
import sys
from pathlib import Path

from tests.robustness.test_faults import write_version
from tests.workspace import Workspace

PAGE = 4096


def main(folder, pipeline):
    Workspace(folder).run("mount", "-t", "tmpfs", "-o", "size=32m", "none", folder)
    project, filler = Workspace(folder / "demo"), folder / "filler"
    version = {"source": "a.cu", "extra": f"arches: [80, 86]\npipeline: {pipeline}"}
    write_version(project, 0, **version).build()
    failures = 0
    for number, pages in enumerate((0, 1, 2, 4, 8, 16, 64, 256, 400, 600, 900, 1400), start=1):
        write_version(project, number, **version)
        disk = os.statvfs(folder)
        filler.write_bytes(bytes(disk.f_bavail * disk.f_frsize - pages * PAGE))
        done = project.ninja(status=None)
        assert "Traceback" not in done.out + done.err, done
        failures += bool(done.status)
        filler.unlink()
        project.make()
        project.run("build/bin/app", status=2 * number)
    assert failures >= 6


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
