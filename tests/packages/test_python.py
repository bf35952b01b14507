import sys
import sysconfig

import pytest

from tests import tools
from tests.backend.environments import extension
from tests.workspace import KERNEL

EXTENSION = "type: python_extension\nmodule: pkg._C\n"


def imported(project, code):
    return project.run(sys.executable, "-c", f"from pkg import _C; print({code})", folder="build/python").out.strip()


@pytest.fixture
def site(project, monkeypatch):
    """The first on Python's path. Its torch is a CUDA build, which cannot be had on a machine like CI's."""
    folder = "env/site-packages"
    libraries = ("c10", "torch", "torch_cpu", "c10_cuda", "torch_cuda", "torch_python")
    files = {f"torch/lib/lib{name}.so": "__cxx11" for name in libraries}
    files |= {"torch/__init__.py": "", "torch/share/cmake/Torch/TorchConfig.cmake": "CXX_STANDARD 20"}
    files["torch/version.py"] = f"__version__ = '2.11.0'\ncuda: Optional[str] = '{tools.toolkit().version[:4]}'"
    project.write({f"{folder}/{name}": text for name, text in files.items()})
    monkeypatch.syspath_prepend(project / folder)
    return folder


def test_an_extension_exports_only_its_entry_point(project):
    project.write(
        {"a.c": extension("_C", "helper()", "#include <assert.h>\nint helper(void) { assert(0); return 4; }")}
    )
    assert f"_C{sysconfig.get_config_var('EXT_SUFFIX')}" in project.manifest(EXTENSION + "sources: a.c").build()
    assert imported(project, "_C.value()") == "4"
    assert "helper" not in tools.output("nm", "-D", *project.root.glob("build/python/pkg/*.so"))
    assert "-DNDEBUG" not in project.flags("a.c", profile="debug")
    assert "_C.abi3.so" in project.manifest(EXTENSION + "sources: a.c\nabi3: 3.10").make()
    assert "-DPy_LIMITED_API=0x030a0000" in project.flags("a.c")
    assert imported(project, "_C.__file__").endswith("_C.abi3.so")


def test_a_module_needs_no_entry_point_but_a_misnamed_one_is_an_error(project):
    project.manifest(EXTENSION + "sources: a.c", "a.c").build()
    assert imported(project, "_C.__name__") == "pkg._C"
    project.write({"a.c": extension("other", 1)})
    assert "Python will call PyInit__C, but build/obj/demo/a.c.o has PyInit_other" in project.ninja(status=1).out


def test_real_numpy_and_pybind11_are_found_without_importing_them(project):
    folders = [str(tools.python_package(name)) for name in ("numpy", "pybind11")]
    code = "#include <numpy/numpyconfig.h>\n#include <pybind11/detail/common.h>"
    project.manifest(f"{EXTENSION}sources: a.cpp\npackages: [numpy, {{name: pybind11, version: '>=2'}}]")
    project.write({"a.cpp": code, "numpy.py": "raise SystemExit(1)"}).gencuda("build")
    assert all(any(word.startswith(folder) for word in project.database()[0]["arguments"]) for folder in folders)


def test_entry_points_lead_to_pkg_config_and_cmake(project, site):
    points = "[pkg_config]\nfirst = tools.pc\n[cmake.prefix]\ntools = tools.inner"
    config = "add_library(Second INTERFACE IMPORTED)\ntarget_compile_definitions(Second INTERFACE SECOND)"
    files = {
        "tools/__init__.py": "",
        "tools/pc/first.pc": "Name: first\nDescription:\nVersion: 1\nCflags: -DFIRST",
        "tools/inner/share/Second/SecondConfig.cmake": config,
        "tools-1.dist-info/entry_points.txt": points,
        "tools-1.dist-info/METADATA": "Name: tools\nVersion: 1",
    }
    project.write({f"{site}/{name}": text for name, text in files.items()})
    project.manifest("sources: a.c\npackages: [first, Second]", "a.c")
    assert {"-DFIRST", "-DSECOND"} <= set(project.flags("a.c", cuda="off"))


