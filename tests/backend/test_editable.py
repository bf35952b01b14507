import os
import shutil
import subprocess
import zipfile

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
    log = max(project.root.glob("build/editable-*/.ninja_log"), key=os.path.getmtime)
    assert log.read_text().count("b.c.o") == 1

    os.utime(project.write({"value.h": "#define VALUE 7"}) / "value.h", (1e9, 1e9))
    assert environment.run(VALUE) == "7"

    project.write({"value.h": "int other(void);\n#define VALUE other()", "b.c": "int other(void) { return nonsense; }"})
    said = project.run(environment.python, "-I", "-c", VALUE, status=1).err
    assert "ImportError: cannot rebuild" in said and "nonsense" in said

    shutil.rmtree(project.write({"b.c": "int other(void) { return 3; }"}) / "build")
    assert environment.run(VALUE) == "3"


def installed(project, folder, kind="build_editable", settings=None, **options):
    environment = Environment(folder)
    zipfile.ZipFile(built(project, kind, settings, **options)).extractall(environment.site)
    return environment


ONE = {
    "pyproject.toml": PYPROJECT,
    "gencuda.yaml": "version: 1\ntype: python_extension\nmodule: my_op._C\nsources: a.c\n"
    "options: {n: 1}\ndefines: {N: $(n)$(env.MORE:-)}",
    "a.c": extension("_C", "N"),
    "my_op/__init__.py": "from ._C import value",
}
NEIGHBOURS = "import os\nfrom pathlib import Path\nseen = sorted(set(os.listdir({})) - {{'__pycache__'}})"
LAYOUTS = {
    "flat": ("my_op._C", {"my_op/__init__.py": NEIGHBOURS.format("os.path.dirname(__file__)"), "my_op/a/b.py": ""}),
    "resolving": ("my_op._C", {"src/my_op/__init__.py": NEIGHBOURS.format("Path(__file__).resolve().parent")}),
    "namespace": ("acme.fast._C", {"src/acme/fast/__init__.py": "", "src/acme/fast/kernel.txt": "text"}),
    "without __init__": ("my_op.inner._C", {"my_op/plain.py": ""}),
    "lone extension": ("_C", {"my_op.py": "seen = 1"}),
    "no Python code": ("my_op._C", {}),
}
SURVEY = """
import importlib, importlib.resources, importlib.util, os, pkgutil

def survey(name):
    if not (spec := importlib.util.find_spec(name)):
        return print(name, "is not there")
    module = importlib.import_module(name)
    print(name, getattr(module, "seen", None), os.path.basename(spec.origin or ""))
    folders = list(getattr(module, "__path__", ()))
    names = {entry for folder in folders for entry in os.listdir(folder)} - {"__pycache__"}
    print(sorted(names), sorted(found.name for found in pkgutil.iter_modules(folders)))
    if folders and spec.origin:
        print(sorted(file.name for file in importlib.resources.files(name).iterdir() if file.is_file()))
    for child in sorted({entry.partition(".")[0] for entry in names} | {"excluded", "ignored"}) if folders else ():
        if child != "__init__":
            survey(f"{name}.{child}")

for top in ("my_op", "acme", "_C", "setup", "tests"):
    survey(top)
"""


@pytest.mark.parametrize(
    "layout", [name if name == "resolving" else pytest.param(name, marks=pytest.mark.thorough) for name in LAYOUTS]
)
def test_it_offers_what_the_wheel_does_and_nothing_else(project, tmp_path, layout):
    module, code = LAYOUTS[layout]
    manifest = f"version: 1\ntype: python_extension\nmodule: {module}\nsources: a.c\ndata: table.txt"
    files = {"gencuda.yaml": manifest, "a.c": extension("_C", 1), "table.txt": "", "setup.py": "", "tests/a.py": ""}
    files |= {"pyproject.toml": PYPROJECT + "[tool.gencuda]\n    exclude = ['**/excluded.py']"}
    folders = {os.path.dirname(name) for name in code} - {""}
    files |= {f"{folder}/{name}": "" for folder in folders for name in ("excluded.py", "ignored.py", "_C.abi3.so")}
    project.write(files | code | {".gitignore": "ignored.py\n*.so"})
    surveys = []
    for kind in ("build_wheel", "build_editable"):
        environment = installed(project, tmp_path / kind, kind)
        (environment.site / "acme/core").mkdir(parents=True)
        (environment.site / "acme/core/__init__.py").write_text("seen = 'another distribution'")
        surveys.append(environment.run(SURVEY))
    assert surveys[0] == surveys[1] and "table.txt" in surveys[0] + "table.txt" * (module == "_C")
    assert f"{module} None _C." in surveys[0] and "acme.core another distribution" in surveys[0]
    shutil.rmtree(project / "build")
    assert environment.run(f"import {module} as found; print(found.value())") == "1"


@pytest.mark.thorough
def test_python_code_is_the_checkouts_as_it_is_now(project, tmp_path):
    environment = installed(project.write(ONE | {"my_op/old/gone.py": "", "my_op/a.py": ""}), tmp_path / "venv")
    assert environment.run("import my_op.old.gone, my_op.a") == ""
    shutil.rmtree(project / "my_op/old")
    project.write({"my_op/new.py": "def f(): pass", "my_op/a.py": NEIGHBOURS.format("Path(__file__).resolve().parent")})
    assert environment.run("import my_op.new; print(my_op.new.f.__code__.co_filename)") == str(project / "my_op/new.py")
    assert environment.run("import importlib.util; print(importlib.util.find_spec('my_op.old'))") == "None"
    assert "_C." in environment.run("import my_op.a; print(my_op.a.seen)")
    meanwhile = f"open({str(project / 'my_op/late.py')!r}, 'w').write('print(5)')"
    assert (
        environment.run(f"import importlib, my_op; {meanwhile}; importlib.invalidate_caches(); import my_op.late")
        == "5"
    )


@pytest.mark.thorough
def test_each_environment_keeps_its_settings_and_variables(project, tmp_path):
    first = installed(project.write(ONE), tmp_path / "first", settings={"D": "n=2"}, env={"MORE": "0"})
    second = installed(project, tmp_path / "second", settings={"D": "n=3"})
    assert [environment.run(VALUE) for environment in (first, second, first)] == ["20", "3", "20"]
    shutil.rmtree(project / "build")
    assert [environment.run(VALUE) for environment in (second, first)] == ["3", "20"]


def test_a_failure_is_printed_with_true_paths_and_finding_builds_nothing(project, tmp_path):
    environment = installed(project.write(ONE), tmp_path / "venv")
    project.write({"a.c": "not C"})
    done = project.run(environment.python, "-I", "-c", "import importlib.util as u; print(bool(u.find_spec('my_op')))")
    assert (done.out, done.err) == ("True\n", "")
    said = project.run(environment.python, "-I", "-c", "try: import my_op\nexcept ImportError: pass").err
    assert f"\n{project / 'a.c'}:1:1: " in said


def test_without_a_compiler_only_a_changed_source_is_an_error(project, tmp_path):
    tools = {
        name: project.script(f"tools/{tool}", f'exec {tool} "$@"') for name, tool in (("CC", "gcc"), ("CXX", "g++"))
    }
    environment = installed(project.write(ONE), tmp_path / "venv", env=tools)
    shutil.rmtree(project / "tools")
    project.write(ONE | {"my_op/new.py": "", "README": ""})
    assert environment.run(f"import my_op.new; {VALUE}") == "1"
    project.write({"a.c": extension("_C", 2)})
    assert "tools/g" in project.run(environment.python, "-I", "-c", VALUE, status=1).err
