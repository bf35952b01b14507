import os
import shutil
from xml.etree import ElementTree

import pytest

from tests import tools

SUBPROJECTS = {
    "libs/field": "bin/field_test",
    "libs/horner": "lib/libhorner.a",
    "libs/domain": "bin/domain_test",
    "libs/prover": "lib/libprover.so",
    "tools/roots": "gen/roots/roots.h",
    "apps/prove": "bin/prove",
}


@pytest.mark.thorough
def test_it_builds_tests_and_installs_as_a_whole(project, tmp_path):
    project.example("monorepo").build("--arches", "80,90")
    assert tools.images(project / "build/libs/prover/lib/libprover.so") == ({"80", "90"}, {"90"})
    assert "modulo 2013265921" in project.run("build/apps/prove/bin/prove", status=2).out

    done = project.gencuda("test", "--junit", "results.xml")
    assert "SKIP apps/prove:prove (needs a GPU, and this machine has none)" in done.out
    assert done.out.endswith("1 passed, 0 failed, 2 skipped\n")
    assert ElementTree.parse(project / "results.xml").find("testsuite").get("skipped") == "2"

    project.gencuda("install", "--prefix", tmp_path / "prefix")
    shutil.rmtree(project / "build")
    assert tools.dynamic(tmp_path / "prefix/bin/prove", "RUNPATH") == ["$ORIGIN/../lib"]
    assert "modulo 2013265921" in project.run(tmp_path / "prefix/bin/prove", status=2).out


@pytest.mark.thorough
def test_an_option_reaches_the_generator_and_lto_links(project):
    project.example("monorepo").build("--arches", "80", "-D", "field=koalabear", "-D", "lto")
    assert "modulo 2130706433" in project.run("build/apps/prove/bin/prove", status=2).out
    assert "{1u, 2130706432u," in (project / "build/tools/roots/gen/roots/roots.h").read_text()
    # The call across libraries was inlined, so only the kernel is left.
    symbols = tools.output(tools.need("cuobjdump"), "-symbols", project / "build/libs/prover/lib/libprover.so")
    assert "evaluate" in symbols
    assert "horner" not in symbols


@pytest.mark.thorough
@pytest.mark.parametrize("folder", SUBPROJECTS)
def test_it_builds_from_each_subproject(project, folder):
    project.example("monorepo").configure("--arches", "80", folder=folder)
    project.make(folder=folder)
    assert (project / f"{folder}/build/{folder}/{SUBPROJECTS[folder]}").exists()
    assert sorted(os.listdir(project.root)) == ["apps", "gencuda.yaml", "libs", "tools"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    "flags", ["", "-D lto", "--arches 75", "--arches 75 -D lto", "--arches 75-virtual", "--profile debug -D lto"]
)
def test_its_tests_pass_on_a_gpu(project, flags):
    assert project.example("monorepo").gencuda("test", *flags.split()).out.endswith("3 passed, 0 failed, 0 skipped\n")