def test_a_cuda_build_of_torch(project, site, monkeypatch):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "Ampere;9.0a")
    project.manifest(EXTENSION + "sources: k.cu\npackages: torch\narches: 75")
    project.write({"k.cu": "// A kernel.\n#include <torch/extension.h>\n" + KERNEL})
    done = project.configure()
    assert "k.cu:2:1: note: nvcc takes a minute or more to read torch/extension.h" in done.err
    assert "SASS     80, 86, 90a" in done.out and "SASS     89\n" in project.configure("--arches", "89").out
    wanted = {"-std=c++20", "-D_GLIBCXX_USE_CXX11_ABI=1", "-DTORCH_EXTENSION_NAME=_C", "-D__CUDA_NO_HALF_OPERATORS__"}
    assert wanted <= set(project.flags("k.cu"))
    (link,) = [" ".join(edge.libs) for edge in project.edges().values() if edge.libs]
    assert all(f"/lib{name}.so" in link for name in ("c10_cuda", "torch_cuda", "torch_python", "cudart"))

    project.manifest(EXTENSION + "sources: k.cu\npackages: {name: torch, stable: 2.10, half_operators: true}")
    flags = project.flags("k.cu")
    assert "-DTORCH_TARGET_VERSION=0x020a000000000000" in flags and "-D__CUDA_NO_HALF_OPERATORS__" not in flags
    (link,) = [" ".join(edge.libs) for edge in project.edges().values() if edge.libs]
    assert "/libtorch_cuda.so" in link.partition("--no-as-needed")[2].partition("--as-needed")[0]

    project.configure()
    project.write({f"{site}/torch/version.py": "__version__ = '2.12.0'\ncuda = '11.8'"})
    assert "point CUDA_HOME at a CUDA 11.8 toolkit" in project.call("build").err
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "Amper")
    assert "TORCH_CUDA_ARCH_LIST: 'amper' is not" in project.refusal()


def test_max_jobs_limits_only_builds_for_python(project):
    project.manifest(EXTENSION + "sources: a.c", "a.c")
    assert "MAX_JOBS is 'lots'" in project.gencuda("build", env={"MAX_JOBS": "lots"}, status=2).err
    project.gencuda("build", "-j1", env={"MAX_JOBS": "lots"})
    project.manifest("type: module\nsources: a.c").gencuda("build", env={"MAX_JOBS": "lots"})


@pytest.mark.slow
def test_pybind11_bindings_of_real_torch_import(project):
    code = '#include <torch/extension.h>\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("neg", &at::neg); }'
    project.manifest(EXTENSION + "sources: a.cpp\npackages: torch").write({"a.cpp": code}).build()
    assert imported(project, "_C.neg(__import__('torch').ones(1))") == "tensor([-1.])"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("type: python_extension", "needs 'module'"),
        ("type: python_extension\nmodule: my-op", "'my-op' cannot be a module's name"),
        ("module: a", "'module' does not apply to a target of type executable"),
        (EXTENSION + "abi3: 3.1", "'abi3' takes a version from 3.5"),
        (EXTENSION + "packages: {name: torch, stable: 9.0}", "has no stable ABI 9.0"),
        (EXTENSION + "packages: {name: numpy, stable: 2.0}", "only the Python package torch"),
    ],
)
def test_refusals(project, site, text, said):
    assert said in project.manifest(f"{text}\nsources: a.c", "a.c").refusal()


def test_what_torchs_own_tools_would_pass(project, site):
    internals = "__cxx11 __pybind11_internals_v4_gcc_libstdcpp_cxxabi1011__"
    project.manifest(EXTENSION + "sources: [k.cu, a.cpp]\npackages: torch", "k.cu", "a.cpp")
    project.write({f"{site}/torch/lib/libtorch_python.so": internals})
    project.write({f"{site}/torch/share/cmake/Torch/TorchConfig.cmake": "INTERFACE cxx_std_20"})
    assert {"-DNDEBUG", "-fwrapv", "-std=c++20"} <= set(project.flags("a.cpp"))
    assert not [flag for flag in project.flags("k.cu") if "NDEBUG" in flag or "PYBIND11" in flag]
    version = (project / site / "torch/version.py").read_text().replace("2.11.0", "2.6.0")
    project.write({f"{site}/torch/version.py": version})
    assert {'-DPYBIND11_BUILD_ABI="_cxxabi1011"', '-DPYBIND11_STDLIB="_libstdcpp"'} <= set(project.flags("a.cpp"))
