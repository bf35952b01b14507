"""Commands start through the client, so that they name neither gencuda nor its Python."""

import os
import re
import shutil
import sys

import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN

MANIFEST = """
    arches: [80, 86]
    targets:
      made: {type: generated, command: [$(python), make.py, $(out)], outputs: made.h}
      app: {sources: [main.c, k.cu], deps: made}
"""
FILES = {"gencuda.yaml": MANIFEST, "make.py": "import sys; open(sys.argv[1], 'w')", "main.c": MAIN, "k.cu": KERNEL}


@pytest.fixture
def other_install(tmp_path):
    for name in ("gencuda", "templates"):
        shutil.copytree(tools.REPOSITORY / name, tmp_path / "other" / name)
    return tmp_path / "other/gencuda"


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
def test_another_python_or_a_second_install_rebuilds_nothing(project, other_install, pipeline):
    project.write(FILES).build("--pipeline", pipeline)
    statements = re.sub(r"(?m)^#.*", "", (project / "build.ninja").read_text())
    assert [name for name in (sys.executable, str(tools.REPOSITORY / "gencuda")) if name in statements] == []

    other_python = os.path.join(os.path.dirname(sys.executable), "python3")
    project.run(other_python, other_install, "configure", "--pipeline", pipeline)
    assert project.make() == set()
    assert "app" in project.write({"main.c": MAIN + "int more;"}).make()


def test_without_the_recorded_gencuda_ninja_uses_the_one_on_path_or_says_what_to_do(project, other_install, each_ninja):
    project.write({"gencuda.yaml": "sources: main.c", "main.c": MAIN}).run(sys.executable, other_install, "configure")
    project.make()
    shutil.rmtree(other_install)
    assert "install gencuda or activate its environment" in project.ninja(env={"PATH": "/nowhere"}, status=1).err

    project.script("../bin/gencuda", f'exec "{sys.executable}" "{tools.REPOSITORY}/gencuda" "$@"')
    assert project.make(env={"PATH": f"{project / '../bin'}:{os.environ['PATH']}"}) == set()


def test_a_failed_command_can_be_read_and_pasted(project):
    manifest = "arches: [80, 90]\ntargets: {a: {sources: a.cu}, b: {sources: [a.cu, a.c], defines: B}}"
    project.write({"gencuda.yaml": manifest, "a.cu": "int x = nonsense;", "a.c": "int x = nonsense;"}).configure()
    assert (project / "build.ninja").read_text().count("arch=compute_80") == 1
    for output in ("build/obj/a/a.cu.o", "build/obj/b/a.c.o"):
        command = project.ninja(output, status=None).out.split("FAILED: ")[1].split("\n")[1]
        assert not re.search(r"unset|grep|[;&|#]", command)
        assert "nonsense" in project.run("sh", "-c", command, status=None).err
