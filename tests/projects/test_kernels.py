import sys

import pytest

from tests import tools

LOAD = "import ctypes as c; k = c.CDLL('build/lib/libdemo.so'); "


@pytest.mark.thorough
def test_the_library_is_complete_stripped_and_loadable(project):
    project.example("kernels").build()
    library = project / "build/lib/libdemo.so"
    assert tools.images(library) == ({"80", "86", "89", "90", "100", "120"}, {"100", "120"})
    assert not [name for name in tools.dynamic(library, "NEEDED") if "cudart" in name]
    assert ".symtab" not in tools.output("readelf", "-S", library)
    script = LOAD + "k.kernels_version.restype = c.c_char_p; print(k.kernels_version())"
    assert project.run(sys.executable, "-c", script).out == "b'1.0'\n"


@pytest.mark.gpu
def test_its_kernels_give_right_results(project):
    project.example("kernels").build("--arches", "native")
    script = LOAD + (
        "v = (c.c_uint32 * 1000)(*range(1000)); s = c.c_uint32(); f = (c.c_float * 2)(1, 2);"
        "print(k.kernels_sum(v, 1000, c.byref(s)), s.value, k.kernels_scale(f, 2, c.c_float(3)), list(f))"
    )
    assert project.run(sys.executable, "-c", script).out == "0 499500 0 [3.0, 6.0]\n"
