import os
import shutil
import subprocess

import pytest

from tests.backend.environments import PYPROJECT, Environment, built, extension

VALUE = "import my_op; print(my_op.value())"


@pytest.mark.thorough
def test_an_import_rebuilds_in_an_environment_without_gencuda(project, tmp_path):
    project.write(
        {
            "pyproject.toml": PYPROJECT,
            "gencuda.yaml": "version: 1\ntype: python_extension\nmodule: my_op._C\nsources: '*.c'",
            "a.c": extension("_C", "VALUE", '#include "value.h"'),
            "value.h": "#define VALUE 1",
            "my_op/__init__.py": "from ._C import value",
            "tests.py": "",
        }
    )
    (environment := Environment(tmp_path / "venv")).install(built(project, "build_editable"))
    assert environment.run(VALUE) == "1"
    assert environment.run("import importlib.util; print(importlib.util.find_spec('tests'))") == "None"
    assert environment.run("import my_op, sys; print('subprocess' in sys.modules)") == "False"

    project.write({"value.h": "int other(void);\n#define VALUE other()", "b.c": "int other(void) { return 2; }"})
    ranks = [subprocess.Popen([environment.python, "-I", "-c", VALUE], stdout=subprocess.PIPE) for _ in range(3)]
    assert [rank.communicate()[0] for rank in ranks] == [b"2\n"] * 3
    (log,) = project.root.glob("build/editable-*/.ninja_log")
    assert log.read_text().count("b.c.o") == 1

    os.utime(project.write({"value.h": "#define VALUE 7"}) / "value.h", (1e9, 1e9))
    assert environment.run(VALUE) == "7"

    project.write({"value.h": "int other(void);\n#define VALUE other()", "b.c": "int other(void) { return nonsense; }"})
    said = project.run(environment.python, "-I", "-c", VALUE, status=1).err
    assert "ImportError: cannot rebuild" in said and "nonsense" in said

    shutil.rmtree(project.write({"b.c": "int other(void) { return 3; }"}) / "build")
    assert environment.run(VALUE) == "3"
