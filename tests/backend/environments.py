"""Python environments to install into, and small extensions to install."""

import sys
import sysconfig
import venv
import zipfile

from tests import tools

PYPROJECT = """
    [build-system]
    requires = ["gencuda"]
    build-backend = "gencuda.backend"

    [project]
    name = "My.Op"
    dynamic = ["version"]
    """


def extension(name, value, before=""):
    """C for a module whose function `value` returns that expression."""
    return f"""#include <Python.h>
{before}
static PyObject* value(PyObject* self, PyObject* none) {{ return PyLong_FromLong({value}); }}
static PyMethodDef methods[] = {{{{"value", value, METH_NOARGS, 0}}, {{0, 0, 0, 0}}}};
static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "{name}", 0, 0, methods}};
PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModuleDef_Init(&module); }}
"""


class Environment:
    """A new one. With `borrowing`, it also sees the tests' own packages, which spares installing torch again."""

    def __init__(self, folder, *, borrowing=False):
        venv.create(folder, symlinks=True)
        self.folder, self.python = folder, folder / "bin/python"
        self.site = folder / f"lib/python{sysconfig.get_python_version()}/site-packages"
        if borrowing:
            sites = (entry for entry in sys.path if entry.endswith("-packages"))
            (self.site / "borrowed.pth").write_text("\n".join(sites))

    def install(self, *arguments):
        pip = (sys.executable, "-m", "pip", "--python", self.python)
        return tools.output(*pip, "install", "--no-deps", "--disable-pip-version-check", *arguments)

    def run(self, code):
        return tools.output(self.python, "-I", "-c", code).strip()


def hook(project, name, settings=None, status=0, env=None):
    """Calls it as a frontend would, in a process of its own. The last line printed is its result."""
    arguments = repr(settings) if name.startswith("get_") else f"'dist', {settings!r}"
    code = f"from gencuda import backend; print(backend.{name}({arguments}))"
    done = project.run(
        sys.executable, "-c", code, status=status, env={"PYTHONPATH": str(tools.REPOSITORY)} | (env or {})
    )
    assert "Traceback" not in done.err
    return done


def built(project, name="build_wheel", settings=None, **options):
    return project / "dist" / hook(project, name, settings, **options).out.splitlines()[-1]


def run_paths(wheel, folder):
    """By member, those of each ELF file in the wheel."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        names = [name for name in archive.namelist() if archive.read(name).startswith(b"\x7fELF")]
    return {name: ":".join(tools.dynamic(folder / name, "R(?:UN)?PATH")) for name in names}
