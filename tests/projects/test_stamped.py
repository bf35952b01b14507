import re

import pytest

from tests.fetch.sources import Repository
from tests.workspace import Workspace


@pytest.mark.thorough
def test_it_builds_and_a_commit_rebuilds_only_the_stamp(project):
    checkout = Repository(project.root)
    Workspace(project / "projects/kernels").example("kernels")
    example = Workspace(project / "projects/stamped").example("stamped")
    checkout.git("add", ".")
    first = checkout.commit({"README": ""})
    example.build("--arches", "80")
    assert first in (example / "gencuda.lock").read_text()
    assert "1 passed, 0 failed, 1 skipped" in example.gencuda("test").out

    second = checkout.commit({"README": "more"})
    assert example.make() == {"about.cpp.o", "total"}
    said = example.run("build/bin/total", "--version").out
    assert re.fullmatch(rf"total 2\.1\.0 \({second[:7]}\), on \d+ CPUs\n", said)
